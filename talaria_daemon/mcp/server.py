"""The MCP server: a stdio shim that hands each tool call to the daemon, as an agent."""

import io
import sys
from collections.abc import Iterable
from itertools import chain
from typing import TextIO, cast

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from shomei_engine.errors import Error
from talaria_daemon import __version__
from talaria_daemon.client import Client
from talaria_daemon.mcp.greeting import REPLAYED
from talaria_daemon.mcp.tools import INSTRUCTIONS, NAME, TOOLS, describe_tools


class _Wire(io.TextIOBase):
    """Standard input and output, for an SDK that joins after the greeting."""

    def __init__(self, earlier: Iterable[bytes]) -> None:
        self._lines = chain(earlier, sys.stdin.buffer)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return next(self._lines, b"").decode(errors="replace")

    def write(self, line: str, /) -> int:
        if f'"id":"{REPLAYED}"' not in line:
            print(line, end="", flush=True)
        return len(line)


def serve(client: Client, earlier: Iterable[bytes]) -> None:
    """Reads the `earlier` lines, then standard input until it ends."""
    anyio.run(_serve, client, anyio.wrap_file(cast(TextIO, _Wire(earlier))))


async def _serve(client: Client, wire: anyio.AsyncFile[str]) -> None:
    # One call at a time: to reach a socket with a long path, the client changes folder.
    turn = anyio.CapacityLimiter(1)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(types.Tool.model_validate, describe_tools())])

    async def call_tool(
        _: ServerRequestContext[object], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(
            _call, client, call, limiter=turn, abandon_on_cancel=True
        )

    server: Server[object] = Server(
        NAME,
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server(wire, wire) as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _call(client: Client, call: types.CallToolRequestParams) -> types.CallToolResult:
    if call.name not in TOOLS:
        return _result(f"There is no such tool. Use one of: {', '.join(TOOLS)}.", failed=True)
    # Some models send null for an argument that they mean to leave out.
    given = {name: value for name, value in (call.arguments or {}).items() if value is not None}
    try:
        return _result(client.call(f"tool-{call.name}", tool=given)["text"])
    except (Error, OSError) as error:
        return _result(str(error), failed=True)


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
