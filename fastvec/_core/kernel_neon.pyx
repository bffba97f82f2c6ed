"""The kernels for the neon target. setup.py gives this module its CPU flags."""

include "rows_simd.pxi"
include "kernel.pxi"
