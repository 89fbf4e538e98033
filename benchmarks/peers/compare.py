"""Runs each installed peer in a sandbox, and sets its figures beside Talaria's of the same run."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import corpus, hooks, locomo, search
from benchmarks.peers.job import Job, Results
from benchmarks.report import Figure
from benchmarks.run import Run
from benchmarks.timing import latency, timed
from shomei_engine.retrieval.model import fetch_model

# Each peer's name, by its distribution's.
_PEERS = {"mempalace": "MemPalace", "mem0ai": "mem0"}
# Our figure, the peer's that it is compared with, and how many times faster than MemPalace to be.
_COMPARISONS = (
    (hooks.PROMPT, "hook", 10),
    (search.WARM, "warm", 5),
    (search.WARM_LARGE, "warm", 2),
    (search.PROCESS, "process", 10),
)


def measure(run: Run) -> Iterator[Figure]:
    if not (installed := _installed(run)):
        yield Figure("Peers", None, note="needs MemPalace or mem0 in --peers")
        return
    job, given = _job(run), locomo.conversations(run)
    with run.talaria(run.usual) as talaria:
        talaria.op("search", query="load the index")
        talaria.add("Each system is timed once it is warm.")
        talaria.settle()
        adds = [timed(talaria.add, text) for text in job["writes"]]
        afterwards = timed(talaria.settle)
    yield Figure("Talaria: searchable writes", 1000 * len(adds) / sum(adds), "a second")
    checked = 1000 * len(adds) / (sum(adds) + afterwards)
    yield Figure("Talaria: the same, until each is checked for conflicts", checked, "a second")
    for peer, version in installed.items():
        name = _PEERS[peer]
        results: Results = json.loads(_in_sandbox(run, peer, "measure", job))
        yield from locomo.scores(name, given, results["rankings"], {})
        note = f"version {version}, {run.usual:,} memories"
        rate = 1000 * len(results["writes"]) / sum(results["writes"])
        yield Figure(f"{name}: searchable writes", rate, "a second", note)
        yield latency(f"{name}: warm search", results["warm"], note)
        yield latency(f"{name}: search as a process", results["process"], note)
        if results["hook"]:
            yield latency(f"{name}: hook process", results["hook"], "it injects nothing")
        yield from _ratios(run, name, results)


def seed(run: Run) -> None:
    for peer in _installed(run):
        _in_sandbox(run, peer, "seed", _job(run))


def _ratios(run: Run, peer: str, results: Results) -> Iterator[Figure]:
    theirs = {"hook": results["hook"], "warm": results["warm"], "process": results["process"]}
    for name, kind, times in _COMPARISONS:
        label, ours = f"{name}, against {peer}", run.figures.get(name)
        target = times if peer == "MemPalace" else None
        if theirs[kind] and ours and ours.value:
            yield Figure(label, median(theirs[kind]) / ours.value, "× faster", at_least=target)
        elif theirs[kind]:
            yield Figure(label, None, note="Talaria's figure is not in this run")


def _installed(run: Run) -> dict[str, str]:
    """Each peer's version."""
    return {
        peer: record.stem.rpartition("-")[2]
        for peer in (_PEERS if run.peers else ())
        for record in Path(run.peers or "").glob(f"lib/*/site-packages/{peer}-*.dist-info")
    }


def _job(run: Run) -> Job:
    return {
        "peers": str(run.peers),
        "stores": str(run.stores),
        "model": str(fetch_model()),
        "memories": [row["content"] for row in run.rows(run.usual)],
        "conversations": {
            name: {
                "turns": [(turn["id"], turn["text"]) for turn in data["turns"]],
                "questions": [asked["question"] for asked in data["questions"]],
            }
            for name, data in locomo.conversations(run).items()
        },
        "warm_queries": search.queries(run.scaled(60), "warm"),
        "process_queries": search.queries(run.scaled(3, least=1), "process"),
        "writes": [row["content"] for row in corpus.memories(run.scaled(60), "writes")],
        "hook_runs": run.scaled(15),
    }


def _in_sandbox(run: Run, peer: str, step: str, job: Job) -> bytes:
    """With an empty environment, a scratch home, and a network that holds loopback alone."""
    inside = [sys.executable, "-m", "benchmarks.peers.sandbox", peer, step]
    return subprocess.run(
        ["unshare", "--map-root-user", "--net", *inside],
        input=json.dumps(job).encode(),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        env={"PATH": "/usr/bin:/bin", "HOME": str(run.folder())},
        check=True,
    ).stdout
