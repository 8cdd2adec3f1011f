"""Fitted classifiers, regressions and transfers as plain arrays, applied with NumPy alone."""
