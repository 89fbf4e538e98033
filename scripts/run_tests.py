#!/usr/bin/env python3
"""Installs what the tests need into `.venv`, then runs pytest with these arguments."""

import subprocess
import sys

from environment import PROJECT, install

if __name__ == "__main__":
    python = str(install(PROJECT / ".venv", "--editable", f"{PROJECT}[test]") / "python")
    command = [
        python,
        "-m",
        "pytest",
        "-q",
        "--numprocesses=auto",
        "--maxprocesses=4",
        "--dist=loadfile",
    ]
    sys.exit(subprocess.call([*command, *sys.argv[1:]], cwd=PROJECT))
