"""Noticing new and changed files in a folder, by events and by scans."""
