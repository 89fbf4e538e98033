"""Choosing the few words worth embedding from a long prompt or from the previous turn."""

import re
import textwrap
from itertools import takewhile

from shomei_engine.retrieval.terms import count_subjects
from shomei_engine.retrieval.words import GRAMMAR

# The model's time is linear in its input, so two passages of this size bound a prompt's cost.
_PASSAGE = 280
# The previous turn stands in for a short prompt, so its two parts together are about that long.
_OPENING, _CLOSING = 40, 70
# People type before or after what they paste, so the request is looked for at the ends.
_END = 1500
# Errors are looked for in this much of each end, and among this many lines that may be one.
_SEARCHED = 48_000
_ERROR_LINES = 60

_ERROR_WORDS = (
    "error",
    "err_",
    "err!",
    "exception",
    "fatal",
    "panic",
    "fail",
    "denied",
    "refused",
    "timed out",
)
_WEAK_ERROR_WORDS = ("cannot", "could not", "unable to", "not found", "killed", "invalid")
_ERROR_MESSAGE = re.compile(
    r"(?:error|exception|fatal|panic|caused by)[\w\[\]]{0,12}(?: \w{1,8})?:|\berr[_!]|^traceback",
    re.IGNORECASE,
)
# Stack frames, source code and closing summaries mention errors without saying what went wrong.
_UNTELLING = re.compile(
    r'^(?:at |File "|from /|raise |throw |except |catch |if |return |#\d|Traceback)|[;{}]$'
    r"|exit (?:code|status) 1\b"
)
_LOG_NOISE = re.compile(r"\b\d[\d:.,TZ/+-]{7,}|\b(?:0x)?[0-9a-f]{12,}\b|\x1b\[[\d;]{0,12}m")
_SENTENCE_END = re.compile(r"(?<=[.?!]) +|(?<=[。？！])|[\r\n]")
_CODE_SYMBOLS = re.compile(r"[{}\[\]=;<>|\\$]|\w\(|  ")
_PLAIN_WORD = re.compile(r"(?:[^\W\d_]|['’，、-])+[.,:!?。？！]?")
_SPEAKING = re.compile(
    r"\?|\b(?:i|we|you|my|our|me|please|why|how|what|fix|help|this|here)\b", re.IGNORECASE
)


def passages(text: str) -> list[str]:
    """A short prompt whole. From a long one, its request and its most telling error."""
    text = text.strip()
    if len(text) <= _PASSAGE:
        return [text]
    parts = _request(text)
    sentences = [sentence for part in parts for sentence in part]
    if error := _error(text, sentences):
        return [passage for passage in (_shorten(sentences, _PASSAGE), error) if passage]
    if len(parts) == 2:
        return [_shorten(part, _PASSAGE) for part in parts]
    return textwrap.wrap(_shorten(sentences, 2 * _PASSAGE), _PASSAGE)[:2] or [text[:_PASSAGE]]


def topic(context: str) -> str:
    """What a turn was about: how the prompt opened, and how the reply closed."""
    opening = "".join(_sentences(context[:_END])[:1])
    closing = " ".join(line for line in _sentences(context[-_END:])[-2:] if line != opening)
    if len(opening) > _OPENING:
        opening = opening[:_OPENING].rsplit(" ", 1)[0]
    if len(closing) > _CLOSING:
        closing = closing[-_CLOSING:].split(" ", 1)[-1]
    return f"{opening} {closing}".strip()


def _sentences(text: str) -> list[str]:
    """Sentences and lines, none longer than half a passage. Indentation is kept."""
    found: list[str] = []
    for sentence in filter(str.strip, _SENTENCE_END.split(text)):
        fits = len(sentence) <= _PASSAGE // 2
        found += [sentence.rstrip()] if fits else textwrap.wrap(sentence, _PASSAGE // 2)
    return found


def _request(text: str) -> list[list[str]]:
    """The run of prose that opens a text, and the run that closes it, where they exist."""
    ends = _ends(text, _END)
    sentences = _sentences(ends)
    paragraphs = "\n".join(filter(_is_prose, filter(str.strip, ends.splitlines())))
    prose = {*filter(_is_prose, sentences), *_sentences(paragraphs)}.__contains__
    opening = list(takewhile(prose, sentences))
    closing = list(takewhile(prose, reversed(sentences[len(opening) :])))[::-1]
    if opening or closing:
        return [part for part in (opening, closing) if part]
    spoken = [line for line in sentences if prose(line) and _SPEAKING.search(line)]
    return [spoken] if spoken else [sentences[:1], sentences[-1:]]


def _ends(text: str, size: int) -> str:
    return text if len(text) <= 2 * size else f"{text[:size]}\n{text[-size:]}"


def _is_prose(line: str) -> bool:
    words = line.lower().split()
    if line[0].isspace() or len(_CODE_SYMBOLS.findall(line)) > len(words) / 6:
        return False
    if _ERROR_MESSAGE.search(line[:40]) or _LOG_NOISE.search(line[:40]):
        return False
    plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words) >= len(words) * 0.8
    return plain or sum(word in GRAMMAR for word in words) >= len(words) / 5


def _shorten(sentences: list[str], size: int) -> str:
    """As many as fit, in order: the first and last, then those densest in subject words."""
    density = {line: count_subjects(line) / (line.count(" ") + 3) for line in sentences}
    telling = [line for line in density if density[line]] or list(density)
    ends = sentences[:1] + sentences[-1:]
    kept = set()
    for line in sorted(telling, key=lambda line: (line in ends, density[line]), reverse=True):
        if len(line) <= size:
            kept.add(line)
            size -= len(line)
    return " ".join(line for line in telling if line in kept)


def _error(text: str, request: list[str]) -> str:
    """The line most like an error message. Of equals the last, which is usually the cause."""
    text = _ends(text, _SEARCHED)
    lowered = text.lower()
    present = [word for word in _ERROR_WORDS + _WEAK_ERROR_WORDS if word in lowered]
    lines, lowered_lines = text.splitlines(), lowered.splitlines()
    marked = sorted({n for word in present for n, line in enumerate(lowered_lines) if word in line})
    marked = marked[:_ERROR_LINES] + marked[_ERROR_LINES:][-_ERROR_LINES:]
    spoken = tuple(sentence for sentence in request if _is_prose(sentence))
    errors = [
        " ".join(_LOG_NOISE.sub(" ", lines[n][: 2 * _PASSAGE]).split())
        for n in reversed(marked)
        if not lines[n].startswith(spoken) or _ERROR_MESSAGE.search(lines[n][:_PASSAGE])
    ]
    strongest = max(errors, key=_error_strength, default="")
    return strongest[:_PASSAGE] if _error_strength(strongest) > 0 else ""


def _error_strength(line: str) -> int:
    lowered = line.lower()
    return (
        2 * bool(_ERROR_MESSAGE.search(line))
        + any(word in lowered for word in _ERROR_WORDS)
        + (line.count(" ") >= 4)
        - 4 * bool(_UNTELLING.search(line))
    )
