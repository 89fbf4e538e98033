"""Whether the installed prompt hook injects the right memories, and otherwise keeps quiet."""

import json
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.report import Figure
from benchmarks.run import Run, load
from tests.support.daemon import Installation
from training.recall.cases import PROJECTS, read

# A subagent's prompt gets recall but teaches nothing, so no prompt can affect another.
_SUBAGENT = "benchmark"


class Outcome(NamedTuple):
    relevant: set[str]
    injected: set[str]


def measure(run: Run) -> Iterator[Figure]:
    with run.talaria() as talaria:
        if files := run.files("recall-*.json"):
            yield from _single_prompts(run, talaria, files)
        else:
            yield Figure("Coding prompts", None, note="needs recall-*.json in --eval")
        projects = PROJECTS[: 1 if run.quick else None]
        outcomes = [outcome for name in projects for outcome in _follow_ups(talaria, name)]
        yield from _scores("follow-up prompts", outcomes, "the ranker was fitted on these")


def _single_prompts(run: Run, talaria: Installation, files: list[Path]) -> Iterator[Figure]:
    crowd = corpus.unrelated(run.scaled(2000))
    alone: list[Outcome] = []
    crowded: list[Outcome] = []
    for path in files:
        data, repo = json.loads(path.read_text()), talaria.new_repo()
        rows = {m.pop("id"): m for m in data["memories"]}
        ids = _import(talaria, repo, rows)
        for outcomes, more in ((alone, []), (crowded, crowd)):
            load(talaria, more, repo)
            for prompt in data["prompts"][:: 10 if run.quick else 1]:
                injected = _injected(talaria, repo, prompt["text"], uuid.uuid4().hex)
                outcomes.append(Outcome({ids[name] for name in prompt["relevant"]}, injected))
    yield from _scores("coding prompts", alone, "goal 0.90", 0.75, 0.80)
    yield from _scores(f"with {len(crowd):,} unrelated memories", crowded, "", 0.75, 0.80)


def _follow_ups(talaria: Installation, project: str) -> Iterator[Outcome]:
    data, repo = read(f"projects/{project}"), talaria.new_repo()
    ids = _import(talaria, repo, {k: {"content": text} for k, text in data["memories"].items()})
    for turn in data["turns"]:
        session, (request, _, answer) = uuid.uuid4().hex, turn["before"].partition("\n")
        earlier = _injected(talaria, repo, request, session)
        talaria.hook(
            "Stop", session=session, cwd=repo, agent_id=_SUBAGENT, last_assistant_message=answer
        )
        relevant = {ids[name] for name in turn["relevant"]}
        # What the earlier prompt drew is still in the agent's context, and is never sent twice.
        injected = _injected(talaria, repo, turn["prompt"], session) | (earlier & relevant)
        yield Outcome(relevant, injected)


def _import(talaria: Installation, repo: Path, rows: dict[str, dict[str, str]]) -> dict[str, str]:
    """The id that the hook shows for each row, by the row's name."""
    load(talaria, list(rows.values()), repo)
    ids = {m["content"]: m["memory_id"][:8] for m in talaria.op("list", cwd=repo)["items"]}
    return {name: ids[row["content"].strip()] for name, row in rows.items()}


def _injected(talaria: Installation, repo: Path, prompt: str, session: str) -> set[str]:
    context = talaria.prompt(prompt, session=session, cwd=repo, agent_id=_SUBAGENT)
    return set(re.findall(r'^<memory id="(\w+)"', context, re.MULTILINE))


def _scores(
    name: str,
    outcomes: list[Outcome],
    note: str,
    least_hit: float | None = None,
    least_quiet: float | None = None,
) -> Iterator[Figure]:
    hits = [bool(o.relevant & o.injected) for o in outcomes if o.relevant]
    quiet = [not o.injected for o in outcomes if not o.relevant]
    for label, results, least in (("Hit", hits, least_hit), ("Quiet", quiet, least_quiet)):
        told = "; ".join(filter(None, (f"{sum(results)} of {len(results)}", note)))
        yield Figure(f"{label}, {name}", mean(results) if results else None, "", told, least)
