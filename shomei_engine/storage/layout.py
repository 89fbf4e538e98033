"""Where a store's files are."""

from pathlib import Path
from typing import NamedTuple


class Layout(NamedTuple):
    """`data` holds only sealed rows and may be copied freely. `state` holds what opens them."""

    data: Path
    state: Path

    @property
    def database(self) -> Path:
        return self.data / "records.db"

    @property
    def keys(self) -> Path:
        return self.state / "keys"

    @property
    def slots(self) -> Path:
        return self.keys / "slots"

    @property
    def ledger(self) -> Path:
        return self.state / "ledger"

    def inside(self, name: str) -> Layout:
        """Another store's place, on the same file systems, so that its files can be moved here."""
        return Layout(self.data / name, self.state / name)
