"""What every agent offers, and the parts that are the same for all."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import ClassVar, Self

import msgspec

from shomei_engine.errors import Conflict
from talaria_daemon.agents.edit import Edit
from talaria_daemon.agents.events import Batch, Watermark
from talaria_daemon.agents.transcript import Parser, read_batches

MCP_NAME = "talaria"


class Installation(msgspec.Struct, frozen=True):
    """What an agent's settings say about Talaria."""

    # Our hook command for each event that has one.
    commands: dict[str, str]
    # There are hooks of ours, and the agent needs no further approval to run them.
    approved: bool
    mcp: bool
    # Why the agent would run none or only some of them, and what to change.
    disabled: str | None


class Agent(ABC):
    # Also the name of its program, and of its default folder after a dot.
    name: ClassVar[str]
    label: ClassVar[str]
    folder_variable: ClassVar[str]
    transcript_folders: ClassVar[tuple[str, ...]]
    parser: ClassVar[type[Parser]]

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def at(self, folder: Path) -> Self:
        """This agent with a fixed folder, for a process that lacks the user's environment."""
        return type(self)(folder)

    def folder(self) -> Path:
        return self._chosen_folder() or Path.home() / f".{self.name}"

    def present(self) -> bool:
        """Whether it is on PATH or has been used, which an editor's extension also counts as."""
        return shutil.which(self.name) is not None or self.folder().is_dir()

    @abstractmethod
    def plan_install(
        self, hook_command: Callable[[str], str], mcp_argv: list[str], *, trust: bool
    ) -> list[Edit]:
        """The edits that add our hooks and MCP server. `trust` also approves those hooks."""

    @abstractmethod
    def plan_remove(self) -> list[Edit]:
        """The edits that undo `plan_install`."""

    @abstractmethod
    def inspect(self) -> Installation:
        """What is installed now. Like planning, it refuses an invalid file."""

    def owns(self, path: Path) -> bool:
        """Whether `path`, with links followed, is a session's transcript in our agent's folder."""
        try:
            real = path.resolve(strict=True)
            return real.is_file() and any(
                real.is_relative_to(root) and self._is_session(real.relative_to(root))
                for root in ((self.folder() / name).resolve() for name in self.transcript_folders)
            )
        except OSError, ValueError, RuntimeError:
            # Missing or unreadable; a NUL in the name; a loop of links.
            return False

    def transcripts(self) -> Iterator[Path]:
        for name in self.transcript_folders:
            for folder, subfolders, files in os.walk(self.folder() / name):
                subfolders.sort()
                yield from filter(self.owns, (Path(folder, file) for file in sorted(files)))

    def read(self, path: Path, mark: Watermark | None) -> Iterator[Batch]:
        """Stream what is new since `mark`. Check a path from outside with `owns` first."""
        return read_batches(path, mark, self.parser)

    @abstractmethod
    def _is_session(self, relative: Path) -> bool:
        """Whether this place within a transcript folder is that of a session."""

    def _chosen_folder(self) -> Path | None:
        chosen = self._folder or os.environ.get(self.folder_variable)
        return Path(chosen).absolute() if chosen else None


def is_our_server(server: Mapping[str, object]) -> bool:
    """Ours is started by a command. One at a URL only shares its name."""
    return "command" in server


def check_name_is_free(server: Mapping[str, object], path: Path) -> None:
    if "url" in server:
        raise Conflict(
            f'{path} already has another MCP server named "{MCP_NAME}". '
            "Nothing was changed; rename it and try again."
        )
