"""Measure Talaria through its real interfaces, and print each figure beside its target."""

import argparse
import os
import signal
import sys
import tempfile
import textwrap
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from benchmarks import features, footprint, hooks, learning, locomo, recall, search, v1
from benchmarks.peers import compare
from benchmarks.report import Figure, machine, table
from benchmarks.run import Run

# The peers come after the sections that they are compared with.
SECTIONS: dict[str, Callable[[Run], Iterable[Figure]]] = {
    "hooks": hooks.measure,
    "search": search.measure,
    "recall": recall.measure,
    "locomo": locomo.measure,
    "peers": compare.measure,
    "v1": v1.measure,
    "capture": learning.measure,
    "features": features.measure,
    "footprint": footprint.measure,
}


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--eval", type=path, metavar="FOLDER", help="the measuring sets")
    add("--peers", type=path, metavar="ENV", help="a virtual environment with MemPalace or mem0")
    add("--only", metavar="SECTION,...", default=",".join(SECTIONS), help="of %(default)s")
    add("--quick", action="store_true", help="tiny sizes, to check that it runs")
    add("--keep", type=path, metavar="FOLDER", help="keep seeded stores here, and reuse them")
    add("--seed", action="store_true", help="only fill --keep, so that the next run is short")
    add("--json", type=path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    arguments.only = arguments.only.split(",")
    if unknown := set(arguments.only) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}: choose from {', '.join(SECTIONS)}")
    if arguments.eval and not arguments.eval.is_dir():
        parser.error(f"{arguments.eval} is not a folder")
    if arguments.peers and not (arguments.peers / "bin" / "python").exists():
        parser.error(f"{arguments.peers} is not a virtual environment")
    if arguments.seed and not arguments.keep:
        parser.error("--seed needs --keep")
    return arguments


def run_section(run: Run, name: str) -> dict[str, Any]:
    figures, fault = [], None
    start, load = time.monotonic(), os.getloadavg()[0]
    try:
        for figure in SECTIONS[name](run):
            figures.append(figure)
            run.figures[figure.name] = figure
    except Exception as error:  # noqa: BLE001 - one section's fault must not cost the others
        traceback.print_exc()
        fault = textwrap.shorten(f"{type(error).__name__}: {error}", 300)
    seconds = time.monotonic() - start
    print(f"\n## {name}\n\n{table(figures)}\n")
    if fault:
        print(f"**Stopped early.** {fault}\n")
    print(f"Took {seconds:.0f} s, from a load average of {load:.1f}.", flush=True)
    rows = [msgspec.structs.asdict(figure) | {"met": figure.met} for figure in figures]
    return {"figures": rows, "fault": fault, "seconds": seconds, "load": load}


def main() -> int:
    """A missed target is a result. Only a section that could not finish is a failure."""
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its daemons are stopped.
    with tempfile.TemporaryDirectory(prefix="talaria-benchmark-") as scratch:
        run = Run(Path(scratch), arguments.quick, arguments.keep, arguments.eval, arguments.peers)
        if arguments.seed:
            run.seeded(run.usual // 10)
            run.seeded(run.usual)
            compare.seed(run)
            run.seeded(run.usual * 10)
            return 0
        results: dict[str, Any] = {"machine": machine(), "quick": run.quick, "sections": {}}
        print("# Benchmarks\n", *(f"- {k}: {v}" for k, v in results["machine"].items()), sep="\n")
        if run.quick:
            print("\nA quick run, on stores too small for the targets to mean anything.")
        for name in SECTIONS:
            if name in arguments.only:
                results["sections"][name] = run_section(run, name)
                if arguments.json:
                    arguments.json.write_bytes(msgspec.json.format(msgspec.json.encode(results)))
    return any(section["fault"] for section in results["sections"].values())


if __name__ == "__main__":
    sys.exit(main())
