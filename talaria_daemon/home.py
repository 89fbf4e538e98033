"""Where Talaria keeps its files. Every command imports this, so it stays light."""

import os
from pathlib import Path
from typing import NamedTuple

# A Unix socket's path may have about a hundred bytes, so both ends use this name from its folder.
SOCKET = "socket"


class Home(NamedTuple):
    config: Path
    data: Path
    # The key store, ledger, token and log: all that must not travel with a copy of `data`.
    state: Path

    @classmethod
    def at(cls, folder: Path) -> Home:
        folder = folder.expanduser().absolute()
        return cls(folder / "config.toml", folder / "data", folder)

    @classmethod
    def find(cls) -> Home:
        if folder := os.environ.get("TALARIA_HOME"):
            return cls.at(Path(folder))
        from platformdirs import PlatformDirs

        usual = PlatformDirs("talaria")
        return cls(
            usual.user_config_path / "config.toml",
            usual.user_data_path / "data",
            usual.user_state_path,
        )

    @property
    def run(self) -> Path:
        """Holds the socket, the daemon's lock, and the hook with what it needs to start one."""
        return self.state / "run"

    @property
    def lock(self) -> Path:
        return self.run / "daemon.lock"

    @property
    def token(self) -> Path:
        return self.state / "token"

    @property
    def signers(self) -> Path:
        """The public keys that have signed for this home, so that receipts verify offline."""
        return self.state / "signers"

    def known_signers(self) -> list[str]:
        """Oldest first."""
        return self.signers.read_text("ascii").split() if self.signers.exists() else []

    @property
    def log(self) -> Path:
        return self.state / "daemon.log"
