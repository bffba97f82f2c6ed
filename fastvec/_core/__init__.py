"""Cython kernels. They take arrays and numbers, never a model."""
