"""The fitted heads that score a sentence. `training/capture/fit.py` writes their weights."""

from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from shomei_engine.retrieval.model import Floats
from talaria_daemon.curator.features import Sparse

WEIGHTS = Path(__file__).with_name("weights.npz")


class Classifier(Struct, frozen=True):
    """Every score is in log-odds.

    `words` and `extent` are linear in hashed features. The `sentence` and `passage` networks have
    one hidden layer over each word piece, pooled by maximum and by mean. Intercepts come last.
    """

    words: Floats
    extent: Floats
    sentence_hidden: Floats
    sentence_output: Floats
    passage_hidden: Floats
    passage_output: Floats
    thresholds: Floats
    """The scores to pass by words, by reading and in context; and by words with no model."""

    def by_words(self, features: Sparse) -> float:
        """How durable a sentence is, judged without the embedding model."""
        return _linear(self.words, features)

    def by_reading(self, by_words: float, sentence: Floats) -> float:
        """The network's score for a sentence, mixed with its score by words."""
        # The linear head is the less accurate and the more sure of itself, so it counts for half.
        return _network(self.sentence_hidden, self.sentence_output, sentence) + by_words / 2

    def in_context(self, by_reading: float, passage: Floats) -> float:
        """That score, mixed with the one for the sentence's passage."""
        return (by_reading + _network(self.passage_hidden, self.passage_output, passage)) / 2

    def belongs(self, features: Sparse) -> float:
        """Whether a clause is part of the durable statement that it is in or beside."""
        return _linear(self.extent, features)


@cache
def shipped_classifier() -> Classifier:
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        return Classifier(**{name: arrays[name].astype(np.float32) for name in arrays.files})


def _linear(weights: Floats, features: Sparse) -> float:
    buckets, values = features
    return float(weights[buckets] @ values + weights[-1])


def _network(hidden: Floats, output: Floats, pieces: Floats) -> float:
    active = np.maximum(pieces @ hidden[:-1] + hidden[-1], 0)
    mean = active.sum(axis=0) / max(len(active), 1)
    return float(np.concatenate([active.max(axis=0, initial=0), mean]) @ output[:-1] + output[-1])
