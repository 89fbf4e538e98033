"""What the classifier sees of a sentence: its words, its shape and its surroundings, hashed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise, repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

# Few enough to ship, and enough that the common features seldom collide.
BUCKETS = 1 << 18

# Seeds, so that the same words in another role fall in another bucket.
_WORDS, _SHAPE, _PLACE, _NEAR = range(4)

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


def without_names(text: str) -> str:
    """Each identifier, path and address reduced to one mark."""
    return _TOKEN.sub(lambda token: "`x`" if _NAME.search(token[0]) else token[0], text)


def sentence_features(sentences: Sequence[list[str]]) -> list[Sparse]:
    """Features of each of a message's sentences, for deciding whether it is durable."""
    near = [_hashes(_grams(own, 2), _NEAR) for own in sentences] if len(sentences) > 1 else []
    features = []
    for index, own in enumerate(sentences):
        place = [
            f"sentences {len(sentences).bit_length()}",
            f"first {index == 0} last {index == len(sentences) - 1}",
            f"length {(len(own) ** 2).bit_length()}",
        ]
        others = [*near[max(0, index - 3) : index], *near[index + 1 : index + 4]]
        features.append(
            _scaled(
                (_hashes(_grams(own, 3), _WORDS), 1.0),
                (_hashes(_grams(_shape(own), 4), _SHAPE), 0.8),
                (_hashes(place, _PLACE), 0.3),
                (set().union(*others), 0.4),
            )
        )
    return features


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
    return _scaled(
        (_hashes(_grams(clause, 2), _WORDS), 1.0),
        (_hashes(_grams(shape, 3), _SHAPE), 0.7),
        (_hashes(place, _PLACE), 1.0),
    )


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
    return "_ed" if word.endswith("ed") else "_ing" if word.endswith("ing") else "_"


def _grams(tokens: list[str], longest: int) -> Iterator[str]:
    padded = ["^", *tokens, "$"]
    shifted = [padded[start:] for start in range(longest)]
    runs = (zip(*shifted[:size], strict=False) for size in range(1, longest + 1))
    return map(" ".join, chain.from_iterable(runs))


def _hashes(names: Iterable[str], group: int) -> set[int]:
    # A lone surrogate can come only from between backticks, and such a token is a <name>.
    return set(map(crc32, map(str.encode, names), repeat(group), strict=False))


def _scaled(*groups: tuple[set[int], float]) -> Sparse:
    """Each group of hashes is scaled to the length given with it."""
    sizes = [len(hashes) for hashes, _ in groups]
    values = np.array([length / (len(hashes) or 1) ** 0.5 for hashes, length in groups], np.float32)
    hashes = np.fromiter(chain.from_iterable(hashes for hashes, _ in groups), np.int64, sum(sizes))
    return hashes % BUCKETS, values.repeat(sizes)
