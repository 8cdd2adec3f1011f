"""Applying a model: to each spectrum, and then to a sample."""
