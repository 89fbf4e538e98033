"""What a transcript yields, in the same form for every agent. Times are Unix seconds.

An event can come twice: a forked Claude Code session copies its parent's history, and a rewritten
file is read from its start. The copy has the same `at` and text, by which to recognise it.
"""

import msgspec


class UserMessage(msgspec.Struct, frozen=True, tag="user"):
    """Words that the person typed, with the folder and branch that they were in."""

    at: float
    text: str
    cwd: str
    branch: str | None


class Reply(msgspec.Struct, frozen=True, tag="reply"):
    """Prose that the agent showed to the person."""

    at: float
    text: str


class Command(msgspec.Struct, frozen=True, tag="command"):
    """A shell command that the agent ran to its end. `output` is empty unless it failed."""

    at: float
    command: str
    exit_code: int
    output: str


Event = UserMessage | Reply | Command


class SessionInfo(msgspec.Struct, frozen=True):
    """Which session this is, and where it was last seen. `cwd` is empty until a line names it."""

    id: str
    cwd: str
    branch: str | None


class Watermark(msgspec.Struct, frozen=True):
    """How far a transcript has been read. It holds no message text.

    `digest` covers the first bytes of the file and those just before `offset`, so that a file
    which was rewritten or replaced is read again from its start.
    """

    offset: int
    digest: str
    session: SessionInfo
    # Where the lines start that still wait for a later one, such as a command for its result.
    waiting: tuple[int, ...] = ()


class Batch(msgspec.Struct, frozen=True):
    """The events of one stretch of a transcript, and the mark to store once they are handled."""

    session: SessionInfo
    events: list[Event]
    mark: Watermark
