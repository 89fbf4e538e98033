"""Fits the network that relates two memories, and reports cross-validated figures.

Run `python training/relations/fit.py`; add `--errors` to list the pairs that it gets wrong.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.neural_network import MLPClassifier

from shomei_engine.retrieval.model import Embedder, fetch_model
from talaria_daemon.curator.relations import WEIGHTS, Network, Relation, decide, weigh
from talaria_daemon.curator.relations_features import (
    Features,
    Meanings,
    meaning_features,
    wording_features,
)
from talaria_daemon.curator.relations_text import read_statement

LABELS = ("=", ">", "|")
FOLDS = 5
MEMBERS = 4
HIDDEN = 16
PENALTY = 1.0


class Pair(NamedTuple):
    old: str
    new: str
    label: str
    block: int
    written: bool
    """False for a pair that only follows from the written ones."""


def read_pairs() -> Iterator[Pair]:
    files = sorted(Path(__file__).parent.glob("pairs-*.txt"))
    blocks = [block for file in files for block in file.read_text("utf-8").strip().split("\n\n")]
    for number, block in enumerate(blocks):
        first, *lines = block.splitlines()
        same, replacing, beside = ([t[2:] for t in lines if t[0] == label] for label in LABELS)
        same.insert(0, first)
        for old, new in permutations(same, 2):
            yield Pair(old, new, "=", number, old == first)
        for old, new in product(same, replacing):
            yield Pair(old, new, ">", number, old == first)
            if "changes" not in read_statement(new).cues:
                yield Pair(new, old, ">", number, False)
        for old, new in product(same, beside):
            yield Pair(old, new, "|", number, old == first)
            yield Pair(new, old, "|", number, False)


def describe(pair: Pair, meanings: Meanings) -> Features:
    old, new = read_statement(pair.old), read_statement(pair.new)
    return wording_features(old, new) | meaning_features(pair.old, pair.new, old, new, meanings)


def fit(examples: list[tuple[Pair, Features]]) -> Network:
    """Several small networks side by side, with the scaling of the features folded in."""
    names = list(examples[0][1])
    given = np.array([[features[name] for name in names] for _, features in examples], float)
    labels = [LABELS.index(pair.label) for pair, _ in examples]
    mean, spread = given.mean(axis=0), given.std(axis=0) + 0.05
    members = [
        MLPClassifier(
            (HIDDEN,), alpha=PENALTY, learning_rate_init=0.004, tol=2e-3, random_state=seed
        ).fit((given - mean) / spread, labels)
        for seed in range(MEMBERS)
    ]
    hidden = np.hstack([member.coefs_[0] for member in members]) / spread[:, None]
    hidden_bias = np.hstack([member.intercepts_[0] for member in members]) - mean @ hidden
    output = np.vstack([member.coefs_[1] for member in members]) / MEMBERS
    output_bias = np.mean([member.intercepts_[1] for member in members], axis=0)
    arrays = (hidden, hidden_bias, output, output_bias)
    return Network(names, *((array.round(3) + 0.0).tolist() for array in arrays))


def cross_validate(examples: list[tuple[Pair, Features]]) -> Iterator[tuple[Pair, Relation]]:
    """Each written pair, judged by a network that saw nothing from its block."""
    for fold in range(FOLDS):
        network = fit([example for example in examples if example[0].block % FOLDS != fold])
        for pair, features in examples:
            if pair.written and pair.block % FOLDS == fold:
                old, new = read_statement(pair.old), read_statement(pair.new)
                yield pair, decide(old, new, weigh(network, features))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true")
    arguments = parser.parse_args()
    meanings = Meanings(Embedder(fetch_model()))
    examples = [(pair, describe(pair, meanings)) for pair in read_pairs()]
    verdicts = list(cross_validate(examples))
    right = {"=": Relation.SAME, ">": Relation.REPLACES, "|": Relation.INDEPENDENT}
    for label in LABELS:
        counts = Counter(verdict for pair, verdict in verdicts if pair.label == label)
        print(label, counts.total(), {relation.value: counts[relation] for relation in Relation})
    for pair, verdict in verdicts:
        if arguments.errors and verdict is not right[pair.label]:
            print(pair.label, verdict.value, pair.old, pair.new, sep="\t")
    WEIGHTS.write_bytes(msgspec.json.encode(fit(examples)) + b"\n")


if __name__ == "__main__":
    main()
