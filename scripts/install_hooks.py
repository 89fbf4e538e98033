#!/usr/bin/env python3
"""Installs Talaria in an environment of its own, then runs `talaria setup` with these arguments.

  --agent NAME    codex or claude; by default, those found
  --yes           do not ask first
  --trust-hooks   record your approval of the hooks in Codex
  --dry-run       show the edits to the agents' settings, and make none
  --remove        take the hooks and MCP server out again; memories stay

The environment holds a copy of the code, so the clone can be removed. Run it again to upgrade.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from environment import PROJECT, install


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return 0
    chosen = os.environ.get("TALARIA_HOME")
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "talaria")
    folder = Path(chosen or data).expanduser().absolute()
    command = folder / "venv" / "bin" / "talaria"
    installing = not {"--dry-run", "--remove"} & set(arguments)
    if installing or not command.exists():
        install(folder / "venv", str(PROJECT))
    # With nobody to ask, running the installer is the consent. Codex's approval stays separate.
    consent = [] if sys.stdin.isatty() else ["--yes"]
    code = subprocess.call([str(command), "setup", *consent, *arguments])
    if installing and not code:
        print(put_on_path(tied_to(folder, command) if chosen else command), file=sys.stderr)
    return code


def tied_to(home: Path, command: Path) -> Path:
    """Or a shell without the variable would add memories to a store that no hook reads."""
    launcher = command.with_name("talaria-at-home")
    launcher.write_bytes(
        os.fsencode(
            "#!/bin/sh\n"
            f'[ -n "$TALARIA_HOME" ] || export TALARIA_HOME={shlex.quote(str(home))}\n'
            f'exec {shlex.quote(str(command))} "$@"\n'
        )
    )
    launcher.chmod(0o755)
    return launcher


def put_on_path(command: Path) -> str:
    link = Path.home() / ".local" / "bin" / "talaria"
    try:
        # A link that is dead, or leads into this same environment, is ours to replace.
        if not link.exists() or link.resolve().parent == command.resolve().parent:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(command)
    except OSError as error:
        return f"The command is {command}. ({link} could not be made: {error.strerror}.)"
    if link.resolve() != command.resolve():
        return f"The command is {command}. ({link} is something else, and was left alone.)"
    if str(link.parent) not in os.get_exec_path():
        return f'The command is {link}. To call it by name: export PATH="$HOME/.local/bin:$PATH"'
    return f"The command is {link}."


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
