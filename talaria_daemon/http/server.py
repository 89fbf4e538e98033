"""The listeners: a private Unix socket for our own clients, and loopback TCP for all others."""

import asyncio
import errno
import logging
import os
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from aiohttp import web

from shomei_engine.errors import InvalidInput
from talaria_daemon.home import SOCKET
from talaria_daemon.http.connections import BoundedServer, Handler, claim_descriptors
from talaria_daemon.http.control import ControlApi, error_response
from talaria_daemon.service import Talaria
from talaria_daemon.upgrade import Outdated, Version

if TYPE_CHECKING:
    from talaria_daemon.http.page.app import Page
    from talaria_daemon.http.shomei.app import ShomeiApi

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
_THREADS = 16
_DRAIN_SECONDS = 5.0


class Server:
    def __init__(self, talaria: Talaria) -> None:
        self._talaria, self._control, self._version = talaria, ControlApi(talaria), Version()
        self._listeners = AsyncExitStack()
        self._stopping = asyncio.Event()

    @cached_property
    def _shomei(self) -> ShomeiApi:
        from talaria_daemon.http.shomei.app import ShomeiApi  # Most daemons never serve it.

        return ShomeiApi(self._talaria)

    @cached_property
    def _page(self) -> Page:
        from talaria_daemon.http.page.app import Page

        return Page(self._talaria)

    async def serve(self) -> None:
        """Until a signal or a request says to stop. The current folder is the run folder."""
        talaria, loop, stopping = self._talaria, asyncio.get_running_loop(), self._stopping
        claim_descriptors()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS, "request"))
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        shomei = talaria.settings.shomei
        async with self._listeners:
            if shomei.port:
                await self._listen_tcp(self._shomei.handle, shomei.port, self._tls())
            talaria.port = await self._listen_tcp(self._on_port, talaria.settings.port)
            # Last, since clients take a socket that answers to mean that all is in place.
            await web.UnixSite(await self._runner(self._on_socket), SOCKET).start()
            log.info("started as process %d", os.getpid())
            await stopping.wait()

    async def _on_socket(self, request: web.BaseRequest) -> web.StreamResponse:
        if self._version.is_outdated(request.headers.get("X-Talaria-Version")):
            self._stopping.set()
            return error_response(Outdated("Talaria was upgraded, and its daemon is restarting."))
        if request.path == "/control/v1/page-link":
            return self._page.link(request)
        return await self._control.handle(request)

    async def _on_port(self, request: web.BaseRequest) -> web.StreamResponse:
        area = request.path.split("/")[1] if request.path.startswith("/") else ""
        if area == "ui":
            return await self._page.handle(request)
        if area in ("v1", "openapi.json") and not self._talaria.settings.shomei.port:
            return await self._shomei.handle(request)
        return await self._control.handle(request)

    async def _runner(self, handler: Handler) -> web.ServerRunner:
        runner = web.ServerRunner(BoundedServer(handler), shutdown_timeout=_DRAIN_SECONDS)
        await runner.setup()
        self._listeners.push_async_callback(runner.cleanup)
        return runner

    async def _listen_tcp(
        self, handler: Handler, port: int, tls: ssl.SSLContext | None = None
    ) -> int:
        runner = await self._runner(handler)
        try:
            await web.TCPSite(runner, LOOPBACK, port, ssl_context=tls).start()
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            cause = "is in use by another program" if taken else f"failed ({error.strerror})"
            self._talaria.port_fault = (
                f"Port {port} {cause}. Hooks and commands work; for the HTTP APIs and the page, "
                f"set another `port` in {self._talaria.home.config} and restart the daemon."
            )
            return port
        return int(runner.addresses[0][1])

    def _tls(self) -> ssl.SSLContext | None:
        shomei = self._talaria.settings.shomei
        if not shomei.tls_cert:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(shomei.tls_cert, shomei.tls_key)
        except OSError as error:
            raise InvalidInput(f"The TLS certificate or key cannot be used: {error}.") from None
        return context
