"""The entry points that make a model: `train` and `update`."""
