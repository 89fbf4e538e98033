"""Fit what a prompt's precedents predict, and hold projects out so that it can be judged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
from scipy.linalg import solve
from scipy.special import softmax

from shomei_engine.retrieval.features import quantise
from shomei_engine.retrieval.model import Floats, unit
from shomei_engine.retrieval.precedents import PRECEDENTS_FILE, Precedents, phrases_of
from shomei_engine.retrieval.query import Probe, Query
from shomei_engine.retrieval.terms import hashes, split
from training.recall import cases
from training.recall.cases import Case

# These four were chosen by holding out whole projects.
PENALTY = 0.4
DIRECTIONS = 128
FEWEST_USES = 3
RIVAL_FOCUS = 8.0
FOLDS = 6

Example = tuple[str, Floats | None]
"""A prompt, and how the memory that it needs differs from others, if it needs one."""


def fit(projects: Sequence[str]) -> Precedents:
    examples = [*_general(), *(example for name in projects for example in _project(name))]
    vectors = np.array([quantise(_vector(text)) for text, _ in examples])
    phrases = [phrases_of(hashes([word for word, _ in split(text)])) for text, _ in examples]
    uses = Counter(np.concatenate(phrases).tolist())
    known = np.array(sorted(phrase for phrase, count in uses.items() if count >= FEWEST_USES))
    nothing = np.zeros(vectors.shape[1], np.float32)
    blank = Precedents(cases.embedder().model_id, vectors, known, nothing, nothing)

    used = np.zeros((len(examples), len(known)), np.float32)
    for row, (places, weight) in zip(used, map(blank.shared, phrases), strict=True):
        row[places - len(examples)] = weight
    kernel = np.array([blank.likeness(vector) for vector in vectors]) + used @ used.T
    targets = np.array(
        [np.r_[-1, nothing] if needed is None else np.r_[1, needed] for _, needed in examples],
        np.float32,
    )
    ridge = PENALTY * np.eye(len(kernel), dtype=np.float32)
    effects = solve(kernel + ridge, targets, assume_a="pos")
    directions = np.linalg.svd(kernel @ effects[:, 1:], full_matrices=False)[2][:DIRECTIONS]
    effects = np.c_[effects[:, 0], effects[:, 1:] @ directions.T]
    effects = np.r_[effects, used.T @ effects]
    return msgspec.structs.replace(blank, effects=effects, directions=directions)


def save(made: Precedents) -> None:
    halved = {name: getattr(made, name).astype(np.float16) for name in ("effects", "directions")}
    np.savez_compressed(PRECEDENTS_FILE, **msgspec.structs.asdict(made) | halved)


def held_out(given: Sequence[Case]) -> list[Case]:
    """The cases as they would be had the precedents been fitted without their own project."""
    folds = [cases.PROJECTS[start::FOLDS] for start in range(FOLDS)]
    fitted = [fit([name for name in cases.PROJECTS if name not in fold]) for fold in folds]
    without = {name: made for fold, made in zip(folds, fitted, strict=True) for name in fold}
    whole = fit(cases.PROJECTS)

    def again(probe: Probe, source: str) -> Probe:
        made = without.get(source, whole)
        if probe.meaning is None:
            return probe
        intent, expected = made.predict(probe.meaning.vector, probe.phrases)
        meaning = msgspec.structs.replace(probe.meaning, intent=intent, expected=expected)
        return msgspec.structs.replace(probe, meaning=meaning)

    return [
        replace(case, query=Query(tuple(again(probe, case.source) for probe in case.query.probes)))
        for case in given
    ]


@cache
def _vector(text: str) -> Floats:
    return cases.embedder().read(text).vector


def _project(name: str) -> Iterator[Example]:
    data = cases.read(f"projects/{name}")
    memories = np.array([_vector(text) for text in data["memories"].values()])
    for slugs, prompts in data["prompts"].items():
        right = np.isin(list(data["memories"]), slugs.split("+"))
        for prompt in prompts:
            # Measured from the wrong memories that look closest, so the project's nouns cancel.
            rivals = softmax(RIVAL_FOCUS * memories[~right] @ _vector(prompt)) @ memories[~right]
            yield prompt, unit(memories[right].sum(axis=0)) - rivals
    yield from ((prompt, None) for prompt in data["quiet"] + data["near_misses"])


def _general() -> Iterator[Example]:
    themes, intents = cases.read("themes").values(), cases.read("intents")
    memories = [np.array([_vector(text) for text in theme["memories"]]) for theme in themes]
    usual = np.concatenate(memories).mean(axis=0)
    for theme, vectors in zip(themes, memories, strict=True):
        needed = unit(vectors.sum(axis=0)) - usual
        yield from ((prompt, needed) for prompt in theme["requests"] + theme["memories"])
        yield from ((prompt, None) for prompt in theme["idle"])
    # These name no memory, so the best guess at it is one that says much the same.
    yield from ((prompt, (_vector(prompt) - usual) / 2) for prompt in intents["needs_history"])
    yield from ((prompt, None) for prompt in intents["self_contained"])
