"""Moving bytes, with a deadline on every wait. Knows nothing of any instrument."""
