"""Fit the precedents and the weights: `python -m training.recall.fit CONVERSATION.json...`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from shomei_engine.retrieval.index import PROMPT_DEPTH, SEARCH_DEPTH, seeds_for
from shomei_engine.retrieval.query import Probe
from shomei_engine.retrieval.ranker import WEIGHTS_FILE, Stage, Weights, rerankable, weigh
from shomei_engine.retrieval.signals import Candidates, Numbers, Signals
from training.recall import cases, precedents
from training.recall.cases import Case

# Signals of one document, and signals that are the same for all of a query's documents.
KEYWORDS = ["bm25", "bm25_lead", "coverage", "name", "heading", "topic"]
VECTORS = [*KEYWORDS, "cosine", "distinct", "expected"]
WORDS = [*VECTORS, "words", "best_words", "lead_words"]
KEYWORD_QUERY = ["query_length", "bm25_crowd"]
VECTOR_QUERY = [*KEYWORD_QUERY, "cosine_best", "cosine_crowd"]
WORD_QUERY = [*VECTOR_QUERY, "words_best"]
# The floor uses few signals: more fitted the projects no better, and learned their prose style.
KEYWORD_FLOOR = ["bm25", "coverage", "name", "heading", "topic", "length", "few"]
VECTOR_FLOOR = [*KEYWORD_FLOOR, "cosine", "cosine_crowd", "intent", "expected"]
WORD_FLOOR = [*VECTOR_FLOOR, "best_words", "lead_words"]
AGAINST = {"cosine_crowd", "length"}
KEYWORD_TURNS = [
    *(f"keywords_{side}" for side in ("before_2", "before", "after", "after_2")),
    *("answers_keywords", "nearby_coverage", "sitting_coverage", "sitting_keywords"),
    *("speaker", "asks", "turn_length", "tells_time", "tells_when", "date"),
]
TURNS = [
    *KEYWORD_TURNS,
    *(f"meaning_{side}" for side in ("before_2", "before", "after", "after_2")),
    *("answers_meaning", "sitting_meaning"),
]

# Mild, because there are far more examples than weights.
ORDER_PENALTY = 2e-3
FLOOR_PENALTY = 10.0
RUNNER_UP = 0.2
"""What serving a wrong memory beside the right one counts for, against serving one alone."""
QUIET = 0.87
"""The share of prompts with nothing relevant that the floor is set to leave alone."""
QUIET_WITHOUT_MODEL = 0.8
"""Lower, because keywords alone would otherwise find too little to be of use."""
QUIET_AMONG_FEW = 0.75
"""The same share for real requests in a small workspace that lacks their memory."""
SERVED = 3
"""The floor is fitted on as many documents as a prompt can be given."""


@dataclass(frozen=True)
class Example:
    case: Case
    signals: Signals
    right: Numbers

    def matrix(self, names: Sequence[str]) -> Numbers:
        absent = np.zeros(len(self.right))
        return np.array([self.signals.get(name, absent) for name in names]).T


def depth_of(case: Case) -> int:
    return PROMPT_DEPTH if case.is_prompt else SEARCH_DEPTH


def without_model(probe: Probe) -> Probe:
    return msgspec.structs.replace(probe, meaning=None, understood=False)


def fit(given: Sequence[Case]) -> Weights:
    asked = [c for c in given if len(c.query.probes) == 1 and c.query.probes[0].has_subject]
    by_keywords, by_vectors, pools = [], [], []
    for case in asked:
        probe, seeds = case.query.probes[0], seeds_for(depth_of(case))
        plain = Candidates(case.table.view(), without_model(probe), seeds)
        pools.append(pool := Candidates(case.table.view(), probe, seeds))
        by_keywords.append(Example(case, plain.signals, np.isin(plain.keys, [*case.relevant])))
        by_vectors.append(Example(case, pool.signals, np.isin(pool.keys, [*case.relevant])))
    vectors = _stage(by_vectors, VECTORS, TURNS, VECTOR_QUERY, VECTOR_FLOOR)
    by_words = []
    for case, pool, example in zip(asked, pools, by_vectors, strict=True):
        order = weigh(pool.signals, vectors.order)
        top, signals = rerankable(pool, case.query.probes[0], order, case.details, depth_of(case))
        by_words.append(Example(case, signals, example.right[top]))
    return Weights(
        _stage(by_keywords, KEYWORDS, KEYWORD_TURNS, KEYWORD_QUERY, KEYWORD_FLOOR),
        vectors,
        _stage(by_words, WORDS, TURNS, WORD_QUERY, WORD_FLOOR),
    )


def _stage(
    examples: list[Example], own: list[str], turns: list[str], query: list[str], floor: list[str]
) -> Stage:
    examples = [example for example in examples if len(example.right)]
    order = _log_odds(examples, _order(examples, own + turns), query)
    prompts = [example for example in examples if example.case.is_prompt]
    return Stage(_rounded(order), _rounded(_floor(prompts, order, floor)))


def _order(examples: list[Example], names: list[str]) -> dict[str, float]:
    """Weights under which a softmax over each query's candidates favours the right ones."""
    answered = [e for e in examples if e.right.any() and e.case.style != "few"]
    values = np.concatenate([example.matrix(names) for example in answered])
    target = np.concatenate([example.right / example.right.sum() for example in answered])
    sizes = [len(example.right) for example in answered]
    starts = np.cumsum([0, *sizes[:-1]])
    spread = np.sqrt((values**2).sum(axis=0) / np.maximum((values != 0).sum(axis=0), 1)) + 1e-9
    values /= spread

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        scores = values @ weights
        log_chance = scores - np.logaddexp.reduceat(scores, starts).repeat(sizes)
        slope = (np.exp(log_chance) - target) @ values / len(sizes)
        cost = -target @ log_chance / len(sizes) + ORDER_PENALTY * weights @ weights
        return cost, slope + 2 * ORDER_PENALTY * weights

    # More evidence must never lower a document, whatever the sample happens to suggest.
    bounds = [(None if name == "asks" else 0, None) for name in names]
    found = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds)
    return dict(zip(names, found.x / spread, strict=True))


