"""The regression methods that a recipe can name."""
