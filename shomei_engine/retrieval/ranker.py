"""Weighing signals into an order and a floor, with weights fitted by training/recall."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from shomei_engine.retrieval.postings import Ints
from shomei_engine.retrieval.query import Probe
from shomei_engine.retrieval.signals import Candidates, Numbers, Signals

Details = Callable[[Sequence[int]], Sequence[bytes]]
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# From this cosine up two texts say much the same, whether or not they sound like project work.
_PARAPHRASE = 0.6
# Log odds added for holding every word asked for. Such queries are too few in the fitting data.
_EXACT_LEAD = 3.0
# Once something is relevant, the floor eases for rivals within these log odds of the leader,
# which the order cannot tell from it, and rises for those further behind.
_CLOSE_BEHIND = 2.0
_MOST_ADDED = 2.0
# It never rises for a rival this like the leader, which may be the newer value of the same fact.
_SAME_FACT = 0.4


class Stage(msgspec.Struct, frozen=True):
    """Two linear models over the same signals."""

    order: dict[str, float]
    """Gives log odds, so that documents scored at different stages can be compared."""
    floor: dict[str, float]
    """A document is relevant when this is positive."""


class Weights(msgspec.Struct, frozen=True):
    """A document is scored by the last stage that it has the signals for."""

    keywords: Stage
    vectors: Stage
    words: Stage


WEIGHTS = msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Weights)


def weigh(signals: Signals, weights: dict[str, float]) -> Numbers:
    names = [name for name in weights if name in signals]
    total: Numbers = np.array([weights[n] for n in names]) @ np.array([signals[n] for n in names])
    return total


def rerankable(
    candidates: Candidates, probe: Probe, order: Numbers, details: Details, depth: int
) -> tuple[Ints, Signals]:
    """The best candidates that have a detail, and their signals with the word signals added."""
    top = np.lexsort((candidates.keys, order))[::-1]
    top = top[candidates.embedded[top]][:depth]
    fetched = details(candidates.keys[top].tolist()) if len(top) else []
    top = top[np.array(list(map(bool, fetched)), np.bool_)]
    if probe.meaning is None or not len(top):
        return top, {}
    signals = {name: values[top] for name, values in candidates.signals.items()}
    return top, signals | candidates.word_signals(probe.meaning, list(filter(None, fetched)))


def rank(
    candidates: Candidates, probe: Probe, details: Details, depth: int, weights: Weights = WEIGHTS
) -> tuple[Numbers, NDArray[np.bool_]]:
    """Each candidate's log odds, and whether it clears the floor."""
    signals, embedded = candidates.signals, candidates.embedded
    order, floor = _score(signals, weights.vectors)
    if not embedded.all():
        by_keywords = _score(signals, weights.keywords)
        order, floor = np.where(embedded, (order, floor), by_keywords)
        floor[~embedded & (signals["bm25"] + signals["topic"] == 0)] = -np.inf
    top, closer = rerankable(candidates, probe, order, details, depth)
    if len(top):
        order[top], floor[top] = _score(closer, weights.words)
    order += _EXACT_LEAD * (candidates.exact & probe.has_subject)
    if floor.max() > 0:
        ease = np.maximum(1 - (order.max() - order) / _CLOSE_BEHIND, -_MOST_ADDED)
        alike = candidates.vectors @ candidates.vectors[order.argmax()] >= _SAME_FACT
        floor += np.where(alike, np.maximum(ease, 0), ease)
    certain = candidates.exact | np.where(
        embedded, signals["cosine"] >= _PARAPHRASE, candidates.echoes
    )
    # Rounded, or the arithmetic's last bits would decide between equal documents.
    return order.round(3), ((floor > 0) | certain) & probe.has_subject


def _score(signals: Signals, stage: Stage) -> tuple[Numbers, Numbers]:
    return weigh(signals, stage.order), weigh(signals, stage.floor)
