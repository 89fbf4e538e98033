"""Takes a request to its route: finds it, checks the key, reads the body, screens the answer."""

import asyncio
import hashlib
import hmac
import logging
import traceback
from contextlib import nullcontext

import msgspec
from aiohttp import web

from shomei_engine.errors import Error, Unauthorized
from talaria_daemon.http.guard import bearer, is_local
from talaria_daemon.http.shomei import wire
from talaria_daemon.http.shomei.call import Call, Caller, Shared
from talaria_daemon.http.shomei.route import Route
from talaria_daemon.http.shomei.routes import ROUTES
from talaria_daemon.service import Talaria

log = logging.getLogger(__name__)

_NOBODY = Caller("data")
# Half of the server's threads, so that slow calls leave room for commands and health checks.
_AT_ONCE = 8


class ShomeiApi:
    def __init__(self, talaria: Talaria) -> None:
        self._shared = Shared(talaria)
        settings = self._shared.settings
        self._static = [(_digest(key), name) for key, name in settings.static_keys().items()]
        self._on = bool(self._static) or settings.self_serve_signup
        self._dark = [r for r in ROUTES if r.switch and not getattr(settings, r.switch)]
        self._threads = asyncio.Semaphore(_AT_ONCE)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        rid = wire.request_id(request)
        try:
            return await self._serve(request, rid)
        except Error as error:
            level = logging.WARNING if error.status >= 500 else logging.INFO
            log.log(level, "rid=%s refused: %d %s", rid, error.status, error.code)
            return wire.error_reply(error, rid)
        except Exception as error:  # noqa: BLE001 - the top of a request
            # The frames but not the message, which could quote the request.
            name, frames = type(error).__name__, traceback.format_tb(error.__traceback__)
            log.error("rid=%s failed: %s\n%s", rid, name, "".join(frames))
            return wire.error_reply(Error(name), rid)

    async def _serve(self, request: web.BaseRequest, rid: str) -> web.Response:
        if not is_local(request):
            raise wire.Refusal(
                403, "forbidden_origin", "only loopback hosts and origins are served"
            )
        self._on = self._on or await asyncio.to_thread(lambda: self._shared.keys.any_issued())
        route, id = self._find(request)
        caller = _NOBODY if route.access == "public" else await self._authenticate(request)
        call = Call(self._shared, caller, id, request.headers.get("Idempotency-Key") or None)
        if route.access == "admin":
            call.require_admin()
        body = await wire.read_body(request, route.body_cap)
        async with nullcontext() if caller is _NOBODY else self._threads:
            answer = await asyncio.to_thread(_run, route, call, body, wire.query(request))
        log.debug("rid=%s %s %s: %d", rid, route.method, route.path, call.status)
        return wire.reply(call.status, answer, rid, {})

    def _find(self, request: web.BaseRequest) -> tuple[Route, str]:
        path = request.rel_url.raw_path.encode(errors="replace").decode()
        parts = path.rstrip("/").split("/")
        found = [(route, id) for route in ROUTES if (id := route.match(parts)) is not None]
        # A fixed path, such as /memories/bulk, is never taken for an id.
        found = [each for each in found if not each[1]] or found
        found = [each for each in found if self._on and each[0] not in self._dark]
        for route, id in found:
            if route.method == request.method:
                return route, id
        if not found:
            raise wire.no_such_route(path)
        allow = {"Allow": ", ".join(route.method for route, _ in found)}
        raise wire.Refusal(405, "method_not_allowed", "method not allowed", allow)

    async def _authenticate(self, request: web.BaseRequest) -> Caller:
        if not (key := bearer(request)):
            raise Unauthorized("missing bearer token")
        given = _digest(key)
        if names := [name for known, name in self._static if hmac.compare_digest(known, given)]:
            return Caller("admin", name=names[0])
        if grant := await asyncio.to_thread(lambda: self._shared.keys.authenticate(key)):
            return Caller(grant.scope, tenant_id=grant.tenant_id)
        raise Unauthorized("invalid api key")


def _run(route: Route, call: Call, body: bytes, query: dict[str, str]) -> bytes:
    inputs = {}
    if shape := route.types.get("body"):
        inputs["body"] = wire.parse(wire.decode_object(body), shape)
    elif shape := route.types.get("query"):
        inputs["query"] = wire.parse(query, shape, strict=False)
    answer = msgspec.json.encode(route.handler(call, **inputs))
    return wire.screen(answer, shows_content=route.shows_content)


def _digest(key: str) -> bytes:
    """Equal lengths, so that the comparison does not show a key's length either."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()
