"""Cutting a user's own words into sentences and clauses, each with its place in the message."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from talaria_daemon.curator.pasted import typed_lines

# 99% of typed messages are under 200 words. Far beyond that, a message is a document.
_MOST_SENTENCES = 40
# Room for a rule with its reason. Anything longer is not one thought.
_LONGEST_SENTENCE = 600
# Editors wrap at 72 columns or more, so a shorter line was ended on purpose.
_WRAPPED_LINE = 60

_QUOTED = r"\"[^\"]{1,600}\"|“[^”]{1,600}”"
# Code and quotations are matched first so that the punctuation inside them is passed over.
_OPAQUE = rf"`[^`]{{1,200}}`|{_QUOTED}|\b(?:e\.g|i\.e|vs|etc|approx|incl|cf)\."
_SENTENCE_END = re.compile(rf"{_OPAQUE}|(?P<cut>(?<=[\w)\]`'\"”*%/>])[.!?]{{1,4}}\)?\s+)")
_CLAUSE_END = re.compile(
    rf"{_OPAQUE}|(?P<cut>[,;:]\s+|\s[-–]{{1,2}}\s|\s?—\s?"
    r"|\s(?=but |and (?:we|our|always|never|please) )"
    r"|\b(?:(?:note|remember|mind|aware|know) that|btw|fyi|keep in mind(?! that)) )",
    re.IGNORECASE,
)
_QUOTATION = re.compile(_QUOTED)


class Span(Struct, frozen=True):
    """`text` is `message[start:end]`."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@lru_cache(1)  # The curator and the count of requests read each message in turn.
def own_sentences(message: str) -> Sequence[Span]:
    """The first sentences that the user wrote, without those pasted or quoted."""
    found = (part for line in _unwrapped(message) for part in _cut(line, _SENTENCE_END))
    return [
        sentence
        for sentence in islice(found, _MOST_SENTENCES)
        if len(sentence.text) <= _LONGEST_SENTENCE and not _is_quotation(sentence.text)
    ]


def clauses(sentence: Span) -> list[Span]:
    """The parts of a sentence between its commas, colons, dashes and turns."""
    return list(_cut(sentence, _CLAUSE_END))


def _unwrapped(message: str) -> Iterator[Span]:
    start = end = width = 0
    for line_start, line_end in typed_lines(message):
        continues = (
            width >= _WRAPPED_LINE
            and end - start <= _LONGEST_SENTENCE
            and message[end:line_start] in ("\n", "\r\n")
            and message[line_start : line_start + 1].islower()
        )
        if not continues:
            yield Span(start, message[start:end])
            start = line_start
        end, width = line_end, line_end - line_start
    yield Span(start, message[start:end])


def _cut(span: Span, boundary: re.Pattern[str]) -> Iterator[Span]:
    ends = [match.end() for match in boundary.finditer(span.text) if match["cut"]]
    for start, end in zip([0, *ends], [*ends, len(span.text)], strict=True):
        part = span.text[start:end]
        if part.strip():
            yield Span(span.start + end - len(part.lstrip()), part.strip())


def _is_quotation(sentence: str) -> bool:
    longest = max(map(len, _QUOTATION.findall(sentence)), default=0)
    return 2 * longest > len(sentence)
