"""Keeps the root key, in the system keyring or in a private file."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from shomei_engine.errors import Unavailable
from shomei_engine.sealing import Key, new_id
from shomei_engine.storage.files import write_private

Custody = Literal["keyring", "file"]

MANIFEST = "store.json"
KEY_FILE = "root.key"
_SERVICE = "shomei-engine"
# A keyring can wait for ever on an unlock dialog that nobody sees.
KEYRING_SECONDS = 5.0
# A call that hangs cannot be cancelled, and each has a thread and perhaps a dialog of its own.
_calls_left = threading.Semaphore(3)


class Manifest(msgspec.Struct, frozen=True):
    """Names the root key and recognises it. It holds no secret."""

    store_id: str
    custody: Custody
    check: str


def create_root(folder: Path, wanted: Custody | None, key: Key, store_id: str = "") -> Manifest:
    """Put `key` in custody, and write the manifest only once the key has been read back."""
    store_id = store_id or new_id()
    manifest = Manifest(store_id, wanted or "keyring", _check(key, store_id))
    if manifest.custody == "keyring":
        try:
            _ask_keyring(lambda: _save_in_keyring(store_id, key))
            _read_root(folder, manifest)
        except Unavailable:
            if wanted:
                raise
            manifest = msgspec.structs.replace(manifest, custody="file")
    if manifest.custody == "file":
        write_private(folder / KEY_FILE, key.material.hex().encode())
        _read_root(folder, manifest)
    write_private(folder / MANIFEST, msgspec.json.encode(manifest))
    return manifest


def open_root(folder: Path) -> tuple[Manifest, Key]:
    manifest = read_manifest(folder)
    return manifest, _read_root(folder, manifest)


def read_manifest(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except FileNotFoundError, ValueError:
        raise Unavailable(
            f"{folder / MANIFEST} is missing or damaged, so the stored records cannot be opened. "
            "Put the key folder back, or restore a backup."
        ) from None


def _read_root(folder: Path, manifest: Manifest) -> Key:
    if manifest.custody == "keyring":
        place = f"the keyring (service {_SERVICE}, account {manifest.store_id})"
        text = _ask_keyring(lambda: _find_in_keyring(manifest.store_id))
    else:
        path = folder / KEY_FILE
        place, text = str(path), path.read_text("latin-1") if path.exists() else None
    if text is None:
        raise Unavailable(
            f"The root key is missing from {place}. Put it back, or restore a backup."
        )
    wrong = Unavailable(
        f"The root key in {place} is not this store's. Put the right one back, or restore a backup."
    )
    try:
        key = Key(bytes.fromhex(text))
    except ValueError:
        raise wrong from None
    if _check(key, manifest.store_id) != manifest.check:
        raise wrong
    return key


def _check(key: Key, store_id: str) -> str:
    return key.derive("root check").digest("store", store_id.encode())


def _find_in_keyring(store_id: str) -> str | None:
    import keyring  # Slow to import, and file custody never needs it.

    return keyring.get_password(_SERVICE, store_id)


def _save_in_keyring(store_id: str, key: Key) -> None:
    import keyring

    if keyring.get_password(_SERVICE, store_id) is None:
        keyring.set_password(_SERVICE, store_id, key.material.hex())


def _ask_keyring(call: Callable[[], str | None]) -> str | None:
    answer: Future[str | None] = Future()

    def ask() -> None:
        try:
            answer.set_result(call())
        except Exception as error:  # noqa: BLE001 - each back end raises classes of its own
            answer.set_exception(error)
        finally:
            _calls_left.release()

    failure: BaseException | None = TimeoutError()
    if _calls_left.acquire(timeout=KEYRING_SECONDS):
        threading.Thread(target=ask, daemon=True).start()
        with suppress(TimeoutError):
            failure = answer.exception(KEYRING_SECONDS)
    if failure:
        raise Unavailable(
            f"The keyring is locked or does not answer ({type(failure).__name__}). "
            "Unlock it and retry, or restart the daemon. A new store can use file custody instead."
        )
    return answer.result()
