"""Makes a private Python environment with the project in it. It needs only the standard library."""

import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def install(folder: Path, *what: str) -> Path:
    """Install at the locked versions, and give the folder that holds the environment's programs."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything has checked
        sys.exit("Talaria needs Python 3.11 or later. Run this again with a newer one.")
    programs = folder / "bin"
    if not (programs / "pip").exists() or not (programs / "python").exists():
        _run("make an environment", sys.executable, "-m", "venv", "--clear", str(folder))
    print(f"Installing into {folder}. This can take a minute.", file=sys.stderr, flush=True)
    pip = [
        str(programs / "python"),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
    ]
    _run("install the packages", *pip, "--constraint", str(PROJECT / "requirements.lock"), *what)
    return programs


def _run(purpose: str, *command: str) -> None:
    if subprocess.call(command, stdin=subprocess.DEVNULL):
        sys.exit(f"Could not {purpose}. The messages above say why.")
