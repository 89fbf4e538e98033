"""Replaces all of a store's files as one act. The caller holds the store's lock.

The new files are prepared in a folder of their own. Writing a marker there is the commit point:
before it a crash discards them, and after it the next opening finishes moving them in.
"""

import shutil
from pathlib import Path

from shomei_engine.storage.custody import KEY_FILE, MANIFEST, read_manifest
from shomei_engine.storage.files import private_folder, shred, sync, write_private
from shomei_engine.storage.layout import Layout

_FOLDER = "staging"
_MARKER = "committed"


def staging(layout: Layout) -> Layout:
    return layout.inside(_FOLDER)


def commit(layout: Layout) -> None:
    staged = staging(layout)
    for path in (staged.database, staged.data, layout.data, staged.keys, layout.state):
        sync(path)
    write_private(staged.state / _MARKER, b"")


def conclude(layout: Layout) -> None:
    """Move committed files in. Either way, leave no second copy of any key."""
    staged = staging(layout)
    marker = staged.state / _MARKER
    if marker.exists():
        _move_in(staged, layout)
        marker.unlink()
        sync(staged.state)
    for path in [path for path in staged.state.rglob("keys/*") if path.is_file()]:
        shred(path)
    for folder in staged:
        if folder.exists():
            shutil.rmtree(folder)


def _move_in(staged: Layout, layout: Layout) -> None:
    """Each step is skipped once its file has moved, so this can start again from the top."""
    private_folder(layout.keys)
    if staged.database.exists():
        # SQLite would apply the old database's log to the new one.
        for suffix in ("-wal", "-shm"):
            Path(f"{layout.database}{suffix}").unlink(missing_ok=True)
        sync(layout.data)
        _move(staged.database, layout.database)
    if staged.ledger.exists():
        _move(staged.ledger, layout.ledger)
    if (staged.keys / MANIFEST).exists() and read_manifest(staged.keys).custody == "keyring":
        shred(layout.keys / KEY_FILE)
    for name in (layout.slots.name, KEY_FILE, MANIFEST):
        if (staged.keys / name).exists():
            shred(layout.keys / name)
            _move(staged.keys / name, layout.keys / name)


def _move(source: Path, target: Path) -> None:
    source.replace(target)
    sync(target.parent)
