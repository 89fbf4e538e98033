"""Signals for records of a conversation: their neighbours, their sitting and their date."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from shomei_engine.retrieval.dates import DAY, period
from shomei_engine.retrieval.features import ASKS, TELLS_TIME
from shomei_engine.retrieval.postings import Ints
from shomei_engine.retrieval.query import Probe
from shomei_engine.retrieval.table import View, best

Numbers = NDArray[np.floating]

_NEIGHBOURS = {"before_2": -2, "before": -1, "after": 1, "after_2": 2}
# People tell of a thing in the days after it more than in the days before.
_FADE_AFTER, _FADE_BEFORE = 7 * DAY, 1 * DAY
_FROM_THE_DATE = 60


def widen(view: View, probe: Probe, seeds: Ints, bm25: Numbers) -> Ints:
    """The seeds, the best records from a named date, and their neighbours, in order."""
    if view.first_dated < view.size:
        dated = seeds[seeds >= view.first_dated]
        if probe.date:
            near = _nearness(view, probe, view.at)
            worth = (near > 0.3) * near * (bm25 + 0.1)
            dated = np.concatenate([dated, best(worth, _FROM_THE_DATE)])
        around = (dated[:, None] + np.arange(-1, 2)).clip(0, view.size - 1)
        around = around[view.sittings[around] == view.sittings[dated][:, None]]
        seeds = np.concatenate([seeds, around])
    places = np.sort(seeds)
    return places[np.diff(places, prepend=-1) > 0]


def signals(
    view: View,
    probe: Probe,
    places: Ints,
    own: Mapping[str, Numbers],
    shares: Numbers,
    headed: Numbers,
) -> dict[str, Numbers]:
    """All zero for a memory that stands alone. `shares` and `headed` are terms by candidates."""
    dated = places >= view.first_dated
    sittings = view.sittings[places]
    traits = view.traits[places]
    asks = (traits & ASKS > 0) * 1.0
    keywords = own["bm25_lead"]
    meaning = np.maximum(own["cosine"] - own["cosine_crowd"] + 0.2, 0)
    found: dict[str, Numbers] = {}
    nearby = shares
    for name, step in _NEIGHBOURS.items():
        other = places.searchsorted(places + step).clip(max=len(places) - 1)
        present = (places[other] == places + step) & (sittings[other] == sittings)
        found[f"keywords_{name}"] = keywords[other] * present
        found[f"meaning_{name}"] = meaning[other] * present
        nearby = np.maximum(nearby, shares[:, other] * present)
        if step == -1:
            found["answers_keywords"] = keywords[other] * asks[other] * present
            found["answers_meaning"] = meaning[other] * asks[other] * present
    changes = np.diff(sittings, prepend=-1) > 0
    starts, sitting = np.flatnonzero(changes), changes.cumsum() - 1
    found |= {
        "nearby_coverage": nearby.sum(axis=0) - own["coverage"],
        "sitting_coverage": np.maximum.reduceat(shares, starts, axis=1).sum(axis=0)[sitting],
        "sitting_keywords": np.maximum.reduceat(keywords, starts)[sitting],
        "sitting_meaning": np.maximum.reduceat(meaning, starts)[sitting],
        "speaker": headed.max(axis=0, initial=0),
        "dated": own["bias"],
        "asks": asks,
        "turn_length": own["length"] - np.log1p(view.mean_length),
        "tells_time": (traits & TELLS_TIME > 0) * 1.0,
        "tells_when": (traits & TELLS_TIME > 0) * float(probe.asks_when),
        "date": _nearness(view, probe, view.at[places]),
    }
    return {name: values * dated for name, values in found.items()}


def _nearness(view: View, probe: Probe, at: NDArray[np.float64]) -> Numbers:
    """One within the date that the probe names, fading to zero on either side."""
    span = probe.date and period(probe.date, view.at[view.first_dated :].max())
    if not span:
        return np.zeros(len(at))
    distance = np.maximum((span[0] - at) / _FADE_BEFORE, (at - span[1]) / _FADE_AFTER)
    nearness: Numbers = np.nan_to_num(np.exp(-distance.clip(0, 20)))
    return nearness
