"""Capture from end to end: what the hooks queue, and the jobs that learn from it."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from shomei_engine.jobs import Job, Jobs, Lane
from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.agents.agent import Agent
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.capture.handoff import Handoffs
from talaria_daemon.capture.messages import Message
from talaria_daemon.capture.remote import RemoteCurator
from talaria_daemon.capture.transcripts import Stretch, Transcripts
from talaria_daemon.memories.library import Library
from talaria_daemon.workspaces.registry import Place, Workspaces

MESSAGE, TRANSCRIPT = "message", "transcript"
# How long one transcript may keep the queue to itself before it lets other jobs have a turn.
_TURN_SECONDS = 0.25
# File times come from a coarser clock than ours.
_CLOCK_SLACK = 2.0


class Watch(msgspec.Struct, frozen=True):
    """An agent that the user set up: its folder, and when we last looked there for missed sessions."""

    folder: bytes
    checked_at: float


class Capture:
    def __init__(
        self,
        library: Library,
        workspaces: Workspaces,
        jobs: Jobs,
        remote: RemoteCurator,
        served_to: Callable[[str], Collection[str]],
        pause: Callable[[], None],
    ) -> None:
        self.handoffs = Handoffs(library.vault)
        self.transcripts = Transcripts(library, workspaces, pause)
        self._library, self._workspaces, self._jobs = library, workspaces, jobs
        self._remote, self._served_to, self._pause = remote, served_to, pause
        self._tenant = library.vault.tenant
        self._watches = Notes(self._tenant, "watch", Watch)

    def watch(self, agent: str, folder: Path | None) -> None:
        """Sessions from before this moment are read only by a backfill, or when they are resumed."""
        if folder is None:
            self._watches.delete(agent)
        elif (old := self._watches.get(agent)) is None or old.folder != os.fsencode(folder):
            self._watches.put(agent, Watch(os.fsencode(folder), time.time() + _CLOCK_SLACK))

    def watched(self) -> dict[str, Path]:
        watches = {name: self._watches.get(name) for name in AGENTS}
        return {name: Path(os.fsdecode(watch.folder)) for name, watch in watches.items() if watch}

    def queue_message(self, place: Place, message: Message) -> None:
        vault = self._library.vault
        origin = vault.origins.of_text(place.id, message.text)
        with vault.transaction():
            self.handoffs.record(
                place.id, message.branch, [message], self._served_to(message.seen.session)
            )
            if not vault.origins.erased(place.id, [origin], message.seen.at):
                # The reply that it answers may quote a memory that the agent was handed.
                origins = [origin, *self._served_to(message.seen.session)]
                payload = msgspec.json.encode(message)
                self._jobs.put(self._tenant, MESSAGE, payload, subject=place.id, origins=origins)

    def queue_transcript(self, path: Path) -> None:
        if self._owner(path):
            self._jobs.put(self._tenant, TRANSCRIPT, os.fsencode(path), lane=Lane.BULK)

    def catch_up(self) -> None:
        """Queue the sessions that grew without telling us: they died, or the daemon was down."""
        for name, agent in AGENTS.items():
            if not (watch := self._watches.get(name)):
                continue
            started, found = time.time(), False
            since = min(watch.checked_at - _CLOCK_SLACK, started)
            for path in agent.at(Path(os.fsdecode(watch.folder))).transcripts():
                self._pause()
                with suppress(OSError):
                    if path.stat().st_mtime >= since and self.transcripts.has_news(path):
                        self.queue_transcript(path)
                        found = True
            if found:
                self._watches.put(name, Watch(watch.folder, started))

    def run_messages(self, vault: Vault, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if payload := job.payload(vault.tenant):
                message = msgspec.json.decode(payload, type=Message)
                place = self._workspaces.locate(message.cwd)
                if not place.workspace.ignores(message.seen.at):
                    stretch = Stretch(place, message.seen, message.branch, [message], [])
                    list(self.study([stretch], with_model=True))
        self._jobs.finish(jobs)

    def run_transcript(self, vault: Vault, jobs: Sequence[Job]) -> None:
        path = Path(os.fsdecode(jobs[0].payload(vault.tenant) or b""))
        if agent := self._owner(path):
            deadline = time.monotonic() + _TURN_SECONDS
            for count, stretch in enumerate(self.transcripts.read(agent, path)):
                if count and time.monotonic() > deadline:
                    return
                self.hand_over(stretch)
                list(self.study([stretch], with_model=True))
        self._jobs.finish(jobs)

    def hand_over(self, stretch: Stretch) -> None:
        served = self._served_to(stretch.seen.session)
        self.handoffs.record(stretch.place.id, stretch.branch, stretch.turns, served)

    def study(
        self, stretches: Iterable[Stretch], *, with_model: bool = False, dry_run: bool = False
    ) -> Iterator[str]:
        """Learn from each stretch, and yield the text of each new memory."""
        from talaria_daemon.capture.learner import learn, lessons_in  # These need numpy.
        from talaria_daemon.capture.repetition import Repetition

        library, repetition = self._library, Repetition(self._library, dry_run=dry_run)
        for stretch in stretches:
            found = [
                (stretch.place, x)
                for x in repetition.of_commands(stretch.place, stretch.commands, stretch.seen)
            ]
            for message in (turn for turn in stretch.turns if isinstance(turn, Message)):
                self._pause()
                place = self._workspaces.locate(message.cwd)
                if place.workspace.ignores(message.seen.at):
                    continue
                lessons = lessons_in(library, place, message) or repetition.of_message(
                    place, message
                )
                found += [(place, lesson) for lesson in lessons]
                if with_model:
                    self._remote.offer(place, message)
            for place, lesson in found:
                self._pause()
                if learn(library, place, lesson, dry_run=dry_run):
                    yield lesson.text

    def _owner(self, path: Path) -> Agent | None:
        """A hook's payload can name any file. Only the agents' own transcripts are read."""
        set_up = (AGENTS[name].at(folder) for name, folder in self.watched().items())
        return next((agent for agent in (*set_up, *AGENTS.values()) if agent.owns(path)), None)
