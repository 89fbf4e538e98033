"""The control API: checks a request, routes it, and wraps any failure in the error envelope."""

import asyncio
import logging
import re
import select
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from aiohttp import web

from shomei_engine.errors import Error, InvalidInput, NotFound, Unavailable
from talaria_daemon import events
from talaria_daemon.http import hooks, lookups
from talaria_daemon.http.guard import Token, parse_object, read_body, require_local
from talaria_daemon.launch import SELF_CHECK
from talaria_daemon.operations.all import OPERATIONS
from talaria_daemon.operations.registry import Request
from talaria_daemon.recall.selection import Selection
from talaria_daemon.service import Talaria

log = logging.getLogger(__name__)

_PREFIX = "/control/v1/"
_MEMORY = re.compile(r"memory/([^/]+)(/explain)?")
MAX_BODY = 1 << 20
# An agent's raw event holds whatever was pasted, and an import holds a whole file.
_MAX_RAW_EVENT = 32 << 20
_LARGE_OPERATIONS = {"import": 512 << 20, "backfill": 32 << 20}


class WrongMethod(InvalidInput):
    """The route exists, but not for this HTTP method."""

    code, status = "method_not_allowed", 405

    def __init__(self, allowed: str) -> None:
        super().__init__(f"This route takes {allowed}.")
        self.allowed = allowed


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json"
    )


def error_response(error: Exception) -> web.Response:
    receipt_id = str(uuid.uuid4())
    if not isinstance(error, Error):
        log.error("request %s failed", receipt_id, exc_info=error)
        error = Error(f"Internal error ({type(error).__name__}). The daemon's log has the details.")
    envelope = {
        "version": "talaria.error.v1",
        "code": error.code,
        "message": str(error).encode(errors="replace").decode(),
        "receipt_id": receipt_id,
        "retryable": isinstance(error, Unavailable),
    }
    response = json_response(envelope, error.status)
    if isinstance(error, WrongMethod):
        response.headers["Allow"] = error.allowed
    return response


def run_operation(talaria: Talaria, name: str, body: bytes) -> web.Response:
    if name not in OPERATIONS:
        raise NotFound("There is no such operation.")
    try:
        request = msgspec.convert(parse_object(body), Request)
        return json_response(OPERATIONS[name].run(talaria, request))
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{error}.") from None
    except UnicodeEncodeError:
        raise InvalidInput("Some of the text is not valid Unicode. Use UTF-8.") from None


class ControlApi:
    def __init__(self, talaria: Talaria) -> None:
        self._talaria, self._token = talaria, Token(talaria.home.token)
        # Threads of their own, so that no number of slow commands can keep a prompt waiting.
        self._hook_threads = ThreadPoolExecutor(4, "hook")

    async def handle(self, request: web.BaseRequest) -> web.Response:
        try:
            require_local(request)
            if request.path == "/healthz":
                _expect(request, "GET")
                return json_response({"status": "ok", "version": "talaria.health.v1"})
            self._token.require(request)
            return await self._route(request, request.path.removeprefix(_PREFIX))
        except Exception as error:  # noqa: BLE001 - the boundary: every failure gets an envelope
            return error_response(error)

    async def _route(self, request: web.BaseRequest, route: str) -> web.Response:
        talaria = self._talaria
        if route in hooks.EVENTS:
            _expect(request, "POST")
            agent = request.headers.get("X-Talaria-Hook")
            body = await read_body(request, MAX_BODY if agent is None else _MAX_RAW_EVENT)
            answer = self._hook_threads.submit(self._event, hooks.EVENTS[route], body, agent)
            response, selection = await asyncio.wrap_future(answer)
            if selection and selection.entries and _gave_up(request):
                selection.withdraw()
            return response
        if route.startswith("operations/"):
            _expect(request, "POST")
            name = route.removeprefix("operations/")
            body = await read_body(request, _LARGE_OPERATIONS.get(name, MAX_BODY))
            return await asyncio.to_thread(run_operation, talaria, name, body)
        if route == "memory/search":
            _expect(request, "POST")
            search = parse_object(await read_body(request, MAX_BODY))
            return await _in_thread(lambda: lookups.search(talaria.core, search))
        if found := _MEMORY.fullmatch(route):
            _expect(request, "GET")
            if found[2]:
                return await _in_thread(lambda: lookups.explain(talaria.core, found[1]))
            workspace_id = request.query.get("workspace_id", "")
            return await _in_thread(lambda: lookups.get(talaria.core, found[1], workspace_id))
        if route == "token/rotate":
            _expect(request, "POST")
            self._token.rotate()
            return json_response({})
        if route == "/readyz":
            _expect(request, "GET")
            fault = await asyncio.to_thread(talaria.fault)
            readiness = {"ready": not fault, "version": "talaria.ready.v1"}
            return (
                json_response(readiness | {"reason": fault}, 503)
                if fault
                else json_response(readiness)
            )
        raise NotFound("There is no such route.")

    def _event(
        self, name: str, body: bytes, agent: str | None
    ) -> tuple[web.Response, Selection | None]:
        with self._talaria.foreground.busy():
            event = hooks.parse_event(name, parse_object(body), agent)
            core = self._talaria.core
            if agent and event.session_id == SELF_CHECK:
                return json_response({"systemMessage": SELF_CHECK}), None
            result = events.handle(core, event)
            if agent is None:
                return json_response(hooks.contract_response(event, result)), result.selection
            return web.Response(body=hooks.hook_output(event, result)), result.selection


def _gave_up(request: web.BaseRequest) -> bool:
    """The socket is asked, since a busy event loop may not have noticed yet."""
    if request.transport is None:
        return True
    watch = select.poll()
    watch.register(request.transport.get_extra_info("socket"), select.POLLHUP)
    return bool(watch.poll(0))


async def _in_thread(call: Callable[[], dict[str, Any]]) -> web.Response:
    return json_response(await asyncio.to_thread(call))


def _expect(request: web.BaseRequest, method: str) -> None:
    if request.method != method:
        raise WrongMethod(method)
