"""Decides whether a new memory restates an old one, replaces it, or stands beside it.

A small network weighs the evidence. Rules then veto any verdict that could lose a fact: the
network may only drop or retire a memory where the wording shows that nothing else goes with it.
"""

from collections.abc import Sequence
from enum import Enum
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from shomei_engine.retrieval.model import Embedder
from talaria_daemon.curator.relations_features import (
    Features,
    Meanings,
    contested,
    flipped,
    is_value,
    meaning_features,
    reordered,
    wording_features,
)
from talaria_daemon.curator.relations_text import Statement, read_statement

WEIGHTS = Path(__file__).with_name("relations_weights.json")
MAX_TERMS = 40
UNRELATED_COSINE = 0.2
SAME_CHANCE = 0.9
INDEPENDENT_RISK = 0.03
UNSURE_CHANCE = 0.35


class Relation(Enum):
    SAME = "same"
    REPLACES = "replaces"
    UNSURE = "unsure"
    INDEPENDENT = "independent"


class Network(msgspec.Struct, frozen=True):
    """One hidden layer over the named features. Its outputs are in the order of `Chances`."""

    features: list[str]
    hidden: list[list[float]]
    hidden_bias: list[float]
    output: list[list[float]]
    output_bias: list[float]


class Chances(msgspec.Struct, frozen=True):
    restates: float
    replaces: float
    independent: float


def relate(new: str, olds: Sequence[str], embedder: Embedder | None) -> list[Relation]:
    """How `new` stands to each of `olds`. Without an embedder, only plain cases are decided."""
    meanings = Meanings(embedder) if embedder else None
    statement = read_statement(new)
    return [_relate(old, new, statement, meanings) for old in olds]


def weigh(network: Network, features: Features) -> Chances:
    given = np.array([features[name] for name in network.features])
    hidden = np.maximum(given @ np.array(network.hidden) + network.hidden_bias, 0)
    scores = hidden @ np.array(network.output) + network.output_bias
    odds = np.exp(scores - scores.max())
    return Chances(*(odds / odds.sum()).tolist())


def decide(old: Statement, new: Statement, chances: Chances) -> Relation:
    if chances.restates >= SAME_CHANCE and _adds_nothing(old, new):
        return Relation.SAME
    if chances.independent <= INDEPENDENT_RISK and _answers_all(old, new):
        return Relation.REPLACES
    return Relation.UNSURE if 1 - chances.independent >= UNSURE_CHANCE else Relation.INDEPENDENT


def _relate(old_text: str, new_text: str, new: Statement, meanings: Meanings | None) -> Relation:
    if old_text.split() == new_text.split():
        return Relation.SAME
    old = read_statement(old_text)
    if not old.terms or not new.terms:
        return Relation.INDEPENDENT
    if meanings is None or max(len(old.terms), len(new.terms)) > MAX_TERMS:
        overlap = len(old.keys & new.keys) / len(old.keys | new.keys)
        return Relation.UNSURE if overlap >= 0.5 else Relation.INDEPENDENT
    features = wording_features(old, new) | meaning_features(old_text, new_text, old, new, meanings)
    return decide(old, new, weigh(_network(), features))


def _adds_nothing(old: Statement, new: Statement) -> bool:
    return not (
        any(is_value(t) and not t.rejected for t in new.beyond(old))
        or flipped(old, new)
        or reordered(old, new)
    )


def _answers_all(old: Statement, new: Statement) -> bool:
    return not contested(old, new, "scopes") and "additions" not in new.cues


@cache
def _network() -> Network:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=Network)
