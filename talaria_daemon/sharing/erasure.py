"""What an erasure does about the plaintext copies that sharing made, and says of the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shomei_engine.errors import Held
from shomei_engine.record import Purpose
from talaria_daemon.memories.memory import Memory
from talaria_daemon.service import Core
from talaria_daemon.sharing.promotion import entry, files_holding


@contextmanager
def erasing_memory(core: Core, family: str) -> Iterator[list[str]]:
    """Wraps the erasure. The notes are for the user, and are complete once the block ends."""
    revisions = [Memory.of(r) for r in core.vault.records.revisions(family, Purpose.GOVERN)]
    with _erasing(core, revisions) as notes:
        # An undone promotion leaves its text in the file, and no trace in the memory.
        for memory in revisions:
            if not notes and (workspace := core.workspaces.get(memory.workspace_id)):
                root = core.workspaces.place_of(workspace).root
                item = entry(memory.row.title, memory.content)
                notes += map(_promoted, files_holding(root, item))
        yield notes


@contextmanager
def erasing_workspace(core: Core, workspace_id: str) -> Iterator[list[str]]:
    with _erasing(core, core.library.catalog.all(workspace_id)) as notes:
        yield notes


@contextmanager
def erasing_everything(core: Core) -> Iterator[list[str]]:
    """The files go first: afterwards nothing would be left to say where they are."""
    memories = core.library.catalog.all(*(workspace.id for workspace in core.workspaces.all()))
    with _erasing(core, memories) as notes:
        if core.mirrors.settings and core.vault.governance.anything_held():
            raise Held("Something is under a legal hold. Release it first. Nothing was changed.")
        for setting in core.mirrors.settings:
            stubs = core.vault.records.stubs_of_subject(setting.workspace_id, Purpose.AUDIT)
            core.mirrors.mirror(setting).erase({stub.family for stub in stubs})
        yield notes


@contextmanager
def _erasing(core: Core, memories: Sequence[Memory]) -> Iterator[list[str]]:
    promoted = sorted({memory.facts.promoted_to for memory in memories} - {""})
    notes, workspaces = [*map(_promoted, promoted)], {memory.workspace_id for memory in memories}
    with core.vault.records.db.lock:
        mirrors = [core.mirrors.mirror(setting) for setting in core.mirrors.settings]
        for mirror in mirrors:
            mirror.erased, mirror.not_erased = [], []
        yield notes
        for mirror in mirrors:
            path, count = mirror.folder.path, len(mirror.erased)
            notes += [
                f"Could not remove {path / name}. Delete it yourself."
                for name in dict.fromkeys(mirror.not_erased)
            ]
            if count or mirror.workspace_id in workspaces:
                notes.append(
                    f"Removed {count:,} file{'s' * (count != 1)} from the mirror {path}. "
                    "Git history, other checkouts and teammates' copies are beyond its reach."
                )


def _promoted(files: str) -> str:
    return (
        f"Text that was promoted to {files} is beyond its reach, as is that file's git history. "
        "Delete those lines yourself."
    )
