"""Simulated instruments. They follow the same public sources as the drivers, and so prove nothing of hardware."""
