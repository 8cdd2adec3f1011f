"""The supervisor's page and the JSON API, in a process of their own."""
