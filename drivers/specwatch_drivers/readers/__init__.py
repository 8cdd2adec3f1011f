"""A reader for each file format that is no table, and the choice among them."""
