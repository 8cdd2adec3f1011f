"""Build the offline installer for Windows: `uv run installer/build.py`.

It runs on Linux, and needs micromamba and makensis on the PATH.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from importlib.resources import files
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PYTHON = "3.11"
RUNTIME = "specwatch-python"
# Tk, Python's own tests and pip are of no use to the service, and Windows 10 has the api-ms libraries itself.
_UNUSED = ("*.pdb", "api-ms-*", "_test*", "_tkinter*", "tcl*", "tk*", "idlelib", "turtle*", "ensurepip", "test")


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], cwd=PROJECT, check=True)


def add_python(runtime: Path, scratch: Path) -> None:
    conda = scratch / "conda"
    channel = "--override-channels", "--channel", "conda-forge", "--platform", "win-64"
    run("micromamba", "create", "--quiet", "--yes", "--prefix", conda, *channel, f"python={PYTHON}")
    unused = shutil.ignore_patterns(*_UNUSED, "site-packages", "__pycache__")
    for folder in ("Lib", "DLLs"):
        shutil.copytree(conda / folder, runtime / folder, ignore=unused)
    # Beside python.exe, OpenSSL and SQLite are found without an activated environment.
    for path in (*conda.glob("*.dll"), *conda.glob("Library/bin/*.dll"), *conda.glob("LICENSE*"), conda / "python.exe"):
        if not unused("", [path.name]):
            shutil.copy(path, runtime)
    (runtime / "conda-packages.txt").write_text("".join(f"{one.stem}\n" for one in sorted(conda.glob("*/*.json"))))
    # With this file, neither PYTHONPATH, the registry nor users' own packages come before ours.
    (runtime / "python._pth").write_text("Lib\nDLLs\nLib\\site-packages\nimport site\n")


def add_packages(runtime: Path, scratch: Path, *selection: str) -> None:
    """Install what the lock file gives for a selection of `uv export`, checked against its hashes."""
    locked = scratch / "requirements.txt"
    run("uv", "export", "--quiet", "--locked", "--no-emit-project", *selection, "--output-file", locked)
    _install(runtime, "--require-hashes", "--requirements", locked)


def add_specwatch(runtime: Path, scratch: Path) -> None:
    run("uv", "build", "--quiet", "--wheel", "--out-dir", scratch / "wheel")
    _install(runtime, *scratch.glob("wheel/*.whl"))


def _install(runtime: Path, *what: object) -> None:
    target = "--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON, "--only-binary", ":all:"
    site = runtime / "Lib/site-packages"
    run("uv", "pip", "install", "--quiet", "--no-deps", "--no-compile-bytecode", *target, "--target", site, *what)


def remove_unused(runtime: Path) -> None:
    site = runtime / "Lib/site-packages"
    tests = [
        path for package in ("numpy", "scipy", "sklearn", "matplotlib") for path in (site / package).rglob("tests")
    ]
    # Jedi's stubs, for completion in IPython, would be a third of all files.
    for folder in (*tests, site / "bin", site / "pythonwin", site / "jedi/third_party", site / "numpy/_core/include"):
        shutil.rmtree(folder, ignore_errors=True)
    # These name the folders of the computer that built it.
    for path in site.glob("*.dist-info/direct_url.json"):
        path.unlink()


def compile_bytecode(runtime: Path) -> None:
    """The service may not write under Program Files, and would compile every module again at each start."""
    python = "uv", "run", "--quiet", "--no-project", "--python", PYTHON, "python"
    options = "-q", "-j0", "--invalidation-mode", "unchecked-hash", "-s", runtime
    run(*python, "-W", "ignore", "-m", "compileall", *options, runtime / "Lib")


def write_command(path: Path) -> None:
    """A launcher as pip makes them. A batch file would take the & in a URL for a second command."""
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", "from specwatch.cli import main\n\nif __name__ == '__main__':\n    main()\n")
    launcher = files("distlib").joinpath("t64.exe").read_bytes()
    path.write_bytes(launcher + f"#!<launcher_dir>\\{RUNTIME}\\python.exe\r\n".encode() + script.getvalue())


def build(output: Path, *, quick: bool) -> Path:
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    installer = output.absolute() / f"specwatch-{version}-setup.exe"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        program = scratch / "program"
        add_python(program / RUNTIME, scratch)
        add_packages(program / RUNTIME, scratch, "--no-default-groups")
        add_specwatch(program / RUNTIME, scratch)
        remove_unused(program / RUNTIME)
        if not quick:
            compile_bytecode(program / RUNTIME)
        write_command(program / "specwatch.exe")
        names = {"VERSION": version, "PROGRAM": program, "RUNTIME": RUNTIME, "OUTPUT": installer, "QUICK": int(quick)}
        run("makensis", "-V2", "-WX", *(f"-D{name}={value}" for name, value in names.items()), "installer/setup.nsi")
    return installer


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the offline installer for Windows.")
    parser.add_argument("--output", type=Path, default=PROJECT / "dist", help="its folder; by default dist")
    parser.add_argument("--quick", action="store_true", help="for tests: neither compressed nor compiled")
    arguments = parser.parse_args()
    if missing := [tool for tool in ("uv", "micromamba", "makensis") if not shutil.which(tool)]:
        sys.exit(f"Install {' and '.join(missing)} first; see docs/windows.md.")
    try:
        print(build(arguments.output, quick=arguments.quick))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} has failed, so there is no installer.")


if __name__ == "__main__":
    main()
