"""Who may talk to the daemon at all, and how a body is read and checked."""

import asyncio
import hmac
import json
import re
import secrets
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from shomei_engine.errors import Forbidden, InvalidInput, TooLarge, Unauthorized
from shomei_engine.storage.files import write_private

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.IGNORECASE)
_BODY_SECONDS = 30.0


def is_local(request: web.BaseRequest) -> bool:
    """A loopback Host defeats DNS rebinding. A page on another local port is a foreign origin."""
    host = request.headers.get("Host", "")  # `request.host` would invent a missing one.
    own_origin = f"{request.scheme}://{host}"
    return (
        bool(_LOOPBACK.fullmatch(host)) and request.headers.get("Origin", own_origin) == own_origin
    )


def require_local(request: web.BaseRequest) -> None:
    if not is_local(request):
        raise Forbidden("Only requests to a loopback host, from no other origin, are served.")


def bearer(request: web.BaseRequest) -> str:
    """The credential that the request carries, or "" if it has none of that scheme."""
    scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


class Token:
    """The control API's bearer token. Its file is the truth, so that clients can read it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._value = path.read_bytes().strip() if path.exists() else b""
        if not self._value:
            self.rotate()

    def rotate(self) -> None:
        value = secrets.token_urlsafe(32).encode()
        write_private(self._path, value)
        self._value = value

    def require(self, request: web.BaseRequest) -> None:
        if not hmac.compare_digest(bearer(request).encode(errors="replace"), self._value):
            raise Unauthorized("The bearer token is missing or wrong. See `talaria token show`.")


async def read_body(request: web.BaseRequest, limit: int) -> bytes:
    too_large = TooLarge(f"The request body is over the limit of {limit:,} bytes.")
    if (request.content_length or 0) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while chunk := await request.content.readany():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError, ConnectionError, web.RequestPayloadError:
        raise InvalidInput("The request body did not arrive whole.") from None
    return bytes(body)


def parse_object(body: bytes) -> dict[str, Any]:
    """The standard parser, because it lets a lone surrogate through to where it can be named."""
    try:
        value = json.loads(body)
    except ValueError, RecursionError:
        raise InvalidInput("The request body is not valid JSON.") from None
    if not isinstance(value, dict):
        raise InvalidInput("The request body must be a JSON object.")
    return value


def validated[T](body: dict[str, Any], shape: type[T]) -> T:
    try:
        return msgspec.convert(body, shape)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{error}.") from None
    except UnicodeError:
        raise InvalidInput("A field's name is not valid Unicode.") from None
