"""A user's message as capture sees it, whether it came live or from a transcript."""

import re

import msgspec

from talaria_daemon.agents.typed import typed_text
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.memories.screening import Screen, without_private

# The control API's limit on a prompt. What comes after it is a paste, not something to learn.
MAX_PROMPT = 32_768
_REMEMBER = re.compile(r"remember\s?[:：]\s*", re.IGNORECASE)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
# Room for the closing summary of a long piece of work, whose last lines say what remains.
_REPLY_CHARACTERS = 8000


class Message(msgspec.Struct, frozen=True):
    """`text` and `previous_reply` are already redacted."""

    text: str
    seen: Sighting
    cwd: str
    branch: str
    previous_reply: str = ""


def own_words(screen: Screen, prompt: str) -> str:
    """What the person typed, less anything private or secret."""
    return screen.redact(_head(typed_text(without_private(prompt)), MAX_PROMPT)).strip()


def safe_reply(screen: Screen, reply: str) -> str:
    return screen.redact(_head(without_private(reply), _REPLY_CHARACTERS)).strip()


def split_remember(text: str) -> tuple[str | None, str]:
    """The paragraph that follows a leading `remember:`, and the rest of the message."""
    if not (marker := _REMEMBER.match(text)):
        return None, text
    first, *rest = _PARAGRAPH_BREAK.split(text[marker.end() :], maxsplit=1)
    return first.strip(), "".join(rest)


def _head(text: str, limit: int) -> str:
    """Cut between words, since half a key would get past the scanner."""
    return (
        text if len(text) <= limit else text[: max(text.rfind(gap, 0, limit) for gap in " \n") + 1]
    )
