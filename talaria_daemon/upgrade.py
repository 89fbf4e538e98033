"""Lets a running daemon notice that it has been replaced, so that it hands over exactly once."""

import os
import re

import talaria_daemon
from shomei_engine.errors import Unavailable


class Outdated(Unavailable):
    """The daemon is leaving to make way for a newer version. Our clients wait and retry."""

    code = "upgrading"


class Version:
    def __init__(self) -> None:
        self._installed = _installed()

    def is_outdated(self, client_version: str | None) -> bool:
        """An older client is simply served, or two installations would restart it in turns."""
        newer_client = _numbers(client_version or "") > _numbers(talaria_daemon.__version__)
        return newer_client or _installed() not in (None, self._installed)


def _installed() -> int | None:
    """Any reinstall rewrites the file that holds the version. In the middle of one it is absent."""
    try:
        return os.stat(talaria_daemon.__file__).st_mtime_ns
    except FileNotFoundError:
        return None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)[:3]]
