"""Training, updating and validating models that name classes."""
