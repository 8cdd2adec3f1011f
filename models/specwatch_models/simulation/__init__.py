"""Simulated feed, wine and bitumen. They test the software, and say nothing about real samples."""
