"""The daemon: from a changed file to a verdict on record and beside the export."""
