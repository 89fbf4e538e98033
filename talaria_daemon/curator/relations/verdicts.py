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
from numpy.typing import ArrayLike

from shomei_engine.retrieval.model import Embedder, Floats
from talaria_daemon.curator.relations.features import (
    Features,
    contested,
    is_value,
    wording_features,
)
from talaria_daemon.curator.relations.guards import (
    adds_nothing,
    answers_all,
    conflicts,
    says_the_same,
)
from talaria_daemon.curator.relations.meaning import Meanings, meaning_features, read_side
from talaria_daemon.curator.relations.text import Statement, read_statement

WEIGHTS = Path(__file__).with_name("weights.json")

# A longer text holds several facts, and the model reads only its start, so it is never dropped or
# retired on the model's word. This also bounds the work, which is one model run for each term.
_MAX_TERMS = 32
_MAX_CHARACTERS = 500
# Long texts, or any without a model, are flagged when they share this much of their terms.
_CLOSE_WORDING = 0.6
# Under this cosine two texts have nothing to do with each other, unless they name rival tools.
_UNRELATED = 0.2
# So it is under this one, if they also share no term and nothing in their wording conflicts.
_UNRELATED_IN_WORDS = 0.45
# The thresholds on the network's chances were chosen on cross-validated training pairs. Those for
# dropping and retiring are strict, because a wrong verdict there loses a fact.
_SAME_CHANCE = 0.72
_STALE_RISK = 0.06
# A repeated number, path or tool is itself evidence that the value has not changed.
_STALE_RISK_IF_ANCHORED = 0.15
_INDEPENDENT_RISK = 0.045
# This one only trades stale facts for review: it lets under a tenth of replacements pass unflagged.
_INDEPENDENT_CHANCE = 0.82
# A word this surely part of the topic, and this far from all of the other text, is a new subject.
_OTHER_TOPIC = 0.57


class Relation(Enum):
    SAME = "same"
    """The new statement says nothing new."""
    REPLACES = "replaces"
    """The new statement overrules the old one, or says all of it and more."""
    UNSURE = "unsure"
    """They may conflict."""
    INDEPENDENT = "independent"
    """Both hold."""


class Layer(msgspec.Struct, frozen=True):
    weights: list[list[float]]
    bias: list[float]

    def apply(self, given: ArrayLike) -> Floats:
        scores = np.asarray(given) @ np.array(self.weights) + self.bias
        return np.asarray(scores, np.float32)


class Weights(msgspec.Struct, frozen=True):
    """Written by `training/relations/fit.py`."""

    roles: Layer
    features: list[str]
    hidden: Layer
    output: Layer
    """The scores of "restates", "replaces" and "independent"."""


def relate(new: str, olds: Sequence[str], embedder: Embedder | None) -> list[Relation]:
    """How `new` stands to each of `olds`. Without an embedder, only plain cases are decided."""
    meanings = Meanings(embedder) if embedder else None
    return [judge(old, new, meanings, _shipped_weights()) for old in olds]


def judge(old_text: str, new_text: str, meanings: Meanings | None, weights: Weights) -> Relation:
    """The verdict on one pair."""
    old, new = read_statement(old_text), read_statement(new_text)
    # Terms keep the case of paths and identifiers, where it matters.
    if _plain(old_text) == _plain(new_text) and old.keys == new.keys:
        return Relation.SAME
    if not old.terms or not new.terms:
        return Relation.INDEPENDENT
    if meanings is None or _is_long(old_text, old) or _is_long(new_text, new):
        return _by_wording(old, new)
    if says_the_same(old, new):
        return Relation.SAME
    if _is_unrelated(old, new, meanings.cosine(old_text, new_text)):
        return Relation.INDEPENDENT
    features = describe(old_text, new_text, meanings, weights.roles)
    hidden = weights.hidden.apply([features[name] for name in weights.features])
    restates, replaces, independent = _chances(weights.output.apply(np.maximum(hidden, 0)))
    old_topic, new_topic = features["old_topic_farthest"], features["new_topic_farthest"]
    stale_risk = _STALE_RISK_IF_ANCHORED if features["anchored"] else _STALE_RISK
    restated = restates >= _SAME_CHANCE and replaces <= stale_risk
    if restated and new_topic < _OTHER_TOPIC and adds_nothing(old, new):
        return Relation.SAME
    # What may be a restatement or a replacement, but is surely one of them, replaces: the newer
    # wording is right either way.
    supported = restates >= replaces or conflicts(old, new)
    certain = independent <= _INDEPENDENT_RISK and min(old_topic, new_topic) < _OTHER_TOPIC
    if certain and supported and answers_all(old, new):
        return Relation.REPLACES
    return Relation.INDEPENDENT if independent >= _INDEPENDENT_CHANCE else Relation.UNSURE


def describe(old_text: str, new_text: str, meanings: Meanings, roles: Layer) -> Features:
    """Everything that the network is told about one pair."""
    old, new = (read_side(text, meanings) for text in (old_text, new_text))
    shares = _chances(roles.apply(old.traits)), _chances(roles.apply(new.traits))
    wording = wording_features(old.statement, new.statement)
    return wording | meaning_features((old, new), shares, meanings)


def _is_unrelated(old: Statement, new: Statement, cosine: float) -> bool:
    if old.keys & new.keys or conflicts(old, new):
        return cosine < _UNRELATED and not contested(old, new, "rivals")
    return cosine < _UNRELATED_IN_WORDS


def _by_wording(old: Statement, new: Statement) -> Relation:
    if contested(old, new, "scopes"):
        return Relation.INDEPENDENT
    shared = old.keys & new.keys
    topics = [{term.key for term in side.terms if not is_value(term)} for side in (old, new)]
    same_topic = len(topics[0] & topics[1]) >= _CLOSE_WORDING * min(map(len, topics))
    clash = same_topic and (shared or contested(old, new, "rivals")) and conflicts(old, new)
    close = len(shared) >= _CLOSE_WORDING * len(old.keys | new.keys)
    return Relation.UNSURE if clash or close else Relation.INDEPENDENT


def _plain(text: str) -> list[str]:
    return text.casefold().strip().rstrip(".!").split()


def _is_long(text: str, statement: Statement) -> bool:
    return len(text) > _MAX_CHARACTERS or len(statement.terms) > _MAX_TERMS


def _chances(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    chances: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return chances


@cache
def _shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=Weights)
