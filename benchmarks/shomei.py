"""Times the /v1 API through HTTP to a real daemon: `python -m benchmarks.shomei`."""

import http.client
import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.support.daemon import Installation
from tests.support.shomei import SWITCHES

BULK_ITEMS = 2_000
_CITIES = ("Oslo", "Lima", "Pune", "Cork", "Graz", "Kobe")
_TOOLS = ("Git", "Nix", "Redis", "Kafka", "Docker", "Postgres")
_EDGES_PER_SOURCE = 50

Figures = dict[str, float]


class Api:
    def __init__(self, talaria: Installation) -> None:
        self.talaria = talaria
        self._connection = http.client.HTTPConnection("127.0.0.1", talaria.port, timeout=300)

    def post(self, path: str, **body: object) -> tuple[Any, float]:
        """The answer, and the seconds until its last byte."""
        data, start = json.dumps(body), time.perf_counter()
        self._connection.request("POST", f"/v1/{path}", data, {"Authorization": "Bearer key"})
        response = self._connection.getresponse()
        answer, seconds = response.read(), time.perf_counter() - start
        assert response.status == 200, answer
        return json.loads(answer), seconds

    def bulk(self, items: list[dict[str, object]]) -> float:
        answer, seconds = self.post("memories/bulk", items=items)
        assert answer["accepted_count"] == len(items)
        return seconds


@contextmanager
def serving(**env: str) -> Iterator[Api]:
    with tempfile.TemporaryDirectory() as folder:
        talaria = Installation(Path(folder), SHOMEI_API_KEYS="key:bench", **SWITCHES, **env)
        try:
            talaria.set_up().settle()
            yield Api(talaria)
        finally:
            talaria.stop()


def sentence(n: int) -> str:
    return f"Customer {n} moved to {_CITIES[n % 6]} last spring and asked about {_TOOLS[n % 5]}."


def items(start: int, user_id: str) -> list[dict[str, object]]:
    return [{"messages": sentence(n), "user_id": user_id} for n in range(start, start + BULK_ITEMS)]


def single_adds(count: int = 1_000) -> Figures:
    """One client, one request at a time. Each add is searchable when it is answered."""
    with serving() as api:
        api.post("search", query="warm the index", user_id="u")
        times = [api.post("memories", messages=sentence(n), user_id="u")[1] for n in range(count)]
        found, _ = api.post("search", query=sentence(count - 1), user_id="u")
        assert found["results"][0]["memory"] == sentence(count - 1)
    return {"adds_per_second": count / sum(times)}


def bulk_import(rounds: int = 5) -> Figures:
    """Each round after the first competes with the indexing of those before."""
    with serving() as api:
        times = [api.bulk(items(n * BULK_ITEMS, "u")) for n in range(rounds)]
    return {"bulk_median_seconds": statistics.median(times), "bulk_worst_seconds": max(times)}


def forget_subject(records: int = 10_000) -> Figures:
    """The records are fully indexed, and the installed prompt hook runs back to back meanwhile."""
    with serving() as api, ThreadPoolExecutor(1) as pool:
        talaria = api.talaria
        talaria.add("Run the database migrations before the integration tests.")
        for start in range(0, records, BULK_ITEMS):
            api.bulk(items(start, "u")[: records - start])
        talaria.settle(900)
        api.post("search", query="load the index", user_id="u")

        def hook() -> float:
            start = time.perf_counter()
            assert "migrations" in talaria.prompt("How do I run the integration tests?")
            return (time.perf_counter() - start) * 1000

        idle = [hook() for _ in range(20)]
        forgetting, busy = pool.submit(api.post, "forget", user_id="u"), []
        while not forgetting.done():
            busy.append(hook())
        answer, seconds = forgetting.result()
        assert answer["erased_count"] == records
    return {
        "forget_seconds": seconds,
        "hook_idle_median_ms": statistics.median(idle),
        "hook_during_forget_median_ms": statistics.median(busy),
        "hook_during_forget_worst_ms": max(busy),
    }


def graph_answers(edges: int = 100_000, queries: int = 200) -> Figures:
    """Run without the embedding model, which answers do not use and loading would wait for."""
    rng, sources = random.Random(0), edges // _EDGES_PER_SOURCE

    def source(n: int) -> dict[str, object]:
        people = rng.sample(range(10_000), _EDGES_PER_SOURCE // 2)
        lines = (
            f"Person{p} lives in {rng.choice(_CITIES)}. Person{p} uses {rng.choice(_TOOLS)}."
            for p in people
        )
        return {"messages": "\n".join(lines), "user_id": "u", "occurred_at": 1.7e9 + n * 3600}

    with serving(TALARIA_MODEL_DIR="/nonexistent") as api:
        api.bulk([source(n) for n in range(sources)])
        api.talaria.settle(900)
        figures = {"graph_load_seconds": api.post("graph/answers")[1]}
        for name, scoped in (("one_subject", True), ("page_of_50", False)):
            times = []
            for _ in range(queries):
                subject = f"Person{rng.randrange(10_000)}" if scoped else None
                times.append(api.post("graph/answers", subject=subject)[1] * 1000)
            figures[f"graph_{name}_median_ms"] = statistics.median(times)
            figures[f"graph_{name}_p95_ms"] = statistics.quantiles(times, n=20)[-1]
        sample, _ = api.post("memories", infer=True, **source(sources))
        assert len(sample["claim_ids"]) == _EDGES_PER_SOURCE
    return figures


BENCHMARKS = (single_adds, bulk_import, forget_subject, graph_answers)

if __name__ == "__main__":
    for benchmark in BENCHMARKS:
        for name, value in benchmark().items():
            print(f"{name}: {value:.2f}", flush=True)
