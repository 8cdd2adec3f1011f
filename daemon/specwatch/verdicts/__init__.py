"""The verdict's format, its words and its page."""
