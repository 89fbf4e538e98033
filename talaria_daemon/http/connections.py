"""Bounds each listener's connections, so that idle ones cannot use up the hooks' descriptors."""

import asyncio
import resource
from collections.abc import Awaitable, Callable

from aiohttp import web

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

# Many times what one person's agents, commands and browser keep open.
MAX_CONNECTIONS = 256
# It also ends a request whose headers never finish. aiohttp's own default is an hour.
IDLE_SECONDS = 75.0
# Enough for every listener at its cap. macOS starts a process with 256.
_DESCRIPTORS = 4096


def claim_descriptors() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class BoundedServer(web.Server):
    """At the cap, a new connection takes the place of the one that has been idle the longest."""

    def __init__(self, handler: Handler) -> None:
        super().__init__(
            self._handle, access_log=None, auto_decompress=False, keepalive_timeout=IDLE_SECONDS
        )
        self._handler = handler
        # Least recently used first.
        self._open: dict[web.RequestHandler, asyncio.Transport] = {}
        self._answering: set[web.RequestHandler] = set()

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        self._open[handler] = transport
        if len(self._open) > MAX_CONNECTIONS:
            idle = next(each for each in self._open if each not in self._answering)
            self._open.pop(idle).abort()  # `close` would wait for a client that never reads.

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        self._open.pop(handler, None)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = request.protocol
        self._answering.add(connection)
        try:
            return await self._handler(request)
        finally:
            self._answering.discard(connection)
            if transport := self._open.pop(connection, None):
                self._open[connection] = transport
