"""The processes that read and judge exports, so that no file can crash the daemon."""
