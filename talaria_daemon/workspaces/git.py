"""Reads what we need of a git checkout straight from its files: a prompt cannot wait for git."""

import hashlib
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from talaria_daemon.workspaces.birth import birth_ns

_USUAL_DEFAULTS = ("main", "master", "trunk")
_REMOTE = re.compile(r'^[ \t]*\[remote "([^"\n]*)"\][^[]*?^[ \t]*url[ \t]*=[ \t]*(.+)', re.M | re.I)
# [scheme://][credentials@]host[:port][:/]path, which covers the URL and the scp forms.
_ADDRESS = re.compile(
    r"(?:\w[\w+.-]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/]*@)?([^/:]+):(?!//))(.+)"
)
# What Azure DevOps and Bitbucket Server put in only one of a repository's two addresses.
_ROUTING = re.compile(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/")
_READ_BYTES = 1 << 16
_GIT_SECONDS = 5


class Checkout(NamedTuple):
    root: Path
    git_dir: Path
    # Shared by all worktrees of the repository.
    common_dir: Path

    @property
    def branch(self) -> str:
        """Empty when the head is detached, or kept in a reftable, which leaves a decoy here."""
        name = _read(self.git_dir / "HEAD").partition("refs/heads/")[2].strip()
        return "" if name == ".invalid" else name

    def is_default(self, branch: str) -> bool:
        return branch in ("", self._remote_default(), *_USUAL_DEFAULTS)

    def remote(self) -> str | None:
        """`host/path` of the origin, or else of the first remote. Never its credentials."""
        remotes = dict(_REMOTE.findall(_read(self.common_dir / "config")))
        url = (remotes.get("origin") or next(iter(remotes.values()), "")).strip().strip('"')
        if (local := url.removeprefix("file://")).startswith("/"):
            return os.path.normpath(local).removesuffix(".git").rstrip("/")
        if not (found := _ADDRESS.fullmatch(url)):
            return None
        host = (found[1] or found[2]).lower().removeprefix("ssh.")
        path = found[3].lower().partition("?")[0].strip("/").removesuffix(".git")
        return f"{host}/{_ROUTING.sub('', path)}"

    def identities(self) -> list[str]:
        """Names that follow a repository when it moves, and that a new one at its path lacks."""
        # Inodes are reused, so a time goes with one. Git writes this file when it makes the
        # repository and never again, and a move to another disk keeps its time. It is absent
        # when the user has a template of their own.
        description = self.common_dir / "description"
        born = description.stat().st_mtime_ns if description.exists() else birth_ns(self.common_dir)
        names = [f"inode {self.common_dir.stat().st_ino} {born}"]
        # The inode changes on a move to another disk; the first line of the log does not.
        if born and (first := _read(self.common_dir / "logs/HEAD", 512).partition("\n")[0]):
            names.append(f"log {hashlib.sha256(first.encode()).hexdigest()} {born}")
        return names

    def has_merged(self, branch: str) -> bool:
        """Whether work done on `branch` has reached the default branch. This one does run git.

        A branch that is gone counts as merged, since that is all that a squash leaves of it.
        """
        ref = f"refs/heads/{branch}"
        if not self._git("for-each-ref", ref):
            return True
        for default in filter(None, (self._remote_default(), *_USUAL_DEFAULTS)):
            for target in (f"refs/heads/{default}", f"refs/remotes/origin/{default}"):
                if self._git("for-each-ref", f"--merged={target}", ref):
                    # A branch with no commit of its own is trivially contained in its parent.
                    return "commit" in self._git("reflog", "--format=%gs", ref)
        return False

    def _remote_default(self) -> str:
        head = _read(self.common_dir / "refs/remotes/origin/HEAD")
        return head.partition("refs/remotes/origin/")[2].strip()

    def _git(self, *arguments: str) -> str:
        command = ["git", f"--git-dir={self.common_dir}", *arguments]
        done = subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS, check=False)
        return done.stdout.decode(errors="replace")


def find_checkout(folder: Path) -> Checkout | None:
    """A repository at or above the home folder holds dotfiles, and is not every project's."""
    home = Path.home().resolve()
    for root in (folder, *folder.parents):
        if home.is_relative_to(root):
            return None
        git_dir = root / ".git"
        if pointer := _read(git_dir).partition("gitdir:")[2].strip():
            git_dir = root / pointer
        if _read(git_dir / "HEAD"):
            return Checkout(root, git_dir, git_dir / _read(git_dir / "commondir").strip())
    return None


def _read(path: Path, limit: int = _READ_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return file.read(limit).decode(errors="replace")
    except OSError:
        return ""
