"""Training, updating and validating models that predict a value."""
