"""The measurements of capture.py as a section, each beside its target."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import capture
from benchmarks.report import Figure
from benchmarks.run import Run

_SETS = ("capture-messages.jsonl", "capture-updates.jsonl")
# Optional, and shaped like capture-messages.jsonl.
_REAL = "real-messages.jsonl"
_QUICK_ROWS = 3


def measure(run: Run) -> Iterator[Figure]:
    yield _backfill(run, "Backfill", capture.short_requests())
    if not (run.sets and all(map(run.files, _SETS))):
        yield Figure("Capture and updates", None, note="needs capture-*.jsonl in --eval")
        return
    folder = _shortened(run.sets, run.folder()) if run.quick else run.sets

    yield from _kept(capture.measure_capture(folder / _SETS[0]))
    if (folder / _REAL).exists():
        real = capture.measure_capture(folder / _REAL)
        yield from _kept(real, ", real messages")
        yield _backfill(run, "Backfill, real messages", real["passed_over"])

    for how, found in capture.measure_updates(folder).items():
        for name, pairs, least, most in (
            ("stale", "supersedes", None, 0.10),
            ("fresh", "supersedes", 0.75, None),
            ("doubled", "duplicate", None, 0.25),
            ("lost", "independent", None, 0),
        ):
            note = f"{found[pairs]} pairs"
            yield Figure(f"Updates, {how}: {name}", found[name], "", note, least, most)


def _kept(kept: capture.Row, of: str = "") -> Iterator[Figure]:
    right, labelled = kept["rightly_kept"], kept["labelled"]
    yield Figure(f"Capture recall{of}", kept["recall"], "", f"{right} of {labelled}", 0.70)
    note = f"{right} of {kept['kept']}"
    yield Figure(f"Capture precision{of}", kept["precision"], "", note, 0.95)
    note = f"{kept['falsely_kept']} of {kept['messages'] - labelled}"
    yield Figure(f"False keeps{of}", kept["false_keeps"], "", note, at_most=0.01)


def _backfill(run: Run, name: str, requests: Iterable[str]) -> Figure:
    read = capture.measure_backfill(requests, run.scaled(200))
    note = f"{read['megabytes']} MB, {read['messages']} messages, {read['learned']} learned"
    return Figure(name, read["mb_per_second"], "MB a second", note, at_least=100)


def _shortened(sets: Path, folder: Path) -> Path:
    for name in _SETS:
        lines = (sets / name).read_bytes().splitlines(keepends=True)
        (folder / name).write_bytes(b"".join(lines[:_QUICK_ROWS]))
    return folder
