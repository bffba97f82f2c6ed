"""Corpora, vocabularies, sampling tables and file formats."""
