"""Calibration transfer: a model for a second instrument."""
