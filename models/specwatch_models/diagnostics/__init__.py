"""When to trust a prediction: signal quality, the applicability domain, and false hits."""
