"""CPU time to load 100,000 edges and to answer over them, and to extract from 1 MiB."""

import gc
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from shomei_engine.inference.claims import Claim, Source, Stance
from shomei_engine.inference.extractor import extract
from shomei_engine.inference.graph import Graph

EDGES, LARGE_GROUP, NOW = 100_000, 5_000, 1.8e9
PREDICATES = ("lives_in", "works_at", "uses", "likes", "manager")
STANCES: tuple[Stance, ...] = ("asserts", "asserts", "asserts", "starts", "continues", "ends")
QUERIES: dict[str, dict[str, Any]] = {
    "one subject": {"subject": "person 77"},
    "one user and predicate": {"user_id": "u7", "predicate": "uses"},
    "unscoped, 50": {},
    "unscoped, 200, history": {"limit": 200, "include_history": True},
    "unscoped, 200, as_of": {"limit": 200, "as_of": NOW - 5e7},
    "large functional group": {"subject": "zz", "predicate": "lives_in", "include_history": True},
    "large multi-valued group": {"subject": "zz", "predicate": "uses", "include_history": True},
}


def make_source(
    rng: random.Random, number: int, subject: str, predicate: str, user: str, values: int
) -> Source:
    value = f"Value-{rng.randrange(values)}"
    claim = Claim(subject, predicate, value, value, (0, len(value)), rng.choice(STANCES))
    return Source(f"lm_{number:032x}", user, NOW - rng.uniform(0, 1e8), (claim,))


def make_sources(rng: random.Random) -> list[Source]:
    """Two large groups of nearly all different values, and small groups of about four edges."""
    large = [("zz", predicate, "u0", 10**6) for predicate in ("lives_in", "uses")] * LARGE_GROUP
    people = (rng.randrange(4_500) for _ in range(EDGES - len(large)))
    small = [(f"person {n}", rng.choice(PREDICATES), f"u{n % 100}", 6) for n in people]
    return [make_source(rng, number, *shape) for number, shape in enumerate(large + small)]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def main() -> None:
    rng = random.Random(0)
    sources = make_sources(rng)
    print(f"load at once: {milliseconds(lambda: Graph(bytes(32), sources)):.0f} ms")
    graph = Graph(bytes(32))
    print(f"load by put: {sum(milliseconds(partial(graph.put, each)) for each in sources):.0f} ms")
    if "--freeze" in sys.argv:
        gc.freeze()
    for name, query in QUERIES.items():
        times = []
        for source in sources[:100]:
            graph.put(source)
            times.append(milliseconds(partial(graph.answers, now=NOW, **query)))
        size = len(graph.answers(now=NOW, **query)["groups"])
        median, p95 = statistics.median(times), sorted(times)[94]
        print(
            f"{name} ({size} groups): median {median:.2f}, p95 {p95:.2f}, max {max(times):.2f} ms"
        )
    prose = "Thanks for the review. We moved from Jenkins to Buildkite in May, and I like it. "
    for size in (2**18, 2**20):
        spent = milliseconds(partial(extract, prose * (size // len(prose)), "me"))
        print(f"extract from {size // 1024} KiB: {spent:.0f} ms")


if __name__ == "__main__":
    main()
