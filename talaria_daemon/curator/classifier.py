"""The fitted heads that score a sentence. `training/capture/fit.py` writes their weights."""

from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from shomei_engine.retrieval.model import Floats, Reading
from talaria_daemon.curator.features import Sparse

WEIGHTS = Path(__file__).with_name("weights.npz")


class Classifier(Struct, frozen=True):
    """Every score is in log-odds. The last weight of each head is its intercept."""

    words: Floats
    mixed_words: Floats
    mixed_meaning: Floats
    extent: Floats
    thresholds: Floats
    """The scores needed to be worth embedding, to be kept, and to be kept on words alone."""

    def by_words(self, features: Sparse) -> float:
        """How durable a sentence is, judged without the embedding model."""
        return _linear(self.words, features)

    def by_meaning(self, features: Sparse, reading: Reading) -> float:
        """How durable a sentence is, judged with the embedding model."""
        return _linear(self.mixed_words, features) + float(self.mixed_meaning @ reading.vector)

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
