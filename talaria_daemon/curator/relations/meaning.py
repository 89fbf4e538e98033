"""Describes, as named numbers, how two statements differ in meaning.

Each term is first given a share in three roles. In "the API listens on port 80" the topic is "API
port", the value is "80", and "listens" is phrasing. A replacement keeps the topic and changes the
value; a restatement changes only the phrasing.
"""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from shomei_engine.retrieval.model import Embedder, Floats, Reading, unit
from talaria_daemon.curator.relations.features import Features, is_value, within
from talaria_daemon.curator.relations.text import Statement, Term, read_statement

ROLES = ("topic", "value", "phrasing")


class Meanings:
    """The model's readings, kept for one comparison so that no text outlives it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._readings: dict[str, Reading] = {}

    def read(self, text: str) -> Reading:
        if text not in self._readings:
            self._readings[text] = self._embedder.read(text)
        return self._readings[text]

    def cosine(self, first: str, second: str) -> float:
        return float(self.read(first).vector @ self.read(second).vector) if first and second else 0


class Side(msgspec.Struct, frozen=True):
    """One statement as the model reads it. Each array has a row for each term."""

    text: str
    statement: Statement
    alone: Floats
    in_context: Floats
    jobs: Floats
    """The job that a known tool does, such as "python lint"; for other terms, the term again."""
    traits: Floats
    """What the roles are told from."""


def read_side(text: str, meanings: Meanings) -> Side:
    statement = read_statement(text)
    terms = statement.terms
    reading = meanings.read(text)
    words = [meanings.read(term.text.lower()) for term in terms]
    alone = np.array([word.vector for word in words])
    in_context = _in_context(terms, reading)
    marks = [
        [
            is_value(term),
            term.kind == "name",
            term.kind == "number",
            term.kind == "code",
            within(term, "scopes"),
            term.in_subject,
            term.in_qualifier,
            term.rejected,
            at == 0,
            at == len(terms) - 1,
            at / len(terms),
            1 / len(terms),
            len(word.pieces) > len(term.text.split()),
            not is_value(term) and any(map(is_value, terms)),
            term.kind == "word" and any(other.kind == "name" for other in terms),
            term.text.endswith(("ed", "es")),
            np.linalg.norm(in_context[at]) / 4,
            2 * word.vector @ reading.vector,
        ]
        for at, (term, word) in enumerate(zip(terms, words, strict=True))
    ]
    in_context = unit(in_context)
    traits = np.hstack([np.array(marks, np.float32), in_context - 0.5 * reading.vector + alone])
    jobs = np.array([meanings.read(_job(term)).vector for term in terms])
    return Side(text, statement, alone, in_context, jobs, traits)


def meaning_features(
    sides: tuple[Side, Side], roles: tuple[Floats, Floats], meanings: Meanings
) -> Features:
    """How close the wholes, the topics and the values are, and what each side has of its own."""
    old, new = sides
    same = np.array([[a.key == b.key for b in new.statement.terms] for a in old.statement.terms])
    alone = np.where(same, 1, old.alone @ new.alone.T)
    implied = np.maximum(old.alone @ new.jobs.T, old.jobs @ new.alone.T)
    in_context = old.in_context @ new.in_context.T
    gone, added = old.statement.beyond(new.statement), new.statement.beyond(old.statement)
    frames = [
        _join(t for t, role in zip(side.statement.terms, shares, strict=True) if role[1] < 0.5)
        for side, shares in zip(sides, roles, strict=True)
    ]
    own = np.outer(~same.any(axis=1), ~same.any(axis=0))
    features: dict[str, float | np.float32] = {
        "cosine": meanings.cosine(old.text, new.text),
        "frame_cosine": meanings.cosine(*frames),
        "own_cosine": meanings.cosine(_join(gone), _join(added)),
    }
    for at, role in enumerate(ROLES):
        before, after = roles[0][:, at], roles[1][:, at]
        both = np.sqrt(np.outer(before, after))
        features |= {
            f"{role}_cosine": _cosine(before @ old.alone, after @ new.alone),
            f"{role}_context_cosine": _cosine(before @ old.in_context, after @ new.in_context),
            f"{role}_kept": (both * same).max(),
            f"{role}_swapped": (both * own).max(),
            f"{role}_swapped_alike": (both * own * alone).max(),
            f"{role}_swapped_in_place": (both * own * in_context).max(),
        }
    for name, shares, axis in (("old", roles[0], 1), ("new", roles[1], 0)):
        lacks = ~same.any(axis=axis)
        distance = 1 - (np.maximum(alone, implied).max(axis=axis) + in_context.max(axis=axis)) / 2
        for role, share in zip(ROLES, shares.T, strict=True):
            features |= {
                f"{name}_{role}_own": (share * lacks).max(),
                f"{name}_{role}_own_share": share @ lacks / share.sum(),
                f"{name}_{role}_farthest": (share * distance).max(),
                f"{name}_{role}_distance": share @ distance / share.sum(),
            }
    return {name: float(value) for name, value in features.items()}


def _in_context(terms: Sequence[Term], reading: Reading) -> Floats:
    """Each term's mean piece vector. Pieces have no offsets, so they are found by their letters."""
    pieces = [_letters(piece) for piece in reading.pieces]
    letters = "".join(pieces)
    owners = [at for at, piece in enumerate(pieces) for _ in piece]
    rows = []
    end = 0
    for term in terms:
        word = _letters(term.text)
        start = letters.find(word, end)
        if word and start >= 0:
            end = start + len(word)
            rows.append(reading.piece_vectors[owners[start] : owners[end - 1] + 1].mean(axis=0))
        else:
            rows.append(reading.vector)
    return np.array(rows)


def _cosine(first: Floats, second: Floats) -> float:
    return float(unit(first) @ unit(second))


def _job(term: Term) -> str:
    jobs = sorted(group.partition(".")[2] for group in term.groups if group.startswith("rivals"))
    return " ".join(jobs).replace("_", " ") or term.text.lower()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _join(terms: Iterable[Term]) -> str:
    return " ".join(term.text for term in terms)
