"""What every command is given: a way to declare itself, and its context when it runs."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from shomei_engine.errors import Forbidden, InvalidInput
from talaria_daemon.agents.markers import AGENT_MARKERS
from talaria_daemon.cli.output import say
from talaria_daemon.client import Client
from talaria_daemon.home import Home

Arguments = argparse.Namespace
Reply = dict[str, Any]


class Context:
    def __init__(self, arguments: Arguments) -> None:
        self.json: bool = arguments.json
        self.interactive = sys.stdin is not None and sys.stdin.isatty()
        self.by_agent = not self.interactive and any(os.environ.get(name) for name in AGENT_MARKERS)
        self.home = Home.find()
        workspace_id = "global" if getattr(arguments, "everywhere", False) else None
        self.client = Client(self.home, "agent" if self.by_agent else "user", workspace_id)
        self.call = self.client.call

    def show(self, reply: object, plain: str | Callable[[], str]) -> None:
        if self.json:
            print(json.dumps(reply, indent=2 if sys.stdout.isatty() else None))
        else:
            say(plain if isinstance(plain, str) else plain())

    def note(self, text: str) -> None:
        """Something for a person, kept out of the way of whatever reads the JSON."""
        say(text, sys.stderr if self.json else sys.stdout)

    def asks(self, question: str, default: bool = False) -> bool:
        """No, when there is nobody to ask."""
        if not self.interactive:
            return False
        print(f"{question} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        return line.strip().lower() in ("y", "yes") or (default and line == "\n")

    def require_consent(self, given: bool, question: str) -> None:
        if not (given or self.asks(question)):
            raise InvalidInput(
                "Nothing was changed." + ("" if self.interactive else " Add --yes to go ahead.")
            )

    def require_user(self) -> None:
        if self.by_agent:
            raise Forbidden("Only the user can do this, from their own terminal. Ask them to.")


Command = Callable[[Context, Arguments], int | None]


class Parser(argparse.ArgumentParser):
    def _check_value(self, action: argparse.Action, value: Any) -> None:
        """Names the nearest command, where argparse would list all forty on one line."""
        if action.nargs == argparse.PARSER and action.choices and value not in action.choices:
            from difflib import get_close_matches

            near = get_close_matches(value, list(action.choices), 1)
            advice = f"Did you mean `{near[0]}`?" if near else f"See `{self.prog} --help`."
            self.error(f"there is no command {value!r}. {advice}")
        super()._check_value(action, value)


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
        parser.set_defaults(
            run=lambda *_: parser.exit(InvalidInput.exit_code, parser.format_help())
        )

    def add(self, name: str, run: Command, summary: str) -> argparse.ArgumentParser:
        parser = self._parser(name, summary)
        parser.set_defaults(run=run)
        return parser

    def group(self, name: str, summary: str) -> Commands:
        return Commands(self._parser(name, summary))

    def _parser(self, name: str, summary: str) -> argparse.ArgumentParser:
        parser = self._subparsers.add_parser(name, help=summary, description=summary)
        parser.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print JSON"
        )
        return parser


def text(argument: str) -> str:
    """Under an ASCII locale, UTF-8 arrives as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def add_global_flag(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("--global", dest="everywhere", action="store_true", help=summary)


def add_yes_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask first")


def add_not_secret_flag(parser: argparse.ArgumentParser) -> None:
    summary = "a value that only looks like a secret"
    parser.add_argument(
        "--not-secret", action="append", default=[], type=text, metavar="VALUE", help=summary
    )
