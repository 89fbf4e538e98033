"""Makes a private Python environment with the project in it. It needs only the standard library."""

import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
# The newest Python that onnxruntime and numkong are built for.
PYTHON = (PROJECT / ".python-version").read_text(encoding="utf-8").strip()


def install(folder: Path, *what: str) -> Path:
    """Install at the locked versions, and give the folder that holds the environment's programs."""
    programs = folder / "bin"
    if not all((programs / name).exists() for name in ("pip", f"python{PYTHON}")):
        _run("make an environment", interpreter(), "-m", "venv", "--clear", str(folder))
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


def interpreter() -> str:
    if sys.version.startswith(f"{PYTHON}."):
        return sys.executable
    return shutil.which(f"python{PYTHON}") or sys.exit(
        f"Talaria needs Python {PYTHON}, and python{PYTHON} is not on your PATH. Install it, for "
        f"example with `uv python install {PYTHON}`, and run this again."
    )


def _run(purpose: str, *command: str) -> None:
    # In the project's folder, a version manager follows `.python-version`.
    if subprocess.call(command, stdin=subprocess.DEVNULL, cwd=PROJECT):
        sys.exit(f"Could not {purpose}. The messages above say why.")
