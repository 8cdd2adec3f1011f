"""Reading a lab's reference spectra and their labels or values."""
