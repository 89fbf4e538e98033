"""The least of an MCP client, so that a timing is the server's and not a library's."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


class McpClient:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies, self._sent = requests, replies, 0
        about = {"name": "benchmark", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self._send(method="notifications/initialized")

    def call(self, tool: str, **arguments: object) -> str:
        result = self._ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise RuntimeError(f"The {tool} tool failed: {result['content']}")
        return "".join(part["text"] for part in result["content"])

    def _ask(self, method: str, **params: object) -> Any:
        self._sent += 1
        self._send(id=self._sent, method=method, params=params)
        for reply in map(json.loads, self._replies):
            if reply.get("id") == self._sent:
                if "error" in reply:
                    raise RuntimeError(f"{method} failed: {reply['error']}")
                return reply["result"]
        raise RuntimeError(f"The MCP server stopped during {method}.")

    def _send(self, **message: object) -> None:
        self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._requests.flush()


@contextmanager
def connected(
    argv: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None = None
) -> Iterator[McpClient]:
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=null, env=env, cwd=cwd) as server:
        assert server.stdin and server.stdout
        yield McpClient(server.stdin, server.stdout)
