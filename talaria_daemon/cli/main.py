# PYTHON_ARGCOMPLETE_OK
"""Builds the command line from its groups of commands, and turns errors into exit codes."""

import argparse
import importlib
import io
import os
import sys

from shomei_engine.errors import Error, Unavailable
from talaria_daemon import __version__
from talaria_daemon.cli.framework import Commands, Context, Parser
from talaria_daemon.cli.output import printable

# In the order of `--help`. Each imports what is slow only inside the command that needs it.
GROUPS = (
    "setup",
    "memories",
    "review",
    "ui",
    "erasure",
    "governance",
    "workspaces",
    "transfer",
    "sharing",
    "backup",
    "mcp",
    "daemon",
    "doctor",
    "demo",
)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="talaria",
        description="Memory for coding agents. Commands act on the current folder's workspace.",
        epilog="To start: setup, add, why, review. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"talaria {__version__}")
    parser.add_argument("--json", action="store_true", help="print JSON")
    commands = Commands(parser)
    for group in GROUPS:
        importlib.import_module(f"talaria_daemon.cli.commands.{group}").register(commands)
    return parser


def main() -> int:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = parser.parse_args()
    try:
        code: int | None = arguments.run(Context(arguments), arguments)
        sys.stdout.flush()
    except Error as error:
        print(f"talaria: {printable(str(error))}", file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:  # As in `talaria list | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"talaria: {printable(str(error))}", file=sys.stderr)
        return Unavailable.exit_code
    except KeyboardInterrupt:
        return 130
    return code or 0


if __name__ == "__main__":
    sys.exit(main())
