"""What every back end is given, and what it gives back."""

from typing import Any, Protocol

import msgspec

from shomei_engine.errors import Unavailable

# An answer is a few kilobytes. The rest is room for a reasoning model's notes.
MAX_REPLY_BYTES = 1 << 20


class Question(msgspec.Struct, frozen=True):
    instructions: str
    text: str
    schema: dict[str, Any]


class Reply(msgspec.Struct, frozen=True):
    """The model's answer, not yet checked. `tokens` is 0 if the back end did not say."""

    json: str
    tokens: int


class _Stream(Protocol):
    async def read(self, n: int, /) -> bytes: ...


async def read_reply(stream: _Stream) -> bytes:
    """Read a response body or a program's output to its end, within the limit."""
    data = bytearray()
    while chunk := await stream.read(MAX_REPLY_BYTES):
        data += chunk
        if len(data) > MAX_REPLY_BYTES:
            raise Unavailable("The curator's reply was over 1 MiB. Try another curator.model.")
    return bytes(data)
