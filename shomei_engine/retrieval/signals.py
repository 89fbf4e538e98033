"""The evidence that a document answers a probe, as named numbers for the ranker to weigh.

No signal is a z-score: each means the same beside one document as beside ten thousand.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shomei_engine.retrieval import conversation
from shomei_engine.retrieval.features import Int8s, quantise, word_similarities
from shomei_engine.retrieval.model import Floats, unit
from shomei_engine.retrieval.postings import Ints
from shomei_engine.retrieval.query import Meaning, Probe
from shomei_engine.retrieval.table import View, best, cosines

Numbers = NDArray[np.floating]
Signals = dict[str, Numbers]

# BM25's saturation and length constants, at the values usual for short passages.
_K1, _B = 0.9, 0.4
# Rarity is reckoned as if this many other documents existed, or one document would have none.
_UNSEEN_DOCUMENTS = 40
# The crowd is the documents ranked just behind the few that may all be right.
_CROWD = slice(3, 12)
# What an unrelated document scores, and the most that a crowd on the same subject may count.
_CROWD_COSINE = (0.12, 0.45)
# A memory's lookalikes are sought among this many rivals, past itself and an earlier wording.
_RIVALS = 32
_LOOKALIKES = slice(2, 6)
_USUAL_LIKENESS = 0.3
# The lengths, in content words, that the weights were fitted on. They say nothing beyond them.
_LENGTHS = (4, 50)
# A term is rare when fewer than about the square root of all documents hold it.
_RARE = 0.5
# Four terms are a phrase, also in a script that is indexed by pairs of characters.
_ECHO_TERMS = 4
# Sounding like project work must not be enough by itself to have a memory served.
_SUREST_INTENT = 0.7
# Below this many documents a chance match grows unlikely, so a weaker one means more.
_FEW = 30
# How far the scan leans from the prompt towards the memory that its precedents expect.
_LEAN = 2.0
_OFF_TOPIC = -0.3
# A word's usual match is its mean over these ranks, and this much when there are few documents.
_ALSO_MATCHED = slice(2, 8)
_USUAL_MATCH = 0.3


class Candidates:
    """The documents worth scoring for one probe, and their signals."""

    def __init__(self, view: View, probe: Probe, count: int) -> None:
        self._probe = probe
        found = view.find(probe.terms)
        holders = np.bincount(found.term, minlength=len(probe.terms))
        self._rarity = _rarity(holders, view.size)
        worth = self._rarity * probe.weights
        counts = found.counts()
        stretch = _K1 * (1 - _B) + view.lengths[found.row] * (_K1 * _B / view.mean_length)
        parts = worth[found.term] * counts * (_K1 + 1) / (counts + stretch)
        bm25: Numbers = np.bincount(found.row, parts, view.size).astype(np.float64, copy=False)

        about = view.find(probe.topics)
        topic_rarity = _rarity(np.bincount(about.term, minlength=len(probe.topics)), view.size)
        stress = (about.counts() + about.in_heading()) / 4
        topic = np.bincount(about.row, topic_rarity[about.term] * np.sqrt(stress), view.size)

        seeds = [best(bm25 + topic / 2, count)]
        if probe.meaning:
            seeds.append(view.closest(_sought(probe.meaning, view), count))
        self.places: Ints = conversation.widen(view, probe, np.concatenate(seeds), bm25)
        self.keys: Ints = view.keys[self.places]
        self.embedded = view.embedded[self.places] & probe.understood

        column = np.full(view.size, -1, np.int32)
        column[self.places] = np.arange(len(self.places))
        found = found.where(column[found.row] >= 0)
        held, headed = np.zeros((2, len(probe.terms), len(self.places)))
        held[found.term, column[found.row]] = 1
        headed[found.term, column[found.row]] = found.in_heading()
        self.exact = held.all(axis=0) & (worth.max(initial=0) >= _RARE)
        """Holds every term of the probe, one of them rare."""
        self.echoes = held.sum(axis=0) >= max(_ECHO_TERMS, len(probe.terms) / 2)
        """Holds half of the probe's terms, and several, however many others do too."""

        cosine = distinct = expected = np.zeros(len(self.places), np.float32)
        self.vectors = vectors = view.vectors(self.places)
        if probe.meaning and view.embedded[self.places].any():
            cosine = cosines(vectors, probe.meaning.vector)
            alone = self.places < view.first_dated
            expected = vectors @ probe.meaning.expected * alone
            if probe.meaning.intent > _OFF_TOPIC:
                distinct = _distinct(vectors, cosine, alone)
        whole = worth.sum() + 0.5
        bm25 = bm25[self.places]
        shares = worth[:, None] * held
        ones = np.ones(len(self.places))
        self.signals: Signals = {
            "bias": ones,
            "bm25": np.log1p(bm25),
            "bm25_lead": bm25 / (bm25.max(initial=0) + 0.5),
            "coverage": shares.sum(axis=0) / whole,
            "topic": np.log1p(topic[self.places]),
            "name": (shares * probe.names[:, None]).max(axis=0, initial=0),
            "heading": worth @ headed / whole,
            "length": np.log1p(view.lengths[self.places].clip(*_LENGTHS) * ones),
            "query_length": ones * np.log1p(probe.weights.sum()),
            "bm25_crowd": ones * _crowd(np.log1p(bm25), 0.0, 1.0),
            "cosine": cosine,
            "distinct": distinct,
            "expected": expected,
            "intent": ones * _intent(probe, view.size),
            "few": ones * np.log(max(_FEW / view.size, 1)),
            "cosine_best": ones * cosine.max(initial=0),
            "cosine_crowd": ones * _crowd(cosine, *_CROWD_COSINE),
        }
        if view.first_dated < view.size:
            self.signals |= conversation.signals(
                view, probe, self.places, self.signals, shares / whole, headed
            )

    def word_signals(self, meaning: Meaning, details: Sequence[bytes]) -> Signals:
        """Late interaction: how closely each word of the probe is met by a word of a document."""
        closest = word_similarities(details, meaning.words)
        same = meaning.word_terms[:, None] == self._probe.terms
        worth = np.where(same, self._rarity * self._probe.weights, 0).max(axis=1, initial=0)
        worth[~same.any(axis=1)] = 0.5  # The model and the index split some words differently.
        salient = worth * np.sqrt(meaning.salience)
        strongest = np.sort(closest * worth, axis=1)[:, ::-1]
        mean = closest @ salient / salient.sum()
        padded = np.vstack([closest, np.full((_ALSO_MATCHED.stop, len(worth)), _USUAL_MATCH)])
        usual = np.sort(padded, axis=0)[::-1][_ALSO_MATCHED].mean(axis=0)
        return {
            "lead_words": np.sort(np.maximum(closest - usual, 0), axis=1)[:, -2:].sum(axis=1),
            "words": mean,
            "words_best": np.full(len(mean), mean.max()),
            "best_words": strongest[:, :3].mean(axis=1),
        }


