"""When to trust a prediction: signal quality and the applicability domain."""
