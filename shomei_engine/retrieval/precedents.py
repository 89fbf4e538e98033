"""What labelled prompts suggest about a new one: what would help it, and whether anything would.

"Add a phone column" shares no word and little meaning with a note on migrations, but prompts like
it needed one. This is kernel ridge regression over such prompts, fitted by training/recall.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from shomei_engine.retrieval.features import Int8s, scan
from shomei_engine.retrieval.model import Floats
from shomei_engine.retrieval.postings import Ints
from shomei_engine.retrieval.topics import topics_of

PRECEDENTS_FILE = Path(__file__).with_name("precedents.npz")
# How fast a prompt's say fades with distance, and what shared phrases count for beside it.
# Both were chosen by holding out whole projects.
_FADE = 3.0
_PHRASE_WEIGHT = 0.55


class Precedents(msgspec.Struct, frozen=True):
    model_id: str
    prompts: Int8s
    """The vector of each labelled prompt."""
    phrases: Ints
    """The phrases that several of them use, in ascending order."""
    effects: Floats
    """A row for each prompt and then each phrase: its say in the intent, then in each direction."""
    directions: Floats
    """The few directions in which the memories that they needed differ most."""

    def likeness(self, vector: Int8s) -> Floats:
        likeness: Floats = np.exp(np.float32(_FADE) * (scan(self.prompts, vector) - 1))
        return likeness

    def shared(self, phrases: Ints) -> tuple[NDArray[np.intp], float]:
        """The rows of the phrases that are known, and what each counts for."""
        places = self.phrases.searchsorted(phrases).clip(max=len(self.phrases) - 1)
        places = places[self.phrases[places] == phrases]
        return places + len(self.prompts), _PHRASE_WEIGHT / max(len(places), 1) ** 0.5

    def predict(self, vector: Int8s, phrases: Ints) -> tuple[float, Floats]:
        """The intent, from about -1 for a self-contained prompt to 1, and the memory expected."""
        rows, weight = self.shared(phrases)
        found = self.likeness(vector) @ self.effects[: len(self.prompts)]
        found += self.effects[rows].sum(axis=0) * weight
        return float(found[0]), found[1:] @ self.directions


def phrases_of(hashed: Sequence[int]) -> Ints:
    """Terms, their topics and pairs of terms. Small words stay: they show the kind of prompt."""
    pairs = (31 * first + second for first, second in pairwise(hashed))
    return np.array(sorted({*hashed, *topics_of(hashed), *pairs}), np.int64)


def _load() -> Precedents:
    with np.load(PRECEDENTS_FILE) as stored:
        effects, directions = (stored[n].astype(np.float32) for n in ("effects", "directions"))
        return Precedents(
            str(stored["model_id"]), stored["prompts"], stored["phrases"], effects, directions
        )


# Loaded with the module, so that the first prompt does not wait for it.
PRECEDENTS = _load()
