"""Recipes: how a library becomes a model."""
