"""Run by the installer, which gives the first manager's name and password in the environment."""

import os
import subprocess
import sys

name, password = os.environ["SPECWATCH_SETUP_MANAGER"], os.environ.pop("SPECWATCH_SETUP_PASSWORD", "")
command = [sys.executable, "-X", "utf8", "-m", "specwatch", "user", "add", "--role", "manager", "--", name]
sys.exit(subprocess.run(command, input=f"{password}\n".encode(), check=False).returncode)
