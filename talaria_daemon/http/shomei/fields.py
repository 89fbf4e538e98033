"""The kinds of field that requests share, and how messages become one text."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from shomei_engine.errors import InvalidInput

# Room for any email address or URL-shaped id.
Name = Annotated[str, Meta(min_length=1, max_length=512)]
Text = Annotated[str, Meta(pattern=r"\S")]
Reason = Annotated[str, Meta(min_length=1, max_length=2000)]
# From 1900 to the end of 9999, which also refuses a time in milliseconds.
Time = Annotated[float, Meta(ge=-2_208_988_800, le=253_402_300_799)]
Consistency = Literal["eventual", "session", "strong"]


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """Unknown fields are ignored, so that a newer client still works."""


class Part(Request, frozen=True):
    text: str


class Message(Request, frozen=True):
    content: str | list[Part] | None = None
    role: Annotated[str, Meta(pattern=r"^[\w .-]{0,64}\Z")] | None = None


Messages = str | Message | list[str | Message]


def text_of(messages: Messages | None) -> str:
    """One line for each message. Roles are kept unless only the user speaks."""
    listed = messages if isinstance(messages, list) else [messages or ""]
    turns = [(role, text) for role, text in map(_turn, listed) if text.strip()]
    if not turns:
        raise InvalidInput("messages is required, and must hold some text")
    if all(role == "user" for role, _ in turns):
        return "\n".join(text for _, text in turns)
    return "\n".join(f"{role}: {text}" for role, text in turns)


def clamp(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))


def _turn(message: str | Message) -> tuple[str, str]:
    if isinstance(message, str):
        return "user", message
    content = message.content or ""
    text = content if isinstance(content, str) else "\n".join(part.text for part in content)
    return message.role or "user", text
