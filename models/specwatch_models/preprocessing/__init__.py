"""Spectral pretreatments, in NumPy alone."""
