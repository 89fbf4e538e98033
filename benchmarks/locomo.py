"""Evidence recall on LoCoMo's conversations, through /v1."""

import json
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from benchmarks.report import Figure
from benchmarks.run import SETTLE_SECONDS, Run
from tests.support.daemon import Installation

DEPTH = 10
# The ranker's order was fitted on these, so they are reported apart.
_FITTED = ("locomo-26", "locomo-41")
_TARGETS = {3: 0.58, DEPTH: 0.76}

# For each conversation, the turn ids found for each of its questions, best first.
Rankings = Mapping[str, Sequence[Sequence[str]]]


def conversations(run: Run) -> dict[str, dict[str, Any]]:
    found = {path.stem: json.loads(path.read_text()) for path in run.files("locomo-*.json")}
    for data in found.values() if run.quick else ():
        data["turns"] = data["turns"][:60]
        kept = {turn["id"] for turn in data["turns"]}
        data["questions"] = [q for q in data["questions"] if kept.issuperset(q["evidence"])]
    return found


def measure(run: Run) -> Iterator[Figure]:
    if not (given := conversations(run)):
        yield Figure("LoCoMo", None, note="needs locomo-*.json in --eval")
        return
    with run.talaria() as talaria:
        key = talaria.op("keys-issue", tenant="benchmark")["api_key"]
        rankings = {name: _ask(talaria, key, name, data) for name, data in given.items()}
    yield from scores("Talaria", given, rankings, _TARGETS)


def scores(
    system: str, given: dict[str, dict[str, Any]], rankings: Rankings, targets: Mapping[int, float]
) -> Iterator[Figure]:
    groups = {
        "held out": [name for name in given if name not in _FITTED],
        "fitted on": [name for name in given if name in _FITTED],
        "all": list(given),
    }
    for group, names in groups.items():
        for depth in _TARGETS if names else ():
            shares = [
                fmean(turn in found[:depth] for turn in set(question["evidence"]))
                for name in names
                for question, found in zip(given[name]["questions"], rankings[name], strict=True)
            ]
            note = f"{len(shares)} questions of {', '.join(n.partition('-')[2] for n in names)}"
            name = f"{system}: evidence recall at {depth}, {group}"
            yield Figure(name, fmean(shares), "", note, targets.get(depth))


def _ask(talaria: Installation, key: str, user: str, data: dict[str, Any]) -> list[list[str]]:
    def post(path: str, **body: object) -> Any:
        headers = {"Authorization": f"Bearer {key}"}
        status, reply = talaria.http("POST", path, {"user_id": user, **body}, headers)
        if status != 200:
            raise RuntimeError(f"{path} answered {status}: {reply}")
        return reply["results"]

    turns = {
        post("/v1/memories", messages=t["text"], occurred_at=t["occurred_at"])[0]["id"]: t["id"]
        for t in data["turns"]
    }
    talaria.settle(SETTLE_SECONDS)
    return [
        [turns[hit["id"]] for hit in post("/v1/search", query=asked["question"], limit=DEPTH)]
        for asked in data["questions"]
    ]
