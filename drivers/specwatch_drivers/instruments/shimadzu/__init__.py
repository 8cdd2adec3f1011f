"""Shimadzu UVmini-1240 and the UV-1600 series."""
