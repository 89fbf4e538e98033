"""The mirror, and promotion into an instructions file."""

import os
from pathlib import Path

from shomei_engine.errors import Conflict, InvalidInput, NotFound, Unavailable
from shomei_engine.storage.files import faults_of
from talaria_daemon.memories import verbs
from talaria_daemon.memories.memory import Memory, as_uuid
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import summary
from talaria_daemon.sharing.mirrors import Setting

DEFAULT_FOLDER = ".talaria/memories"


@operation("mirror-enable", user_only=True)
def enable(call: Call, folder: str | None = None) -> Reply:
    place, mirrors = call.project, call.core.mirrors
    if folder is not None and (not folder or "\0" in folder):
        raise InvalidInput("That is not a folder's name.")
    earlier = [
        s.path
        for s in mirrors.settings
        if (s.workspace_id, s.root) == (place.id, os.fsencode(place.root))
    ]
    usual = earlier[-1] if earlier else place.root / DEFAULT_FOLDER
    asked = Path(os.path.normpath(place.folder / folder)) if folder else usual
    with faults_of(asked):
        path = Path(os.path.realpath(asked))
        _check_folder(call, asked, path)
        if path not in (*earlier, place.root / DEFAULT_FOLDER):
            _refuse_documents(path)
        path.mkdir(parents=True, exist_ok=True)
    return _synced(call, mirrors.enable(place, path), restore=True)


@operation("mirror-disable", user_only=True)
def disable(call: Call) -> Reply:
    setting = call.core.mirrors.enabled(call.project.id)
    call.core.mirrors.disable(call.project.id)
    return {"enabled": False, "folder": setting and _shown(setting.path)}


@operation("mirror-status")
def status(call: Call) -> Reply:
    setting = call.core.mirrors.enabled(call.project.id)
    return _synced(call, setting, restore=False) if setting else {"enabled": False, "folder": None}


@operation("mirror-sync", user_only=True)
def sync(call: Call) -> Reply:
    if not (setting := call.core.mirrors.enabled(call.project.id)):
        raise NotFound("This workspace has no mirror. Run `talaria mirror enable`.")
    return _synced(call, setting, restore=True)


@operation("promotion", user_only=True)
def promotion(call: Call, id: str, revision_id: str | None = None) -> Reply:
    """What the command needs to plan the edit, which it makes itself once the user has seen it."""
    memory = _promotable(call, id, revision_id)
    return {
        "memory_id": as_uuid(memory.id),
        "revision_id": as_uuid(memory.record.id),
        "row": memory.row,
        # In hex, since a path need not be text.
        "root": os.fsencode(call.project.root).hex(),
        "agents": list(call.core.capture.watched()),
    }


@operation("promote", user_only=True)
def promote(call: Call, id: str, revision_id: str, to: str) -> Reply:
    memory = _promotable(call, id, revision_id)
    return summary(call.library, call.library.mark(memory, promoted_to=to)) | {"promoted_to": to}


def _promotable(call: Call, id: str, revision_id: str | None) -> Memory:
    memory = call.memory(id)
    verbs.expect_revision(memory, id, revision_id)
    if not (memory.verified and memory.active):
        raise Conflict(
            "Only an active, verified memory can be promoted. Confirm or restore it first."
        )
    if memory.workspace_id != call.project.id:
        raise Conflict("It is global or another project's, and those projects would lose it.")
    return memory


def _check_folder(call: Call, asked: Path, path: Path) -> None:
    root, home = call.project.root, call.talaria.home
    if asked.is_relative_to(root) and not path.is_relative_to(root):
        raise InvalidInput(f"{_shown(asked)} is a link out of the project. Name another folder.")
    if root.is_relative_to(path) or (path / ".git").exists() or ".git" in path.parts:
        raise InvalidInput(f"The mirror needs a folder of its own, such as {DEFAULT_FOLDER}.")
    if path.exists() and not path.is_dir():
        raise InvalidInput(f"{_shown(path)} is a file. Name a folder.")
    if any(path.is_relative_to(folder.resolve()) for folder in (home.state, home.data)):
        raise InvalidInput("Talaria's own folders hold no plaintext. Name another.")
    for other in call.core.mirrors.settings:
        overlaps = path.is_relative_to(other.path) or other.path.is_relative_to(path)
        if overlaps and other.enabled and other.workspace_id != call.project.id:
            raise Conflict(f"{_shown(other.path)} mirrors another workspace. Name another folder.")


def _refuse_documents(path: Path) -> None:
    """Each file would become a memory, and purging that would delete the user's document."""
    from talaria_daemon.sharing.folder import Folder, is_named_for  # Brings in the YAML parser.

    folder = Folder(path)
    files = folder.read(folder.listing())
    if files and not any(file.id and is_named_for(file) for file in files):
        raise InvalidInput(
            f"{_shown(path)} holds Markdown files that are not a mirror's. Name a new folder. "
            "To read those files in, use `talaria import`."
        )


def _synced(call: Call, setting: Setting, *, restore: bool) -> Reply:
    mirrors, place = call.core.mirrors, call.project
    mirrors.sync(setting, restore=restore)
    mirror = mirrors.mirror(setting)
    if mirror.fault:
        raise Unavailable(_shown(mirror.fault))
    problems = list(mirror.problems.values())
    if not mirrors.place(setting):
        problems.append("Its checkout has gone. Run `talaria mirror enable` in this one.")
    if place.workspace.paused:
        problems.append("The workspace is paused, so edits are not read until it is resumed.")
    memories = call.library.catalog.all(place.id)
    return {
        "enabled": True,
        "folder": _shown(setting.path),
        **mirror.survey(),
        "to_review": sum(m.active and m.facts.via == "mirror" and not m.verified for m in memories),
        "problems": [_shown(problem) for problem in problems],
    }


def _shown(text: Path | str) -> str:
    """A file's name need not be valid text."""
    return str(text).encode(errors="replace").decode()
