"""Figures, their targets, and the Markdown that shows them."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct


class Figure(Struct, frozen=True):
    name: str
    # None if it was not measured, and then the note says why.
    value: float | None
    unit: str = ""
    note: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.value is None:
            return None
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most

    def cells(self) -> list[str]:
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = "".join(f"{s} {bound:g} {self.unit}" for s, bound in bounds if bound is not None)
        value = "not measured" if self.value is None else f"{number(self.value)} {self.unit}"
        verdict = {None: "", True: "yes", False: "**no**"}[self.met]
        return [self.name, value.strip(), target.strip(), verdict, self.note]


def number(value: float) -> str:
    size = abs(value)
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.{0 if size >= 100 else 1 if size >= 10 else 2 if size >= 1 else 3}f}"


def table(figures: Iterable[Figure]) -> str:
    rows: list[Sequence[str]] = [("Figure", "Measured", "Target", "Met", "Notes"), ("---",) * 5]
    rows += [figure.cells() for figure in figures]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def machine() -> dict[str, str]:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text() if details.exists() else "")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    commit = subprocess.run(
        ["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"],
        capture_output=True,
        text=True,
        check=False,
    )
    return {
        "Processor": f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores",
        "Memory": f"{memory / 2**30:.0f} GiB",
        "System": f"{platform.system()} {platform.release()}",
        "Python": platform.python_version(),
        "Commit": commit.stdout.strip() or "unknown",
    }
