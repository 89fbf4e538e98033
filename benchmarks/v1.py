"""The timings of shomei.py as a section, each beside its target."""

from collections.abc import Iterator

from benchmarks import shomei
from benchmarks.report import Figure, number
from benchmarks.run import Run


def measure(run: Run) -> Iterator[Figure]:
    rate = shomei.single_adds(run.scaled(500))["adds_per_second"]
    yield Figure("Searchable single adds", rate, "a second", at_least=100)

    bulk = shomei.bulk_import(run.scaled(3, least=1))
    name, note = f"Bulk of {shomei.BULK_ITEMS:,}", f"slowest {number(bulk['bulk_worst_seconds'])} s"
    yield Figure(f"{name}, median", bulk["bulk_median_seconds"], "s", note, at_most=1)

    forget = shomei.forget_subject(run.usual)
    yield Figure(f"Forgetting {run.usual:,} records", forget["forget_seconds"], "s", at_most=5)
    note = (
        f"slowest {number(forget['hook_during_forget_worst_ms'])} ms; "
        f"{number(forget['hook_idle_median_ms'])} ms when idle"
    )
    yield Figure("Prompt hook meanwhile", forget["hook_during_forget_median_ms"], "ms", note)

    edges = run.scaled(100_000)
    graph = shomei.graph_answers(edges, run.scaled(200))
    yield Figure(f"Loading a graph of {edges:,} edges", graph["graph_load_seconds"], "s")
    for key, label in (("one_subject", "one subject"), ("page_of_50", "a page of 50")):
        value, p95 = graph[f"graph_{key}_median_ms"], graph[f"graph_{key}_p95_ms"]
        yield Figure(f"Graph answer, {label}", value, "ms", f"p95 {number(p95)} ms", at_most=10)
