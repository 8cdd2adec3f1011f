"""The configuration file: its sections, checked."""
