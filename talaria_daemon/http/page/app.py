"""The page's routes: its files for anyone local, and a few operations for a signed-in tab."""

import asyncio
from pathlib import Path

from aiohttp import web

from shomei_engine.errors import NotFound, Unavailable
from talaria_daemon.http.control import (
    MAX_BODY,
    WrongMethod,
    error_response,
    json_response,
    run_operation,
)
from talaria_daemon.http.guard import Token, read_body, require_local
from talaria_daemon.http.page.sign_in import SignIns
from talaria_daemon.service import Talaria

# All that a session can do. Nothing here reads a file by path, issues a key or erases in bulk.
ALLOWED = frozenset(
    {
        *("workspaces", "pause", "resume"),
        *("browse", "show", "explain", "review", "timeline", "activity"),
        *("add", "edit", "confirm", "pin", "unpin", "resolve", "forget", "restore"),
        *("purge", "receipts", "statements"),
    }
)

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{name} 'none'" for name in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    # With no trusted types to be had, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Page:
    def __init__(self, talaria: Talaria) -> None:
        self._talaria, self._sign_ins = talaria, SignIns(talaria.home.token)
        # A request's path is only ever a key here, so it cannot name any other file.
        self._files = {
            f"/ui/{path.relative_to(_STATIC).as_posix()}": path
            for path in _STATIC.rglob("*")
            if path.suffix in _TYPES
        } | dict.fromkeys(("/ui", "/ui/"), _STATIC / "index.html")

    def link(self, request: web.BaseRequest) -> web.Response:
        """For `talaria ui`, over the private socket. A fragment is sent to no server."""
        talaria = self._talaria
        try:
            Token(talaria.home.token).require(request)
            if talaria.port_fault:  # The link would hand its code to whoever holds the port.
                raise Unavailable(talaria.port_fault)
        except Exception as error:  # noqa: BLE001 - the boundary: every failure gets an envelope
            return error_response(error)
        code = self._sign_ins.new_code()
        return json_response({"url": f"http://127.0.0.1:{talaria.port}/ui/#code={code}"})

    async def handle(self, request: web.BaseRequest) -> web.Response:
        try:
            require_local(request)
            response = await self._route(request)
        except Exception as error:  # noqa: BLE001 - the boundary: every failure gets an envelope
            response = error_response(error)
        response.headers.update(_HEADERS)
        return response

    async def _route(self, request: web.BaseRequest) -> web.Response:
        if path := self._files.get(request.path):
            if request.method != "GET":
                raise WrongMethod("GET")
            kind = _TYPES[path.suffix]
            return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8")
        name = request.path.removeprefix("/ui/api/")
        if name not in {*ALLOWED, "sign-in", "sign-out"}:
            raise NotFound("There is no such route.")
        if request.method != "POST":
            raise WrongMethod("POST")
        secret = request.headers.get("X-Talaria-Page", "")
        if name == "sign-in":
            return json_response({"session": self._sign_ins.exchange(secret)})
        self._sign_ins.require(secret)
        if name == "sign-out":
            self._sign_ins.end(secret)
            return json_response({})
        body = await read_body(request, MAX_BODY)
        return await asyncio.to_thread(run_operation, self._talaria, name, body)
