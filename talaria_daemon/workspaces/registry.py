"""The stored workspaces, each found through any of its aliases."""

import math
import os
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.notes import Notes
from shomei_engine.record import Purpose
from shomei_engine.vault import Vault
from talaria_daemon.workspaces.git import Checkout, find_checkout

GLOBAL = "global"


class Workspace(msgspec.Struct, frozen=True):
    id: str
    name: str
    # Where it was first seen, or last if that is gone.
    folder: bytes
    aliases: tuple[str, ...] = ()
    # When each pause began and ended. What was said during one is never learned.
    pauses: tuple[tuple[float, float | None], ...] = ()

    @property
    def paused(self) -> bool:
        return bool(self.pauses) and self.pauses[-1][1] is None

    def ignores(self, said_at: float) -> bool:
        return self.paused or any(a <= said_at <= (b or math.inf) for a, b in self.pauses)


class Place(NamedTuple):
    """A workspace, as seen from one folder."""

    workspace: Workspace
    folder: Path
    checkout: Checkout | None

    @property
    def id(self) -> str:
        return self.workspace.id

    @property
    def root(self) -> Path:
        return self.checkout.root if self.checkout else self.folder

    @property
    def branch(self) -> str:
        return self.checkout.branch if self.checkout else ""

    def is_default(self, branch: str) -> bool:
        return not self.checkout or self.checkout.is_default(branch)


