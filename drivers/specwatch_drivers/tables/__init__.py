"""The one reader for tables of spectra, in text files and workbooks."""
