"""Run pytest on the installer's Python under Wine: `python -m tests.windows [PYTEST'S ARGUMENTS]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from installer import build
from tests.windows.wine import PIPES, fresh_wine


def python_for_tests(wine, scratch):
    """With the packages of the tests, and specwatch from this checkout."""
    runtime = wine.path("python")
    build.add_python(runtime, scratch)
    build.add_packages(runtime, scratch)
    build.add_specwatch(runtime, scratch)
    # Some tests give their commands a PYTHONPATH.
    (runtime / "python._pth").unlink()
    return runtime / "python.exe"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, fresh_wine(Path(scratch, "prefix")) as wine:
        command = ["wine", python_for_tests(wine, Path(scratch)), "-m", "pytest", "-p", "no:cacheprovider"]
        with subprocess.Popen([*command, *sys.argv[1:]], env=wine.env, **PIPES) as tests:
            while text := tests.stdout.read1():
                sys.stdout.buffer.write(text)
                sys.stdout.flush()
    sys.exit(tests.returncode)
