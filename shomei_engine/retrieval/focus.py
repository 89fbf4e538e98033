"""Choosing the few words worth embedding from a long prompt or from the previous turn."""

import re

from shomei_engine.retrieval.words import GRAMMAR

# The model's time is linear in its input, so this bounds what a passage can cost.
PASSAGE_CHARACTERS = 280
# People type before or after what they paste, so the request is looked for at the ends.
_END_CHARACTERS = 1500
_END_LINES = 4
# Errors are looked for in this much of each end, which bounds the time that a huge paste takes.
_SEARCHED_CHARACTERS = 48_000
_ERROR_LINES_READ = 60

_ERROR_WORDS = ("error", "exception", "fatal", "panic", "fail", "denied", "refused", "timed out")
_WEAK_ERROR_WORDS = ("cannot", "could not", "unable to", "not found", "killed", "invalid", "err!")
_ERROR_MESSAGE = re.compile(
    r"(?:error|exception|fatal|panic|caused by)[\w\[\]]{0,12}(?: \w{1,8})?:", re.IGNORECASE
)
_STACK_FRAME = re.compile(r'at |File "|from /|raise |throw |except |catch |if |return |#\d')
_LOG_NOISE = re.compile(r"\b\d[\d:.,TZ/+-]{7,}|\b(?:0x)?[0-9a-f]{12,}\b|\x1b\[[\d;]{0,12}m")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")
_CODE_SYMBOLS = re.compile(r"[{}\[\]=;<>|\\$]|\w\(|  ")
_SPEAKING = re.compile(
    r"\?|\b(?:i|we|you|my|our|me|please|why|how|what|fix|help|this|here)\b", re.IGNORECASE
)


def passages(text: str) -> list[str]:
    """A short prompt whole. From a long one, its request and its most telling error."""
    text = text.strip()
    if len(text) <= PASSAGE_CHARACTERS:
        return [text]
    request = _request(text)
    error = _error(text, request)
    chosen = [*request, error] if error else request
    if sum(map(len, chosen)) <= PASSAGE_CHARACTERS // 2 or (error and len(request) == 2):
        chosen = [" ".join(request)[:PASSAGE_CHARACTERS], error]
    return [passage for passage in chosen if passage] or [text[:PASSAGE_CHARACTERS]]


def topic(context: str) -> str:
    """What a turn was about: how the prompt opened, and how the reply closed."""
    half = PASSAGE_CHARACTERS // 3
    opening = _sentences(context[:_END_CHARACTERS])[:1]
    closing = _sentences(context[-_END_CHARACTERS:])[-2:]
    ending = " ".join(sentence for sentence in closing if sentence not in opening)
    if len(ending) > half:
        ending = ending[-half:].partition(" ")[2]
    return f"{''.join(opening)[:half]} {ending}".strip()


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _request(text: str) -> list[str]:
    """The prose at the start and at the end."""
    first = _lines(text[:_END_CHARACTERS])[:_END_LINES]
    last = _lines(text[-_END_CHARACTERS:])[-_END_LINES:]
    opening = " ".join(filter(_is_prose, first))
    closing = " ".join(filter(_is_prose, last))
    if len(text) <= _END_CHARACTERS and set(first) & set(last):
        opening = closing = " ".join(filter(_is_prose, _lines(text)))
    opening = opening[:PASSAGE_CHARACTERS]
    if len(closing) > PASSAGE_CHARACTERS:
        sentences = _sentences(closing[-PASSAGE_CHARACTERS:])
        closing = " ".join(sentences[1:][-2:] or sentences)
    return [part for part in (opening, "" if closing in opening else closing) if part]


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _is_prose(line: str) -> bool:
    words = line.lower().split()
    if line[0].isspace() or len(_CODE_SYMBOLS.findall(line)) > len(words) / 6:
        return False
    if _ERROR_MESSAGE.search(line[:40]) or _LOG_NOISE.search(line[:40]):
        return False
    grammar = sum(word in GRAMMAR for word in words)
    return grammar >= len(words) / 5 or bool(_SPEAKING.search(line)) or not line.isascii()


def _error(text: str, request: list[str]) -> str:
    """The line most like an error message. Of equals the last, which is usually the cause."""
    if len(text) > 2 * _SEARCHED_CHARACTERS:
        text = f"{text[:_SEARCHED_CHARACTERS]}\n{text[-_SEARCHED_CHARACTERS:]}"
    lowered = text.lower()
    present = [word for word in _ERROR_WORDS + _WEAK_ERROR_WORDS if word in lowered]
    lines = text.splitlines()
    lowered_lines = lowered.splitlines()
    marked = sorted({n for word in present for n, line in enumerate(lowered_lines) if word in line})
    marked = marked[:_ERROR_LINES_READ] + marked[_ERROR_LINES_READ:][-_ERROR_LINES_READ:]
    cleaned = (" ".join(_LOG_NOISE.sub(" ", lines[n][:400]).split()) for n in marked)
    errors = [line for line in cleaned if not any(line[:40] in part for part in request)]
    return max(reversed(errors), key=_error_strength, default="")[:PASSAGE_CHARACTERS]


def _error_strength(line: str) -> int:
    lowered = line.lower()
    return (
        2 * bool(_ERROR_MESSAGE.search(line))
        + any(word in lowered for word in _ERROR_WORDS)
        + (line.count(" ") >= 4)
        - 4 * bool(_STACK_FRAME.match(line))
    )
