"""Splitting prose, identifiers, paths and unspaced scripts into hashed search terms."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise

import Stemmer

from shomei_engine.retrieval.words import EVERYDAY, SILENT

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark off their words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_LETTER = r"[\w\u0900-\u0963\u0966-\u0dff]"  # \w leaves out the vowel signs of Indic scripts.
_CHAIN = re.compile(rf"{_LETTER}++(?:(?:[-./\\]|::?){_LETTER}++)*+(?:\+\+|#(?!\w))?")
_SEGMENT_BREAK = re.compile(r"[/\\]")
_NAME_BREAK = re.compile(r"[.:]+")
_PART_BREAK = re.compile(r"[-_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]+")
_MARK_RUN = re.compile(r"([\W\uff9e\uff9f]{30})[\W\uff9e\uff9f]+")

_HASH_BYTES = 6
"""Leaves two bytes of a 64-bit posting free, and makes a false match a one in a billion event."""


class Form(Enum):
    WORD = auto()
    NAME = auto()
    """A whole identifier, file name or path, with its separators taken out."""
    FILLER = auto()
    """Stored, but searched for only when a query has nothing else."""


def split(text: str) -> Iterator[tuple[str, Form]]:
    """Every term of a text in order, lower-cased and not yet stemmed."""
    if text.isascii():
        yield from _spaced(text)
        return
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", _in_short_runs(text)))
    for place, run in enumerate(_UNSPACED_RUN.split(unicodedata.normalize("NFC", plain))):
        yield from _unspaced(run) if place % 2 else _spaced(run)


def hashes(words: Sequence[str]) -> list[int]:
    """The hash of each word's stem."""
    # A stemmer is not safe to share between threads, and its cache would outlive an erasure.
    stems = Stemmer.Stemmer("english", 0).stemWords(words)
    return [
        int.from_bytes(
            hashlib.blake2s(stem.encode(), digest_size=_HASH_BYTES).digest(), signed=True
        )
        for stem in stems
    ]


EVERYDAY_TERMS = frozenset(hashes(sorted(EVERYDAY)))


def count_subjects(text: str) -> int:
    """How many different words of a text say what it is about."""
    words = [word for word, form in split(text) if form is Form.WORD]
    return len(set(hashes(words)) - EVERYDAY_TERMS)


def _in_short_runs(text: str) -> str:
    """Cut runs of symbols short: normalising takes quadratic time on a run of combining marks."""
    return _MARK_RUN.sub(r"\1 ", text)


def _spaced(text: str) -> Iterator[tuple[str, Form]]:
    for chain in _CHAIN.findall(text):
        if chain.isalpha() and (chain.islower() or chain.istitle()):
            yield _word(chain)
        else:
            yield from _chain(chain)


def _word(word: str) -> tuple[str, Form]:
    word = word.casefold()
    return word, Form.FILLER if word in SILENT else Form.WORD


def _chain(chain: str) -> Iterator[tuple[str, Form]]:
    """`src/user_api.py` gives its four words, `userapi`, `userapipy` and `srcuserapipy`."""
    parts: list[str] = []
    spans: set[tuple[int, int]] = set()
    for segment in _SEGMENT_BREAK.split(chain):
        segment_start = len(parts)
        for name in _NAME_BREAK.split(segment):
            name_start = len(parts)
            parts += filter(None, _PART_BREAK.split(name))
            spans.add((name_start, len(parts)))
        spans.add((segment_start, len(parts)))
    spans.add((0, len(parts)))
    yield from map(_word, parts)
    for start, end in sorted(spans):
        if end - start > 1:
            yield "".join(parts[start:end]).casefold(), Form.NAME


def _unspaced(run: str) -> Iterator[tuple[str, Form]]:
    """Overlapping pairs stand in for words, most of which have two characters."""
    for character in run:
        yield character, Form.FILLER
    for first, second in pairwise(run):
        yield first + second, Form.WORD
