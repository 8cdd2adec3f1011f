"""The entry point that tests a finished model: `validate`."""
