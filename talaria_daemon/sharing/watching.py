"""Says when something may have changed in any of a few folders, which may come and go."""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path

log = logging.getLogger(__name__)

# watchfiles wakes at every step. Its default of 50 ms would keep an idle daemon busy.
_STEP_MS = 400
# How soon a folder that appears, or is replaced, is noticed.
_LOOK_SECONDS = 3
# For systems without notifications, where each look lists every file.
_POLL_SECONDS = 30


class Watch:
    def __init__(self, folders: Callable[[], list[Path]], notify: Callable[[], None]) -> None:
        self._folders, self._notify = folders, notify
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_STEP_MS / 1000):
            try:
                if present := self._present():
                    self._follow(present)
                else:
                    self._stopping.wait(_LOOK_SECONDS)
            except FileNotFoundError:
                continue
            except (OSError, RuntimeError) as error:
                log.warning("a mirror cannot be watched: %s", type(error).__name__)
                self._notify()
                self._stopping.wait(_POLL_SECONDS)

    def _follow(self, present: dict[str, int]) -> None:
        from watchfiles import Change, watch

        batches = watch(
            *present,
            watch_filter=None,
            step=_STEP_MS,
            stop_event=self._stopping,
            rust_timeout=_LOOK_SECONDS * 1000,
            yield_on_timeout=True,
            poll_delay_ms=_POLL_SECONDS * 1000,
        )
        for number, changes in enumerate(batches):
            # Git removes a folder and makes it again, often on the same inode, and the watch dies.
            ended = self._present() != present or any(
                (Change.deleted, folder) in changes for folder in present
            )
            # The first time covers what happened before the watch began.
            if changes or ended or number == 0:
                self._notify()
            if ended:
                return

    def _present(self) -> dict[str, int]:
        return {str(f): os.stat(f).st_ino for f in self._folders() if os.path.isdir(f)}
