"""Learns from an agent's transcript, a stretch at a time, from where the last reading stopped."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from shomei_engine.errors import InvalidInput, NotFound, Unavailable
from shomei_engine.notes import Notes
from talaria_daemon.agents.agent import Agent
from talaria_daemon.agents.events import Batch, Command, Event, Reply, UserMessage, Watermark
from talaria_daemon.capture.discretion import Discretion
from talaria_daemon.capture.handoff import LIFETIME, Answer
from talaria_daemon.capture.messages import Message, own_words, safe_reply
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.workspaces.registry import Place, Workspaces

log = logging.getLogger(__name__)

# A handoff needs only the last answer with any substance, and scanning the rest would slow a
# backfill by a quarter.
_ANSWERS_READ = 3


class Stretch(NamedTuple):
    """Part of a session, in one folder and on one branch.

    Its turns are redacted, and it lacks whatever was said while the workspace was paused.
    """

    place: Place
    seen: Sighting
    branch: str
    turns: list[Message | Answer]
    commands: list[Command]


class Portion(NamedTuple):
    """The stretches of one batch, and the watermark to store once they have been learned from."""

    path: Path
    stretches: list[Stretch]
    mark: Watermark | None


class Transcripts:
    def __init__(
        self,
        library: Library,
        workspaces: Workspaces,
        discretion: Discretion,
        pause: Callable[[], None],
    ) -> None:
        self._screen, self._workspaces = library.screen, workspaces
        self._discretion, self._pause = discretion, pause
        self._marks = Notes(library.vault.tenant, "watermark", Watermark)

    def has_news(self, path: Path) -> bool:
        mark = self._marks.get(ascii(path))
        return mark is None or mark.offset != path.stat().st_size

    def read(
        self, agent: Agent, path: Path, *, only: str | None = None, dry_run: bool = False
    ) -> Iterator[Portion]:
        """Yield what lies beyond the watermark.

        No new mark is given once the session has moved to a paused workspace or, with `only`, has
        been in any other, so that the rest can be read another time.
        """
        locate = self._workspaces.peek if dry_run or only else self._workspaces.locate
        mark, advances = self._marks.get(ascii(path)), True
        for batch in _batches(agent, path, mark):
            self._pause()
            stretches, paused = [], False
            for (cwd, branch), events in _by_place(batch):
                try:
                    place = locate(cwd)
                except InvalidInput:
                    continue
                if only not in (None, place.id):
                    advances = False
                    continue
                seen = Sighting(batch.session.id, agent.name, events[0].at)
                stretches.append(self._stretch(place, seen, branch, events))
                paused = place.workspace.paused
            passes = advances and not paused and batch.mark != mark
            yield Portion(path, stretches, batch.mark if passes else None)
            if paused or (only and batch.events and not stretches):
                return

    def mark_read(self, portions: Iterable[Portion]) -> None:
        for path, mark in {p.path: p.mark for p in portions if p.mark}.items():
            self._marks.put(ascii(path), mark)

    def _stretch(self, place: Place, seen: Sighting, branch: str, events: list[Event]) -> Stretch:
        from talaria_daemon.curator.wording import points_elsewhere  # Needs numpy.

        for event in events:
            if isinstance(event, UserMessage):
                self._discretion.notice(seen.session, event.text)
        quotable = self._discretion.may_quote(place.id, seen.session)
        events = [event for event in events if not place.workspace.ignores(event.at)]
        prose = _turns(events)
        oldest = time.time() - LIFETIME
        closing = [e for e in prose if isinstance(e, Reply) and e.at > oldest][-_ANSWERS_READ:]
        turns: list[Message | Answer] = []
        reply = ""
        for event in prose:
            self._pause()
            seen = Sighting(seen.session, seen.agent, event.at)
            if isinstance(event, Reply):
                reply = event.text if quotable else ""
                text = safe_reply(self._screen, reply) if event in closing else ""
                turns.append(Answer(text, seen))
            elif text := own_words(self._screen, event.text):
                before = safe_reply(self._screen, reply) if points_elsewhere(text) else ""
                turns.append(Message(text, seen, str(place.folder), branch, before))
        commands = [event for event in events if quotable and isinstance(event, Command)]
        return Stretch(place, seen, branch, turns, commands)


def _turns(events: list[Event]) -> list[UserMessage | Reply]:
    """Each message, and the last of the replies that follow it."""
    turns: list[UserMessage | Reply] = []
    for event in events:
        if isinstance(event, Reply) and turns and isinstance(turns[-1], Reply):
            turns.pop()
        if not isinstance(event, Command):
            turns.append(event)
    return turns


def _batches(agent: Agent, path: Path, mark: Watermark | None) -> Iterator[Batch]:
    """One file that is gone or unreadable must not hold up the others."""
    try:
        yield from agent.read(path, mark)
    except (NotFound, Unavailable) as error:
        log.warning("skipped a transcript: %s", error.code)


def _by_place(batch: Batch) -> list[tuple[tuple[str, str], list[Event]]]:
    """Runs of events by folder and branch. What an agent does goes with the message before it."""
    runs: list[tuple[tuple[str, str], list[Event]]] = []
    where = batch.session.cwd, batch.session.branch or ""
    for event in batch.events:
        if isinstance(event, UserMessage):
            where = event.cwd or batch.session.cwd, event.branch or ""
        if not runs or runs[-1][0] != where:
            runs.append((where, []))
        runs[-1][1].append(event)
    return runs
