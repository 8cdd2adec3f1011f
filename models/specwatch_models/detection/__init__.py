"""The evidence in a spectrum for banned material, pure or in a blend, and its calibration on held-out samples."""
