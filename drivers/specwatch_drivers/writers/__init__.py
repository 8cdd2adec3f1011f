"""Spectra as the bytes of a file, in each format that is written."""
