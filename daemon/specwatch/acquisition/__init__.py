"""Measuring at an interval inside the daemon. The files go into a watched folder, and on the ordinary way."""
