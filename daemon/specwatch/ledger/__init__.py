"""The hash-chained record and the work in hand, in SQLite. All SQL is here."""
