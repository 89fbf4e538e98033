#!/usr/bin/env python3
"""Installs Talaria in an environment of its own, then runs `talaria setup` with these arguments.

The environment holds a copy of the code, so the clone can be removed. Run it again to upgrade.
"""

import os
import subprocess
import sys
from pathlib import Path

from environment import PROJECT, install


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return 0
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "talaria")
    folder = Path(os.environ.get("TALARIA_HOME") or data).expanduser().absolute()
    command = install(folder / "venv", str(PROJECT)) / "talaria"
    # With nobody to ask, running the installer is the consent. Codex's approval stays separate.
    consent = [] if sys.stdin.isatty() else ["--yes"]
    code = subprocess.call([str(command), "setup", *consent, *arguments])
    if not code and not {"--dry-run", "--remove"} & set(arguments):
        print(put_on_path(command), file=sys.stderr)
    return code


def put_on_path(command: Path) -> str:
    link = Path.home() / ".local" / "bin" / "talaria"
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(command)
    if link.resolve() != command.resolve():
        return f"The command is {command}. ({link} is something else, and was left alone.)"
    if str(link.parent) not in os.get_exec_path():
        return f'The command is {link}. To call it by name: export PATH="{link.parent}:$PATH"'
    return f"The command is {link}."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
