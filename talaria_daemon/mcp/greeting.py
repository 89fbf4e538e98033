"""Answers a client's opening questions, so that the SDK need not load until a tool is called.

Loading it takes most of a second. Every session would wait for that, and Codex, which waits one
second at most, would often send its first request without our tools.
"""

from typing import Any, BinaryIO

import msgspec

from talaria_daemon import __version__
from talaria_daemon.mcp.tools import INSTRUCTIONS, NAME, describe_tools

# The id under which the SDK is told of the handshake. Its answer to that is not for the client.
REPLAYED = "talaria-replayed"

# Those whose handshake and tool list have the form below. Any other is left to the SDK.
_VERSIONS = ("2025-03-26", "2025-06-18", "2025-11-25")
_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}


class _Message(msgspec.Struct, frozen=True, omit_defaults=True):
    jsonrpc: str
    method: str
    id: int | str | None = None
    params: dict[str, Any] = {}


def greet(reader: BinaryIO, writer: BinaryIO) -> list[bytes]:
    """Gives the lines that the SDK must read first, or none if the client has left."""
    handshake: list[bytes] = []

    def answer(message: _Message, **reply: object) -> None:
        writer.write(msgspec.json.encode({"jsonrpc": "2.0", "id": message.id, **reply}) + b"\n")
        writer.flush()

    for line in reader:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except ValueError, RecursionError:
            return [*handshake, line]
        version, asks = message.params.get("protocolVersion"), message.id is not None
        match message.method, asks, bool(handshake):
            case "server/discover", True, False:  # This leads a client on to `initialize`.
                answer(message, error=_NO_SUCH_METHOD)
            case "initialize", True, False if version in _VERSIONS:
                answer(message, result=_introduction(str(version)))
                handshake.append(msgspec.json.encode(msgspec.structs.replace(message, id=REPLAYED)))
            case "notifications/initialized", False, True:
                handshake.append(line)
            case "tools/list", True, True:
                answer(message, result={"tools": describe_tools()})
            case _:
                return [*handshake, line]
    return []


def _introduction(version: str) -> dict[str, object]:
    return {
        "protocolVersion": version,
        "capabilities": {"tools": {"listChanged": False}},
        "serverInfo": {"name": NAME, "version": __version__},
        "instructions": INSTRUCTIONS,
    }
