"""Showing what was read: a summary and a plot."""
