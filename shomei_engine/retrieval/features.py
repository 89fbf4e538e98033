"""The bytes that are stored for a text so that it can be found again.

A summary is a header, the text's postings, and its int8 vector if it has one. A detail is one
vector for each content word, at two bits a dimension.
"""

import re
import struct
import textwrap
from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from shomei_engine.retrieval import postings, terms
from shomei_engine.retrieval.dates import TELLS_WHEN
from shomei_engine.retrieval.model import Embedder, Floats, Reading, unit
from shomei_engine.retrieval.native import numkong
from shomei_engine.retrieval.topics import topics_of
from shomei_engine.retrieval.words import SILENT

FORMAT = 2
"""Raised whenever stored bytes change their meaning."""

HEADER = struct.Struct("<IHH")
"""The count of postings, the count of content words, and the trait bits below."""
ASKS, TELLS_TIME = 1, 2

# About one model window of prose. Past a few windows the mean vector says little and costs
# much, so the rest of a long text is found by its keywords alone.
_PASSAGE_CHARACTERS = 520
_PASSAGES = 4
# A title, or a label such as a speaker's name.
_HEADING = re.compile(r"([^\n]{1,120})\n|([^\n:]{1,40}): ")

# A unit vector's components have deviation 1/sqrt(dimensions), and int8 covers this many.
_DEVIATIONS = 6.5
# The four-level quantiser with the least error on a normal variable (Max, 1960).
_THRESHOLDS = np.array([-0.9816, 0.0, 0.9816], np.float32)
_LEVELS = np.array([-1.510, -0.4528, 0.4528, 1.510], np.float32)
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_BYTE_LEVELS = _LEVELS[np.arange(256)[:, None] >> _SHIFTS & 3]

Int8s = NDArray[np.int8]


class Features(msgspec.Struct, frozen=True):
    summary: bytes
    """Small, and loaded into the index."""
    detail: bytes
    """Fetched only to rerank the best candidates. Empty without a model."""


def encode(texts: Sequence[str], embedder: Embedder | None) -> list[Features]:
    """Features for texts of the form `title\\ncontent`, or content alone."""
    return [_encode(text, embedder) for text in texts]


def terms_only(summary: bytes) -> bytes:
    """A summary without its vector, for use until a changed model has read the text again."""
    return summary[: vector_offset(summary)]


def vector_offset(summary: bytes) -> int:
    count: int = HEADER.unpack_from(summary)[0]
    return HEADER.size + count * postings.POSTING.itemsize


def quantise(vector: Floats) -> Int8s:
    """One scale for all vectors, so that inner products order them as cosines do."""
    scaled = np.rint(vector * (127 * len(vector) ** 0.5 / _DEVIATIONS))
    quantised: Int8s = scaled.clip(-127, 127).astype(np.int8)
    return quantised


def scan(vectors: Int8s, vector: Int8s) -> Floats:
    """The cosine of each quantised vector with one other, to within about a hundredth."""
    # usearch's own search takes five times as long as this, its bare kernel, and has no filter.
    products: Floats = np.asarray(numkong.cdist(vector[None], vectors, "dot"), np.float32)[0]
    products *= (_DEVIATIONS / 127) ** 2 / len(vector)
    return products


def content_words(reading: Reading) -> tuple[list[str], Floats]:
    """The words of a reading that carry meaning, each with the sum of its pieces' vectors."""
    words: list[str] = []
    owners = []
    for piece in reading.pieces:
        if piece.startswith("##") and words:
            words[-1] += piece[2:]
        else:
            words.append(piece.lstrip("▁"))
        owners.append(len(words) - 1)
    kept = [place for place, word in enumerate(words) if word.isalnum() and word not in SILENT]
    membership = np.equal.outer(kept, owners).astype(np.float32)
    return [words[place] for place in kept], membership @ reading.piece_vectors


def word_similarities(details: Sequence[bytes], words: Floats) -> Floats:
    """For each detail (none empty) and each unit vector, the cosine of the closest stored word."""
    dimensions = words.shape[1]
    packed = np.frombuffer(b"".join(details), np.uint8)
    stored = _BYTE_LEVELS.take(packed, axis=0).reshape(-1, dimensions)
    starts = np.cumsum([0, *map(len, details[:-1])]) * len(_SHIFTS) // dimensions
    # Quantising keeps this share of a vector's product with the original.
    scale = np.float32(0.8825 * dimensions**0.5)
    closest: Floats = np.maximum.reduceat(stored @ words.T, starts)
    closest /= scale
    return closest


def _encode(text: str, embedder: Embedder | None) -> Features:
    found = list(terms.split(text))
    hashed = terms.hashes([word for word, _ in found])
    counts = Counter(hashed + topics_of(hashed))
    heading = _HEADING.match(text)
    in_heading = terms.hashes([word for word, _ in terms.split(heading[0])]) if heading else []
    length = sum(form is terms.Form.WORD for _, form in found)
    traits = ASKS * text.rstrip().endswith("?") | TELLS_TIME * bool(TELLS_WHEN.search(text))
    summary = HEADER.pack(len(counts), min(length, 0xFFFF), traits)
    summary += postings.pack(counts, {*in_heading, *topics_of(in_heading)})
    if embedder is None:
        return Features(summary, b"")
    readings = [embedder.read(passage) for passage in _passages(text)]
    vector = unit(np.sum([r.vector * (len(r.pieces) + 1) for r in readings], 0, np.float32))
    return Features(summary + quantise(vector).tobytes(), _pack_words(readings))


def _passages(text: str) -> list[str]:
    if len(text) <= _PASSAGE_CHARACTERS:
        return [text]
    start = " ".join(text.split())[: _PASSAGE_CHARACTERS * _PASSAGES]
    return textwrap.wrap(start, _PASSAGE_CHARACTERS)[:_PASSAGES] or [""]


def _pack_words(readings: Sequence[Reading]) -> bytes:
    merged: dict[str, Floats] = {}
    for reading in readings:
        for word, vector in zip(*content_words(reading), strict=True):
            merged[word] = merged.get(word, 0) + vector
    vectors = unit(np.array(list(merged.values()) or [readings[0].vector]))
    codes = np.searchsorted(_THRESHOLDS, vectors * vectors.shape[1] ** 0.5)
    return bytes((codes.reshape(-1, len(_SHIFTS)) << _SHIFTS).sum(axis=1).astype(np.uint8))
