"""The labelled messages: one a line, with `\\n` for a newline and durable spans inside ⟦ ⟧."""

import re
from pathlib import Path

from msgspec import Struct

from talaria_daemon.curator.sentences import Span

FOLDER = Path(__file__).with_name("messages")
# An overlap of a word or two is a matter of where the bracket was put.
_LEAST_OVERLAP = 12


class Message(Struct, frozen=True):
    writer: str
    text: str
    durable: tuple[Span, ...]

    def marks(self, part: Span) -> bool:
        """Whether a sentence or clause of the message holds something durable."""
        return bool(self.spans_in(part))

    def spans_in(self, part: Span) -> set[Span]:
        least = min(_LEAST_OVERLAP, len(part.text) / 2)
        return {
            span
            for span in self.durable
            if min(span.end, part.end) - max(span.start, part.start) >= least
        }


def labelled_messages() -> list[Message]:
    return [
        _parsed(path.name[0], line)
        for path in sorted(FOLDER.glob("*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if line
    ]


def _parsed(writer: str, line: str) -> Message:
    text = ""
    durable = []
    for index, part in enumerate(re.split("[⟦⟧]", line.replace("\\n", "\n"))):
        if index % 2:
            durable.append(Span(len(text), part))
        text += part
    return Message(writer, text, tuple(durable))
