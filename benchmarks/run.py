"""What the sections of one run share: its sizes, its scratch homes and its seeded stores."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import corpus
from benchmarks.report import Figure
from shomei_engine.errors import Error
from tests.support.daemon import Installation, git

# Long enough to index the largest store on a busy machine.
SETTLE_SECONDS = 3600
_ROWS_AN_IMPORT = 10_000
# About a second of indexing.
_SHORT_QUEUE = 200
# A workspace is known by its remote, so a copy of a store finds its memories from any folder.
_REMOTE = "https://example.com/benchmark.git"


@dataclass
class Run:
    scratch: Path
    quick: bool = False
    keep: Path | None = None
    sets: Path | None = None
    peers: Path | None = None
    # By name, so that a later section can compare with an earlier one.
    figures: dict[str, Figure] = field(default_factory=dict)

    def scaled(self, full: int, least: int = 2) -> int:
        return max(full // 50, least) if self.quick else full

    @property
    def usual(self) -> int:
        """The number of memories at which the speed targets are set."""
        return self.scaled(10_000)

    @property
    def stores(self) -> Path:
        return self.keep or self.scratch

    def files(self, pattern: str) -> list[Path]:
        found = sorted(self.sets.glob(pattern)) if self.sets else []
        return found[:1] if self.quick else found

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @contextmanager
    def talaria(self, memories: int = 0) -> Iterator[Installation]:
        """A running daemon with its hooks installed, in a home that is thrown away afterwards."""
        root = self.folder()
        if memories:
            no_sockets = shutil.ignore_patterns("run")
            shutil.copytree(self.seeded(memories), root / "talaria", True, no_sockets)
        with _installed(root) as talaria:
            talaria.set_up().start()
            talaria.settle(SETTLE_SECONDS)
            status = talaria.op("status")
            if fault := status["reason"] or status["degraded_reason"]:
                raise RuntimeError(f"The daemon is not fit to be measured: {fault}")
            yield talaria
        shutil.rmtree(root)

    def rows(self, memories: int) -> list[dict[str, str]]:
        """Kept with the stores, so that every system holds the same even if the corpus changes."""
        path = self.stores / f"memories-{memories}.jsonl"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_rows(path.with_suffix(".part"), corpus.memories(memories)).rename(path)
        return [json.loads(line) for line in path.read_text().splitlines()]

    def seeded(self, memories: int) -> Path:
        """A stopped home with that many memories, all indexed. Sections work on copies of it."""
        root, rows = self.stores / f"talaria-{memories}", self.rows(memories)
        held = _memories_in(root, rows[0]["content"]) if root.exists() else 0
        if root.exists() and not held:
            # If a new home does not start either, the fault is not the store's, and it stays.
            with _installed(self.folder()) as fresh:
                fresh.start().op("search", query="anything")
            shutil.rmtree(root)
        if held < memories:
            print(f"Seeding {memories - held:,} of {memories:,} memories.", file=sys.stderr)
            with _installed(root) as talaria:
                load(talaria.start(), rows[held:])
        return root / "talaria"


def load(talaria: Installation, rows: Sequence[dict[str, str]], cwd: Path | None = None) -> None:
    """Import the rows as verified, and wait until they can all be found."""
    for start in range(0, len(rows), _ROWS_AN_IMPORT):
        talaria.op("import", cwd=cwd, rows=rows[start : start + _ROWS_AN_IMPORT], verified=True)
        _wait_for_index(talaria)


def write_rows(path: Path, rows: Sequence[dict[str, str]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@contextmanager
def _installed(root: Path) -> Iterator[Installation]:
    shutil.rmtree(root / "projects", ignore_errors=True)
    talaria = Installation(root)
    git(talaria.repo, "remote", "add", "origin", _REMOTE)
    try:
        yield talaria
    finally:
        talaria.stop()


def _memories_in(root: Path, known: str) -> int:
    """0 if it no longer opens or searches. Any migration is done here, and not in each copy."""
    with _installed(root) as talaria:
        try:
            if talaria.run("daemon", "start", code=None).returncode:
                return 0
            listed = talaria.op("workspaces")
            _wait_for_index(talaria)
            found = talaria.op("search", query=known, limit=100)["items"]
        except Error:
            return 0
    counts = {item["workspace_id"]: int(item["memories"]) for item in listed["items"]}
    return counts[listed["current"]] if any(m["content"] == known for m in found) else 0


def _wait_for_index(talaria: Installation) -> None:
    # Counting a long queue is work too, so it is done seldom.
    while talaria.op("status")["pending_jobs"] > _SHORT_QUEUE:
        time.sleep(1)
    talaria.settle(SETTLE_SECONDS)
