"""The daemon's memory, disk and idle CPU. It reads /proc, so it needs Linux."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.report import Figure
from benchmarks.run import SETTLE_SECONDS, Run
from talaria_daemon.client import Client
from tests.support.daemon import Installation

_PROMPTS_A_SESSION = 10
_MEGABYTE = 1e6


def measure(run: Run) -> Iterator[Figure]:
    if sys.platform != "linux":
        yield Figure("Footprint", None, note="needs Linux")
        return
    with run.talaria(run.usual) as talaria:
        talaria.prompt("how do I run the tests?")
        talaria.settle(SETTLE_SECONDS)
        loaded = f"Resident, with the model and {run.usual:,} memories"
        yield Figure(loaded, _megabytes(talaria, "VmRSS"), "MB", at_most=250)
        yield Figure(f"On disk, {run.usual:,} memories", _disk(talaria), "MB")

        total = run.scaled(10_000)
        readings = list(_resident_over(talaria, total))
        course = "after each tenth: " + ", ".join(f"{reading:.0f}" for reading in readings)
        yield Figure(f"Resident after {total:,} prompts", readings[-1], "MB", course, at_most=250)
        yield Figure("Growth after the first tenth", readings[-1] - readings[0], "MB")
        yield Figure("Resident at its peak", _megabytes(talaria, "VmHWM"), "MB")
        yield Figure(f"On disk after {total:,} prompts", _disk(talaria), "MB")

        seconds, before = run.scaled(15, least=1), _cpu_seconds(talaria)
        time.sleep(seconds)
        share = 100 * (_cpu_seconds(talaria) - before) / seconds
        yield Figure("Idle CPU", share, "% of a core", f"over {seconds} s", at_most=0.1)


def _resident_over(talaria: Installation, total: int) -> Iterator[float]:
    """Top-level prompts, sent to the hook's route without the cost of its process."""
    client = Client(talaria.home)
    for count, prompt in enumerate(corpus.prompts(total, "footprint"), 1):
        event = {
            "session_id": f"session-{count // _PROMPTS_A_SESSION}",
            "hook_event_name": "UserPromptSubmit",
            "cwd": str(talaria.repo),
            "current_prompt": prompt,
        }
        client.post("user-prompt-submit", event)
        if count % (total // 10) == 0:
            talaria.settle(SETTLE_SECONDS)
            yield _megabytes(talaria, "VmRSS")


def _megabytes(talaria: Installation, name: str) -> float:
    status = Path(f"/proc/{talaria.pid}/status").read_text()
    return int(re.findall(rf"{name}:\s*(\d+) kB", status)[0]) * 1024 / _MEGABYTE


def _disk(talaria: Installation) -> float:
    files = (path for path in talaria.home.state.rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files) / _MEGABYTE


def _cpu_seconds(talaria: Installation) -> float:
    """By the process's CPU clock, as clock_getcpuclockid(3) names it. /proc counts in 10 ms."""
    return time.clock_gettime(~talaria.pid << 3 | 2)
