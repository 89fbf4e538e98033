"""The rules that every request and response follows, whatever its route."""

import re
import uuid
from collections.abc import Mapping
from typing import Any, TypedDict
from urllib.parse import parse_qsl

import msgspec
from aiohttp import HttpVersion11, web

from shomei_engine.errors import Error, InvalidInput
from talaria_daemon.http import guard

Json = dict[str, Any]

BODY_CAP, BULK_BODY_CAP = 1 << 20, 8 << 20
_UNSAFE_IN_ID = re.compile(r"[^a-zA-Z0-9-]")
_LONGEST_ID = 64
# A quote inside a JSON string is escaped, so these match field names and never a user's text.
_INTERNAL = rb"sealed|secret_hash|subject_hash|request_digest|material|meta"
_CONTENT = rb"memory|text|title|quote|context_text"
_LEAKS = {
    True: re.compile(rb'[{,]"(?:%b)":' % _INTERNAL),
    False: re.compile(rb'[{,]"(?:%b|%b)":' % (_INTERNAL, _CONTENT)),
}


class Refusal(Error):
    """An error for which the API fixes a status, a code or more fields of its own."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        headers: Mapping[str, str] | None = None,
        /,
        **fields: object,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers, self.fields = status, code, headers or {}, fields


class ResponseLeak(Exception):
    """A response held a field that its route may not show. It was not sent."""


class ErrorDetail(TypedDict):
    code: str
    message: str
    request_id: str


class ErrorBody(TypedDict):
    error: str
    error_detail: ErrorDetail


def too_many(code: str, message: str, wait_seconds: int) -> Refusal:
    return Refusal(429, code, message, {"Retry-After": str(wait_seconds)})


def no_such_route(path: str) -> Refusal:
    return Refusal(404, "not_found", "no such route", path=path)


def request_id(request: web.BaseRequest) -> str:
    given = _UNSAFE_IN_ID.sub("", request.headers.get("X-Request-Id", ""))
    return given[:_LONGEST_ID] or uuid.uuid4().hex


async def read_body(request: web.BaseRequest, cap: int) -> bytes:
    if "Transfer-Encoding" in request.headers:
        raise InvalidInput("chunked request bodies are not supported; send Content-Length")
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise InvalidInput("compressed request bodies are not supported")
    if (request.content_length or 0) > cap:
        detail = f"the limit for this route is {cap} bytes"
        raise Refusal(413, "payload_too_large", "request body too large", detail=detail)
    waiting = request.headers.get("Expect", "").lower() == "100-continue"
    if waiting and request.version == HttpVersion11 and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return await guard.read_body(request, cap)


def query(request: web.BaseRequest) -> dict[str, str]:
    """Decoded strictly, or two different subjects could be read as one."""
    try:
        raw = request.rel_url.raw_query_string.encode().decode()
        return dict(parse_qsl(raw, keep_blank_values=True, errors="strict"))
    except UnicodeError:
        raise InvalidInput("the query string is not UTF-8") from None


def decode_object(body: bytes) -> object:
    try:
        return msgspec.json.decode(body or b"{}")
    except ValueError, RecursionError:
        raise InvalidInput("invalid JSON body") from None


def parse(fields: object, shape: type[Any], *, strict: bool = True) -> Any:
    """A null stands for a field's default. `strict` is off for a query, where all is text."""
    if not isinstance(fields, dict):
        raise InvalidInput("expected a JSON object")
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return msgspec.convert(given, shape, strict=strict)
    except msgspec.ValidationError as error:
        # msgspec quotes a value only for an enumeration, and no error may hold a user's text.
        message, _, place = str(error).rpartition(" - at ")
        if message.startswith("Invalid enum value"):
            raise InvalidInput(f"{place} is not one of the values in /openapi.json") from None
        raise InvalidInput(str(error)) from None


def screen(body: bytes, *, shows_content: bool) -> bytes:
    if _LEAKS[shows_content].search(body):
        raise ResponseLeak
    return body


def reply(status: int, body: bytes, rid: str, more: Mapping[str, str]) -> web.Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", **more}
    headers["X-Request-Id"] = rid
    return web.Response(status=status, body=body, headers=headers, content_type="application/json")


def error_reply(error: Error, rid: str) -> web.Response:
    message = str(error)
    detail = ErrorDetail(code=error.code, message=message, request_id=rid)
    body: Json = {**ErrorBody(error=message, error_detail=detail)}
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if isinstance(error, Refusal):
        body |= error.fields
        headers |= error.headers
    elif error.status == 413:
        body["detail"] = message
    return reply(error.status, msgspec.json.encode(body), rid, headers)
