"""Search through the control API of a warm daemon, and `talaria search` as a whole process."""

import uuid
from collections.abc import Iterator

from benchmarks import corpus
from benchmarks.report import Figure
from benchmarks.run import Run
from benchmarks.timing import latency, process, timed
from tests.support.daemon import TALARIA, Installation

WARM = "Warm search"
WARM_LARGE = "Warm search, ten times the memories"
PROCESS = "Search as a process"
# MemPalace rewrites longer queries, so the same short ones are asked of every system.
_LONGEST_QUERY = 200


def queries(total: int, seed: str) -> list[str]:
    usable = (p for p in corpus.prompts(4 * total + 20, seed) if p[0].isalpha())
    return [prompt for prompt in usable if len(prompt) <= _LONGEST_QUERY][:total]


def measure(run: Run) -> Iterator[Figure]:
    with run.talaria(run.usual) as talaria:
        yield from _warm(run, talaria, WARM, run.usual)
        times = [
            process([TALARIA, "search", query], env=talaria.env, cwd=talaria.repo)[0]
            for query in queries(run.scaled(20), "process")
        ]
        yield latency(PROCESS, times, f"{run.usual:,} memories")
    if not run.keep:
        yield Figure(WARM_LARGE, None, note="needs --keep, since seeding takes many minutes")
        return
    with run.talaria(10 * run.usual) as talaria:
        yield from _warm(run, talaria, WARM_LARGE, 10 * run.usual)


def _warm(run: Run, talaria: Installation, name: str, memories: int) -> Iterator[Figure]:
    request = {"workspace_id": talaria.op("status")["workspace_id"], "session_id": uuid.uuid4().hex}

    def search(query: str) -> None:
        status, reply = talaria.http(
            "POST", "/control/v1/memory/search", request | {"query": query, "limit": 10}
        )
        if status != 200:
            raise RuntimeError(f"A search answered {status}: {reply}")

    first = timed(search, "where is the configuration")
    talaria.settle()
    times = [timed(search, query) for query in queries(run.scaled(200), "warm")]
    yield latency(name, times, f"{memories:,} memories")
    yield Figure(f"First search of {memories:,} memories", first, "ms", "it loads the index")
