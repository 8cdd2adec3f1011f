"""Telling recipients of verdicts and of the daemon's own trouble, until it is delivered."""