def _log_odds(
    examples: list[Example], order: dict[str, float], query: list[str]
) -> dict[str, float]:
    """The same order, scaled and shifted so that scores compare across stages and queries."""
    shifts = [*query, "dated"]
    values = np.concatenate([np.c_[weigh(e.signals, order), e.matrix(shifts)] for e in examples])
    model = LogisticRegression(max_iter=500).fit(
        values, np.concatenate([e.right for e in examples])
    )
    scale, *by_shift = model.coef_[0]
    scaled = {name: weight * scale for name, weight in order.items()}
    return scaled | dict(zip(shifts, by_shift, strict=True)) | {"bias": model.intercept_[0]}


def _floor(examples: list[Example], order: dict[str, float], names: list[str]) -> dict[str, float]:
    """A logistic model of the documents that would be served, cut to keep prompts quiet."""
    tops = [np.argsort(-weigh(example.signals, order))[:SERVED] for example in examples]
    pairs = list(zip(examples, tops, strict=True))
    values = np.concatenate([example.matrix(names)[top] for example, top in pairs])
    right = np.concatenate([example.right[top] for example, top in pairs])
    asked = np.concatenate([[bool(example.case.relevant)] * len(top) for example, top in pairs])
    # A runner-up beside a right answer is often partly right, so it is a lesser mistake.
    importance = np.where(right | ~asked, 1, RUNNER_UP)
    spread = values.std(axis=0) + 1e-9
    values = (values - values.mean(axis=0)) / spread

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        scores = values @ weights[1:] + weights[0]
        cost = importance @ (np.logaddexp(0, scores) - right * scores)
        errors = importance * (expit(scores) - right)
        slope = np.r_[errors.sum(), errors @ values + 2 * FLOOR_PENALTY * weights[1:]]
        return cost + FLOOR_PENALTY * weights[1:] @ weights[1:], slope

    bounds = [(None, 0) if name in AGAINST else (0, None) for name in names]
    found = minimize(loss, np.zeros(len(names) + 1), jac=True, bounds=[(None, None), *bounds])
    floor = dict(zip(names, found.x[1:] / spread, strict=True))
    floor["few"] = 0.0

    def peaks(style: str) -> Numbers:
        """For each prompt that should get nothing, its highest floor and its `few` signal."""
        return np.array(
            [
                (weigh(example.signals, floor)[top].max(), example.signals["few"][0])
                for example, top in pairs
                if example.case.style == style and not example.case.relevant
            ]
        ).T

    quiet = QUIET if "cosine" in names else QUIET_WITHOUT_MODEL
    floor["bias"] = -float(np.quantile(peaks("doubled")[0], quiet))
    highest, few = peaks("few others")
    return floor | {"few": max(-float(np.quantile(highest / few, QUIET_AMONG_FEW)), 0.0)}


def _rounded(weights: dict[str, float]) -> dict[str, float]:
    return {name: round(float(weight), 3) for name, weight in weights.items() if abs(weight) > 1e-3}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", nargs="+", type=Path)
    conversations = parser.parse_args().conversations
    precedents.save(precedents.fit(cases.PROJECTS))
    # The weights must learn how far to trust the precedents on projects that those have not seen.
    given = precedents.held_out(cases.everything(conversations))
    WEIGHTS_FILE.write_text(json.dumps(msgspec.to_builtins(fit(given)), indent=1) + "\n")


if __name__ == "__main__":
    main()
