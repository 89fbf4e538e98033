"""Parts that are slow to load and may fail to: the store, the model and the scanner."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from shomei_engine.errors import Unavailable

if TYPE_CHECKING:
    from shomei_engine.retrieval.model import Embedder


class Part[T]:
    """Loads on first use. After a failure it tries again, but not more often than `retry_after`."""

    def __init__(self, load: Callable[[], T], retry_after: float) -> None:
        self._load, self._retry_after = load, retry_after
        self._lock = threading.Lock()
        self._retry_at = 0.0
        self.loaded: T | None = None
        self.fault: str | None = None

    def get(self) -> T:
        if self.loaded is not None:
            return self.loaded
        with self._lock:
            if self.loaded is None and time.monotonic() >= self._retry_at:
                try:
                    self.loaded, self.fault = self._load(), None
                except Unavailable as error:
                    self.fault, self._retry_at = str(error), time.monotonic() + self._retry_after
            if self.loaded is None:
                raise Unavailable(self.fault)
            return self.loaded

    def get_or_none(self) -> T | None:
        try:
            return self.get()
        except Unavailable:
            return None

    @contextmanager
    def unloaded(self) -> Iterator[T | None]:
        """Give up what is loaded, and make every use wait until the block ends."""
        with self._lock:
            old, self.loaded, self._retry_at = self.loaded, None, 0.0
            yield old


def load_embedder(model_dir: str) -> Embedder:
    from shomei_engine.retrieval.model import Embedder, cached_model

    folder = Path(model_dir).expanduser() if model_dir else cached_model()
    if folder is None:
        raise Unavailable("The embedding model is not downloaded. Run `talaria doctor --repair`.")
    return Embedder(folder)
