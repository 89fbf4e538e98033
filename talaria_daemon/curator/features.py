"""What the classifier sees of a sentence: its words, its shape and its surroundings, hashed."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

# Few enough to ship, and enough that the common features seldom collide.
BUCKETS = 1 << 17

Sparse = tuple[NDArray[np.int64], NDArray[np.float32]]
"""Buckets and their values. A bucket that is listed twice counts twice."""

_TOKEN = re.compile(r"`[^`]{1,200}`|-{0,2}[\w@~/$.][\w@/.=+'-]*\w|\w|[?,:;!\"(]")
_NAME = re.compile(r"[`_/@=$]|^-|\w\.\w|[a-z][A-Z]")
_CLASSES = {
    "always": "always never ever every everywhere everything anything whenever any all nothing",
    "should": "should shouldnt would could might maybe probably",
    "must": "must mustnt cant cannot",
    "we": "we our us weve ours",
    "because": "because since otherwise cause bc",
    "now": "today tomorrow tonight temporarily currently yet still",
    "fix": "add fix make write create implement update change remove rename move check try show "
    "explain look review refactor delete revert",
    "in": "in on at under into inside from to through via with by for of",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a an the this that these those it its they them their there here i im ive id me my you
        your youre is are was were be been isnt arent wasnt do does did dont doesnt didnt has have
        had will wont can not no and or but so if when then than as only just also now lets let
        please use uses used need needs want go goes get gets what why how which where who one
        before after again instead rather unless until about up out off too very ok yes thats
        ? , : ; ! " (""",
    )
).union(_CLASS_OF)


def words(text: str) -> list[str]:
    """Lower-case words and punctuation, with each identifier and number reduced to its type."""
    return [_word(token) for token in _TOKEN.findall(text.replace("’", "'"))]


def sentence_features(sentences: Sequence[list[str]], index: int) -> Sparse:
    """Features of one of a message's sentences, for deciding whether it is durable."""
    own = sentences[index]
    others = [*sentences[max(0, index - 3) : index], *sentences[index + 1 : index + 4]]
    place = [
        f"sentences {len(sentences).bit_length()}",
        f"first {index == 0} last {index == len(sentences) - 1}",
        f"length {(len(own) ** 2).bit_length()}",
    ]
    around = {f"near {gram}" for other in others for gram in _grams(other, 2)}
    shape = [f"shape {gram}" for gram in _grams(_shape(own), 4)]
    return _hashed((_grams(own, 3), 1.0), (shape, 0.8), (place, 0.3), (around, 0.4))


def clause_features(clause: list[str], side: str, durable: list[str]) -> Sparse:
    """Features for deciding whether a clause on some `side` of a `durable` one belongs with it."""
    shape = _shape(clause)
    place = [
        side,
        f"{side} length {len(clause).bit_length()}",
        f"{side} opens {clause[:1]}",
        f"{side} opens {shape[:2]}",
        f"{side} closes {clause[-1:]}",
        f"{side} beside {durable[:1]}",
        f"{side} beside length {len(durable).bit_length()}",
        *(f"{side} beside {word}" for word in durable if word in ("it", "that", "they", "them")),
    ]
    shapes = [f"shape {gram}" for gram in _grams(shape, 3)]
    return _hashed((_grams(clause, 2), 1.0), (shapes, 0.7), (place, 1.0))


def _word(token: str) -> str:
    if token[0].isdigit():
        return "<number>"
    return "<name>" if _NAME.search(token) else token.lower().replace("'", "")


def _shape(tokens: list[str]) -> list[str]:
    """The grammar without the topic: runs of content words become one mark."""
    marks = [
        _CLASS_OF.get(word, word) if word in FUNCTION_WORDS else _ending(word) for word in tokens
    ]
    return [mark for last, mark in pairwise(["", *marks]) if mark != last]


def _ending(word: str) -> str:
    return next((f"_{end}" for end in ("ed", "ing") if word.endswith(end)), "_")


def _grams(tokens: list[str], longest: int) -> list[str]:
    padded = ["^", *tokens, "$"]
    return [
        " ".join(padded[start : start + size])
        for size in range(1, longest + 1)
        for start in range(len(padded) - size + 1)
    ]


def _hashed(*groups: tuple[Iterable[str], float]) -> Sparse:
    """Each group of names is scaled to the length given with it."""
    buckets: list[int] = []
    values: list[float] = []
    for names, length in groups:
        found = sorted({crc32(name.encode(errors="replace")) % BUCKETS for name in names})
        buckets += found
        values += [length / len(found) ** 0.5 for _ in found]
    return np.array(buckets, np.int64), np.array(values, np.float32)
