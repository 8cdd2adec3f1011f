"""Getting spectra: their type and units, file readers and writers, and serial instruments.

Nothing is imported here, so that the command line starts without NumPy.
"""
