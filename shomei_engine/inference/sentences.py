"""Find a text's sentences and who says each, and tell a statement from a question or a guess."""

import re
from collections.abc import Iterator

from shomei_engine.inference.words import HEADINGS

# Longer runs are logs or data. The bound also keeps every pattern linear in the whole text.
MAX_SENTENCE = 500

_STOP = re.compile(
    r"\n|[.!?](?<!\b[DM]r\.)(?<!\bM[r]s\.)(?<!\bMs\.)(?<!\bSt\.)(?<!\b[ei]\.[ge]\.)(?<!\bvs\.)"
    r"[\"”')]?(?=\s|$)"
)
_TURN = re.compile(r"(user|human|assistant|system|tool|[^\W\d_][\w.-]{0,30}(?: \w{1,30})?): ")
_BULLET = re.compile(r"\s*(?:[-*•] +)?")
_MACHINES = ("assistant", "system", "tool")
_UNSURE = re.compile(
    r"\?\W{0,3}$|^>|^(?:do|does|did|is|are|was|were|can|could|should|would|what|where|who|why|how"
    r"|which|say|todo|example|goal|plan|idea|proposal|question|expected|had"
    r"|ask|when(?! i was)|whenever|once)\b(?!-)"
    r"|\b(?:if|unless|whether|suppose|supposing|supposedly|imagine|assume|assuming|pretend"
    r"|hypothetically|maybe|perhaps|probably|possibly|presumably|apparently|allegedly|reportedly"
    r"|wish|hope|hopefully|doubt|wonder|wondering|guess|think|thought|believes?|suspect|heard"
    r"|rumou?rs?|claims|claimed|said|says|told|seems?|unsure|unclear|ideally|someday|kidding"
    r"|dreamt|dreamed|according to|let's say|not (?:sure|true|certain)|in case|as long as"
    r"|for example|in theory|make sure|ensure|tomorrow|next (?:week|month|year))\b"
)


def sentences(text: str, speaker: str) -> Iterator[tuple[int, int, str]]:
    """The span and speaker of each sentence outside code fences. `Name: ` begins a turn."""
    voice, fenced, start = speaker, False, 0
    for end in (*(stop.end() for stop in _STOP.finditer(text)), len(text)):
        opens_line = start == 0 or text[start - 1] == "\n"
        start = _skip(_BULLET, text, start, end)
        if opens_line and text.startswith(("```", "~~~"), start, end):
            fenced = not fenced
        elif not fenced:
            turn = _TURN.match(text, start, end) if opens_line else None
            if turn and (named := _voice(turn[1], speaker)):
                voice, start = named, _skip(_BULLET, text, turn.end(), end)
            if 0 < end - start <= MAX_SENTENCE:
                yield start, end, voice
        start = end


def sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of the sentence that holds a stretch of text, looking only so far each way."""
    left, right = max(0, start - MAX_SENTENCE), min(len(text), end + MAX_SENTENCE)
    for stop in _STOP.finditer(text, left, right):
        if stop.end() <= start:
            left = stop.end()
        elif stop.end() >= end:
            return left, stop.end()
    return left, right


def is_statement(sentence: str) -> bool:
    """False for a question, wish, supposition or hearsay, and for part of a quotation."""
    plain = fold(sentence).strip().lstrip("-*• ")
    quote_marks = sum(map(plain.count, '"“”'))
    return quote_marks % 2 == 0 and not _UNSURE.search(plain)


def fold(text: str) -> str:
    """Lower case with plain apostrophes, character for character, so that offsets still hold."""
    return text.replace("İ", "I").lower().replace("’", "'")


def _voice(label: str, speaker: str) -> str | None:
    words = label.lower().split()
    if label.lower() in _MACHINES:
        return label.lower()
    if label == speaker or HEADINGS.intersection(words) or label.endswith(("tion", "ment")):
        return speaker
    is_name = all(word[0].isupper() for word in label.split())
    return label if is_name and is_statement(label) else None


def _skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start
