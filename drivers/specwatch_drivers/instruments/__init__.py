"""Instruments on a serial line. No driver here has met real hardware yet."""
