"""Wall-clock timing, in milliseconds."""

import math
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.report import Figure, number


def timed(work: Callable[..., object], /, *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def process(
    argv: Sequence[str | Path],
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> tuple[float, bytes]:
    """From start to exit, and what it printed. No timeout: with one, Python waits by polling."""
    start = time.perf_counter()
    done = subprocess.run(
        argv, input=stdin, env=env or {}, cwd=cwd, capture_output=True, check=False
    )
    elapsed = (time.perf_counter() - start) * 1000
    if done.returncode:
        raise RuntimeError(f"{argv} exited with {done.returncode}: {done.stderr.decode()[-2000:]}")
    return elapsed, done.stdout


def percentile(samples: Sequence[float], share: float) -> float:
    """By nearest rank, so that it is always a time that was really seen."""
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


def latency(name: str, samples: Sequence[float], note: str = "") -> Figure:
    spread = f"median of {len(samples)}, p95 {number(percentile(samples, 0.95))} ms"
    return Figure(name, median(samples), "ms", "; ".join(filter(None, (spread, note))))
