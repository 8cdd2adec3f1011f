"""Training, updating, validating and comparing, for the command line and for the page's jobs."""