def _intent(probe: Probe, size: int) -> float:
    """Intent guards against chance matches, so it counts for less where there can be few."""
    intent = min(probe.meaning.intent, _SUREST_INTENT) if probe.meaning else 0.0
    return intent * min(0.25 + size / _FEW, 1)


def _sought(meaning: Meaning, view: View) -> Int8s:
    """Precedents are about project work, and say nothing of conversations or other subjects."""
    if view.first_dated < view.size / 2 or meaning.intent < _OFF_TOPIC:
        return meaning.vector
    return quantise(unit(unit(meaning.vector.astype(np.float32)) + _LEAN * meaning.expected))


def _rarity(holders: Ints, size: int) -> Numbers:
    """Inverse document frequency, as a share of the highest possible."""
    total = size + _UNSEEN_DOCUMENTS
    rarity: Numbers = np.log(total / np.maximum(holders, 1)) / np.log(total)
    return rarity


def _distinct(vectors: Floats, cosine: Floats, alone: NDArray[np.bool_]) -> Floats:
    """How unlike its closest rivals a memory is. One of many lookalikes matches by chance."""
    distinct = np.zeros(len(vectors), np.float32)
    if alone.sum() > _LOOKALIKES.stop:
        vectors = vectors[alone]
        rivals = vectors[cosine[alone].argsort()[-_RIVALS:]]
        likeness = np.sort(vectors @ rivals.T, axis=1)[:, ::-1][:, _LOOKALIKES].mean(axis=1)
        distinct[alone] = np.minimum(_USUAL_LIKENESS - likeness, 0)
    return distinct


def _crowd(values: Numbers, low: float, high: float) -> float:
    ranked = np.sort(np.concatenate([np.maximum(values, low), np.full(_CROWD.stop, low)]))[::-1]
    return min(float(ranked[_CROWD].mean()), high)
