"""From a sample's files to its verdict."""