class Workspaces:
    def __init__(self, vault: Vault) -> None:
        self._vault, self._notes = vault, Notes(vault.tenant, "workspace", Workspace)
        self._by_id = {workspace.id: workspace for workspace in self._notes.all()}
        self._by_alias = {alias: w.id for w in self._by_id.values() for alias in w.aliases}

    def all(self) -> list[Workspace]:
        return sorted(self._by_id.values(), key=lambda workspace: workspace.name)

    def get(self, id: str) -> Workspace | None:
        return self._by_id.get(id)

    def named(self, prefix: str) -> Workspace:
        every = self.all()
        found = [w for w in every if w.name == prefix]
        found = found or [w for w in every if w.id.startswith(prefix)]
        if len(found) > 1:
            raise InvalidInput("Several workspaces match. Give more of the id.")
        if not found:
            raise NotFound("There is no such workspace. See `talaria workspace list`.")
        return found[0]

    def place_of(self, workspace: Workspace) -> Place:
        folder = Path(os.fsdecode(workspace.folder))
        return Place(workspace, folder, find_checkout(folder))

    def locate(self, cwd: str) -> Place:
        """The workspace of a folder. One is made the first time that a project is seen."""
        folder, checkout = _inspect(cwd)
        for alias in _bindings(folder, checkout):
            if alias in self._by_alias:
                return Place(self._by_id[self._by_alias[alias]], folder, checkout)
        root, aliases = checkout.root if checkout else folder, _aliases(folder, checkout)
        workspace, unclaimed = self._choose(root, aliases)
        # A prompt must not wait for the writer unless there is something to write.
        if unclaimed or workspace != self._by_id.get(workspace.id):
            with self._vault.transaction():
                workspace = self._claim(*self._choose(root, aliases))
        return Place(workspace, folder, checkout)

    def peek(self, cwd: str) -> Place:
        """Like `locate`, but a project that is new gets a stand-in, which is not stored."""
        folder, checkout = _inspect(cwd)
        aliases = _aliases(folder, checkout)
        if any(alias in self._by_alias for alias in (*_bindings(folder, checkout), *aliases)):
            return self.locate(cwd)
        return Place(replace(_new(folder), id=aliases[-1]), folder, checkout)

    def bind(self, cwd: str, target: Workspace | None) -> Workspace:
        """Tie a folder and all below it to a workspace, or to a new one of its own."""
        folder, checkout = _inspect(cwd)
        with self._vault.transaction():
            return self._claim(target or _new(folder), _bindings(folder, checkout)[:1])

    def set_paused(self, id: str, paused: bool) -> Workspace:
        with self._vault.transaction():
            workspace, now = self._by_id[id], time.time()
            if workspace.paused == paused:
                return workspace
            earlier = workspace.pauses if paused else workspace.pauses[:-1]
            began = now if paused else workspace.pauses[-1][0]
            # If the clock has gone back since, there is no telling when the pause began.
            latest = (began if began <= now else 0.0, None if paused else now)
            return self._save(replace(workspace, pauses=(*earlier, latest)))

    def _choose(self, root: Path, aliases: list[str]) -> tuple[Workspace, list[str]]:
        """The workspace for these aliases, and those of them that it has yet to claim.

        A checkout keeps a workspace that is in use, even if its new remote names another.
        """
        plain = _path_alias("folder", root)  # Its alias before `git init`, if it had one.
        ids = dict.fromkeys(self._by_alias[a] for a in (*aliases, plain) if a in self._by_alias)
        known = [self._by_id[id] for id in ids]
        used = list(filter(self._in_use, known)) if len(known) > 1 else known
        workspace = used[0] if used else known[-1] if known else _new(root)
        if not os.path.exists(workspace.folder) and os.path.exists(root):
            workspace = replace(workspace, folder=os.fsencode(root))
        if plain not in aliases and plain in workspace.aliases:
            workspace = replace(workspace, aliases=tuple(set(workspace.aliases) - {plain}))
        taken = {alias for owner in (workspace, *used) for alias in owner.aliases}
        return workspace, [alias for alias in aliases if alias not in taken]

    def _in_use(self, workspace: Workspace) -> bool:
        records = self._vault.records
        where, parameters = records.within([workspace.id])
        return workspace.paused or bool(
            records.stubs(Purpose.GOVERN, f"{where} LIMIT 1", *parameters)
        )

    def _claim(self, workspace: Workspace, aliases: list[str]) -> Workspace:
        for id in {self._by_alias.get(alias, workspace.id) for alias in aliases} - {workspace.id}:
            other = self._by_id[id]
            self._save(replace(other, aliases=tuple(sorted(set(other.aliases) - set(aliases)))))
        return self._save(replace(workspace, aliases=tuple(sorted({*workspace.aliases, *aliases}))))

    def _save(self, workspace: Workspace) -> Workspace:
        if workspace != self._by_id.get(workspace.id):
            self._notes.put(workspace.id, workspace)
            self._vault.records.db.after_commit(lambda: self._remember(workspace))
        return workspace

    def _remember(self, workspace: Workspace) -> None:
        self._by_id = self._by_id | {workspace.id: workspace}
        others = {alias: id for alias, id in self._by_alias.items() if id != workspace.id}
        self._by_alias = others | dict.fromkeys(workspace.aliases, workspace.id)


def _inspect(cwd: str) -> tuple[Path, Checkout | None]:
    try:
        if not os.path.isabs(cwd):
            raise ValueError
        folder = Path(os.path.realpath(cwd))
    except ValueError:
        raise InvalidInput("`cwd` must be an absolute path.") from None
    return folder, find_checkout(folder)


def _new(root: Path) -> Workspace:
    return Workspace(
        str(uuid.uuid4()), root.name.encode(errors="replace").decode(), os.fsencode(root)
    )


def _path_alias(kind: str, path: Path) -> str:
    return f"{kind} {str(path)!a}"


def _aliases(folder: Path, checkout: Checkout | None) -> list[str]:
    if not checkout:
        return [_path_alias("folder", folder)]
    remote = checkout.remote()
    return [*checkout.identities(), *([f"remote {remote}"] if remote else [])]


def _bindings(folder: Path, checkout: Checkout | None) -> list[str]:
    """Nearest first. Inside a repository they are relative to it, so that they move with it."""
    absolute = [_path_alias("bound", path) for path in (folder, *folder.parents)]
    if not checkout:
        return absolute
    kind, inner = f"bound {checkout.identities()[0]}", folder.relative_to(checkout.root)
    return [*(_path_alias(kind, path) for path in (inner, *inner.parents)), *absolute]
