"""Validating a screening method on whole samples, blank and spiked, as an auditor expects it."""
