"""The MCP server, which the agents start."""

import sys
from pathlib import Path

from talaria_daemon.cli.framework import Arguments, Commands, Context
from talaria_daemon.client import Client


def register(commands: Commands) -> None:
    commands.add("mcp", mcp, "serve an agent's memory tools over stdio").add_argument(
        "--home", type=Path, metavar="FOLDER", help="the home, if the environment does not say"
    )


def mcp(context: Context, arguments: Arguments) -> None:
    from talaria_daemon.mcp.greeting import greet

    if earlier := greet(sys.stdin.buffer, sys.stdout.buffer):
        from talaria_daemon.launch import adopt_home
        from talaria_daemon.mcp.server import serve

        home = adopt_home(arguments.home) if arguments.home else context.home
        serve(Client(home, "agent"), earlier)
