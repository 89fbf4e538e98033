"""The MCP server, which the agents start."""

import gc
from pathlib import Path

from talaria_daemon.cli.framework import Arguments, Commands, Context
from talaria_daemon.client import Client


def register(commands: Commands) -> None:
    commands.add("mcp", mcp, "serve an agent's memory tools over stdio").add_argument(
        "--home", type=Path, metavar="FOLDER", help="the home, if the environment does not say"
    )


def mcp(context: Context, arguments: Arguments) -> None:
    # The agent waits while the SDK loads. It makes no garbage, so looking for some is wasted time.
    gc.disable()
    from talaria_daemon.launch import adopt_home
    from talaria_daemon.mcp_server import serve

    gc.freeze()
    gc.enable()
    serve(Client(adopt_home(arguments.home) if arguments.home else context.home, "agent"))
