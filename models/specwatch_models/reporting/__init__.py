"""The parts of an HTML report, and how they are drawn."""
