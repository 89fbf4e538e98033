"""The measurements of capture.py as a section, each beside its target."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import capture
from benchmarks.report import Figure
from benchmarks.run import Run

_SETS = ("capture-messages.jsonl", "capture-updates.jsonl")
_QUICK_ROWS = 3


def measure(run: Run) -> Iterator[Figure]:
    read = capture.measure_backfill(run.scaled(200))
    note = f"{read['megabytes']} MB of transcripts, {read['learned']} learned"
    yield Figure("Backfill", read["mb_per_second"], "MB a second", note, at_least=100)
    if not (run.sets and all(map(run.files, _SETS))):
        yield Figure("Capture and updates", None, note="needs capture-*.jsonl in --eval")
        return
    folder = _shortened(run.sets, run.folder()) if run.quick else run.sets

    kept = capture.measure_capture(folder)
    right, others = kept["rightly_kept"], kept["messages"] - kept["labelled"]
    yield Figure("Capture recall", kept["recall"], "", f"{right} of {kept['labelled']}", 0.70)
    yield Figure("Capture precision", kept["precision"], "", f"{right} of {kept['kept']}", 0.95)
    note = f"{kept['falsely_kept']} of {others}"
    yield Figure("False keeps", kept["false_keeps"], "", note, at_most=0.01)

    for how, found in capture.measure_updates(folder).items():
        for name, pairs, least, most in (
            ("stale", "supersedes", None, 0.10),
            ("fresh", "supersedes", 0.75, None),
            ("doubled", "duplicate", None, 0.25),
            ("lost", "independent", None, 0),
        ):
            note = f"{found[pairs]} pairs"
            yield Figure(f"Updates, {how}: {name}", found[name], "", note, least, most)


def _shortened(sets: Path, folder: Path) -> Path:
    for name in _SETS:
        lines = (sets / name).read_bytes().splitlines(keepends=True)
        (folder / name).write_bytes(b"".join(lines[:_QUICK_ROWS]))
    return folder
