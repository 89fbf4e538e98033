"""The daemon's log: ids, counts and stack frames, and never a message that could quote a user."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

_MAX_BYTES = 1 << 20


class _Formatter(logging.Formatter):
    def formatException(self, ei: object) -> str:
        assert isinstance(ei, tuple)
        return "".join(traceback.format_tb(ei[2])) + ei[0].__name__  # type: ignore[no-any-return]


def log_to(path: Path) -> None:
    handler = RotatingFileHandler(path, maxBytes=_MAX_BYTES, backupCount=1, encoding="utf-8")
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Libraries quote requests and arguments in their messages, so only ours are written.
    logging.getLogger().addHandler(logging.NullHandler())
    for package in ("talaria_daemon", "shomei_engine"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
    logging.raiseExceptions = False  # A full disk is reported where it matters.
