"""Learns from an agent's transcript, a stretch at a time, from where the last reading stopped."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.notes import Notes
from talaria_daemon.agents.agent import Agent
from talaria_daemon.agents.events import Batch, Command, Reply, UserMessage, Watermark
from talaria_daemon.capture.handoff import Answer
from talaria_daemon.capture.messages import Message, own_words, safe_reply
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.workspaces.registry import Place, Workspaces


class Stretch(NamedTuple):
    """Part of a session, redacted, without whatever was said while its workspace was paused."""

    place: Place
    seen: Sighting
    branch: str
    turns: list[Message | Answer]
    commands: list[Command]


class Transcripts:
    def __init__(self, library: Library, workspaces: Workspaces, pause: Callable[[], None]) -> None:
        self._screen, self._workspaces, self._pause = library.screen, workspaces, pause
        self._marks = Notes(library.vault.tenant, "watermark", Watermark)

    def has_news(self, path: Path) -> bool:
        mark = self._marks.get(ascii(path))
        return mark is None or mark.offset != path.stat().st_size

    def read(
        self, agent: Agent, path: Path, *, only: str | None = None, dry_run: bool = False
    ) -> Iterator[Stretch]:
        """The watermark moves past a stretch when the next one is asked for.

        With `only`, a session of any other workspace is left unread.
        """
        mark, last_reply = self._marks.get(ascii(path)), ""
        try:
            for batch in agent.read(path, mark):
                self._pause()
                if batch.events and batch.session.cwd:
                    place = self._workspaces.locate(batch.session.cwd)
                    if place.workspace.paused or (only and place.id != only):
                        return
                    stretch, last_reply = self._clean(agent, place, batch, last_reply)
                    yield stretch
                if not dry_run and batch.mark != mark:
                    self._marks.put(ascii(path), batch.mark)
        except (NotFound, InvalidInput):
            return  # The file is gone, or names a folder that cannot be one.

    def _clean(
        self, agent: Agent, place: Place, batch: Batch, last_reply: str
    ) -> tuple[Stretch, str]:
        events = [event for event in batch.events if not place.workspace.ignores(event.at)]
        session, branch = batch.session.id, batch.session.branch or ""
        turns: list[Message | Answer] = []
        prose = [event for event in events if not isinstance(event, Command)]
        for event, following in itertools.zip_longest(prose, prose[1:]):
            self._pause()
            seen = Sighting(session, agent.name, event.at)
            if isinstance(event, UserMessage):
                if text := own_words(self._screen, event.text):
                    cwd = event.cwd or batch.session.cwd
                    turns.append(Message(text, seen, cwd, event.branch or branch, last_reply))
            elif not isinstance(following, Reply):  # Only a turn's last reply is worth scanning.
                last_reply = safe_reply(self._screen, event.text)
                turns.append(Answer(last_reply, seen))
        commands = [event for event in events if isinstance(event, Command)]
        return Stretch(
            place, Sighting(session, agent.name, 0.0), branch, turns, commands
        ), last_reply
