"""Fits the weights that relate two memories, and reports cross-validated figures.

Run `python training/relations/fit.py`; add `--errors` to list the pairs that it gets wrong.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from shomei_engine.retrieval.model import Embedder, Floats, fetch_model
from talaria_daemon.curator.relations.features import Features, contested, is_value
from talaria_daemon.curator.relations.meaning import Meanings, read_side
from talaria_daemon.curator.relations.text import Term, read_statement
from talaria_daemon.curator.relations.verdicts import (
    WEIGHTS,
    Layer,
    Relation,
    Weights,
    describe,
    judge,
)

FOLDS = 5
# Several small networks disagree where the data is thin, which keeps their mean from being sure.
MEMBERS = 5
HIDDEN = 16
RESTATES, REPLACES, INDEPENDENT = range(3)
TOPIC, VALUE, PHRASING = range(3)
MARKS = {
    "=": ("restates", {Relation.SAME}),
    ">": ("replaces", {Relation.REPLACES}),
    "|": ("independent", {Relation.INDEPENDENT}),
    "+": ("adds a fact", set(Relation) - {Relation.SAME}),
    "~": ("overrules a part", {Relation.UNSURE}),
}


class Block(NamedTuple):
    """A first statement, and later ones by their mark."""

    first: str
    later: dict[str, list[str]]
    fold: int


class Example(NamedTuple):
    features: Features
    label: int
    fold: int


def read_blocks(pattern: str) -> Iterator[Block]:
    files = sorted(Path(__file__).parent.glob(pattern))
    texts = (text for file in files for text in file.read_text("utf-8").strip().split("\n\n"))
    for number, text in enumerate(texts):
        first, *lines = text.splitlines()
        later = {mark: [line[2:] for line in lines if line[0] == mark] for mark in MARKS}
        yield Block(first, later, number % FOLDS)


def pairs(block: Block) -> Iterator[tuple[str, str, int]]:
    """The written pairs, and those that follow from them."""
    same = [block.first, *block.later["="]]
    for old, new in permutations(same, 2):
        yield old, new, RESTATES
    for old, new in product(same, block.later[">"]):
        yield old, new, REPLACES
        if "changes" not in read_statement(new).cues:
            yield new, old, REPLACES
    for old, new in product(same, block.later["+"]):
        yield old, new, REPLACES
    for old, new in product(same, block.later["|"]):
        yield old, new, INDEPENDENT
        yield new, old, INDEPENDENT


def strangers(blocks: list[Block], meanings: Meanings) -> Iterator[tuple[Block, str]]:
    """For each block, loosely similar statements of others: the usual neighbours in a store."""
    vectors = np.array([meanings.read(block.first).vector for block in blocks])
    random = np.random.default_rng(0)
    for block, cosines in zip(blocks, vectors @ vectors.T, strict=True):
        # Anything closer, or naming a rival, may really be about the same thing.
        loose = random.permutation(np.flatnonzero((cosines > 0.22) & (cosines < 0.45)))
        for other in (blocks[at].first for at in loose[:2]):
            if not contested(read_statement(block.first), read_statement(other), "rivals"):
                yield block, other


def roles(block: Block, meanings: Meanings) -> Iterator[tuple[Floats, int]]:
    """A topic survives a replacement, a value only a restatement, and phrasing neither."""
    if not block.later["="] or not block.later[">"]:
        return
    first, again, replacement = (
        read_side(text, meanings)
        for text in (block.first, block.later["="][0], block.later[">"][0])
    )
    kept = first.statement.keys & again.statement.keys
    for side in (first, again):
        for term, traits in zip(side.statement.terms, side.traits, strict=True):
            if term.key in replacement.statement.keys:
                yield traits, TOPIC
            else:
                yield traits, VALUE if term.key in kept or is_value(term) else PHRASING
    said = first.statement.keys | again.statement.keys
    own = [term for term in replacement.statement.terms if term.key not in said]
    values: list[Term] = [t for t in own if is_value(t) or t.kind == "name" or len(own) == 1]
    for term, traits in zip(replacement.statement.terms, replacement.traits, strict=True):
        if term.key in said:
            yield traits, TOPIC
        elif values:
            yield traits, VALUE if term in values else PHRASING


def fit_roles(blocks: list[Block], meanings: Meanings) -> Layer:
    traits, labels = zip(*(row for block in blocks for row in roles(block, meanings)), strict=True)
    model = LogisticRegression(alpha=5, max_iter=500).fit(traits, labels)
    return layer(model.coef_.T, model.intercept_)


def fit_network(examples: list[Example], role_layer: Layer) -> Weights:
    """The members side by side as one network, with the scaling of the features folded in."""
    names = list(examples[0].features)
    given = np.array([[example.features[name] for name in names] for example in examples], float)
    labels = [example.label for example in examples]
    mean, spread = given.mean(axis=0), given.std(axis=0) + 0.05
    members = [
        MLPClassifier(
            (HIDDEN,), alpha=0.4, learning_rate_init=0.002, tol=5e-3, random_state=seed
        ).fit((given - mean) / spread, labels)
        for seed in range(MEMBERS)
    ]
    hidden = np.hstack([member.coefs_[0] for member in members]) / spread[:, None]
    hidden_bias = np.hstack([member.intercepts_[0] for member in members]) - mean @ hidden
    output = np.vstack([member.coefs_[1] for member in members]) / MEMBERS
    output_bias = np.mean([member.intercepts_[1] for member in members], axis=0)
    return Weights(role_layer, names, layer(hidden, hidden_bias), layer(output, output_bias))


def layer(weights: NDArray[Any], bias: NDArray[Any]) -> Layer:
    return Layer(weights.astype(float).round(3).tolist(), bias.astype(float).round(3).tolist())


def report(blocks: list[Block], folds: list[Weights], meanings: Meanings, errors: bool) -> None:
    """Judge each written pair with the weights of its block's fold."""
    for mark, (name, right) in MARKS.items():
        counts: Counter[Relation] = Counter()
        for block in blocks:
            for new in block.later[mark]:
                verdict = judge(block.first, new, meanings, folds[block.fold])
                counts[verdict] += 1
                if errors and verdict not in right:
                    print(mark, verdict.value, block.first, new, sep="\t")
        if counts:
            print(name, counts.total(), {verdict.value: counts[verdict] for verdict in Relation})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true")
    arguments = parser.parse_args()
    meanings = Meanings(Embedder(fetch_model()))
    blocks = list(read_blocks("pairs-*.txt"))
    # The network must learn from roles as uncertain as those of unseen text.
    role_layers = [fit_roles([b for b in blocks if b.fold != k], meanings) for k in range(FOLDS)]
    examples = [
        Example(describe(old, new, meanings, role_layers[block.fold]), label, block.fold)
        for block in blocks
        for old, new, label in pairs(block)
    ]
    unrelated = list(strangers(blocks, meanings))
    examples += (
        Example(
            describe(block.first, new, meanings, role_layers[block.fold]), INDEPENDENT, block.fold
        )
        for block, new in unrelated
    )
    folds = [
        fit_network([e for e in examples if e.fold != k], role_layers[k]) for k in range(FOLDS)
    ]
    print("Cross-validated:")
    report(blocks, folds, meanings, arguments.errors)
    verdicts = (judge(block.first, new, meanings, folds[block.fold]) for block, new in unrelated)
    print("unrelated", len(unrelated), dict(Counter(verdict.value for verdict in verdicts)))
    weights = fit_network(examples, fit_roles(blocks, meanings))
    WEIGHTS.write_bytes(msgspec.json.encode(weights) + b"\n")
    print("Held out:")
    report(list(read_blocks("held-out.txt")), [weights] * FOLDS, meanings, errors=False)


if __name__ == "__main__":
    main()
