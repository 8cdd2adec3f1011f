from tests.systems import ON_WINDOWS

# The installer is run from Linux, and the rest within Windows: python -m tests.windows
collect_ignore_glob = ["test_installer.py"] if ON_WINDOWS else ["test_on_*.py"]
