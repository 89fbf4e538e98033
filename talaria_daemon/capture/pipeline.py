"""Capture from end to end: what the hooks queue, and the jobs that learn from it."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from shomei_engine.jobs import Job, Jobs, Lane
from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.agents.agent import Agent
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.agents.transcript import put_bounded
from talaria_daemon.capture.discretion import Discretion
from talaria_daemon.capture.handoff import Answer, Handoffs
from talaria_daemon.capture.messages import Message, own_words, safe_reply
from talaria_daemon.capture.remote import RemoteCurator
from talaria_daemon.capture.transcripts import Portion, Stretch, Transcripts
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.workspaces.registry import Place, Workspaces

MESSAGE, TRANSCRIPT = "message", "transcript"
# How long one transcript may keep the queue to itself before it lets other jobs have a turn.
_TURN_SECONDS = 0.25
# A backfill stores its place after this many batches or turns, since a commit can cost more than
# reading one. If it is interrupted they are read again, which teaches nothing twice.
_PORTIONS_A_COMMIT, _TURNS_A_COMMIT = 10, 500
# File times come from a coarser clock than ours.
_CLOCK_SLACK = 2.0
# When the last look seems to lie in the future, the clock was wrong then or is now. This much is
# read regardless, and no more, because nobody asked for a backfill.
_AFTER_JUMP_SECONDS = 86400.0


class Watch(msgspec.Struct, frozen=True):
    """The folder of an agent that is set up, and when we last looked there for missed sessions."""

    folder: bytes
    checked_at: float


class Capture:
    def __init__(
        self,
        library: Library,
        workspaces: Workspaces,
        jobs: Jobs,
        remote: RemoteCurator,
        pause: Callable[[], None],
    ) -> None:
        self.discretion = Discretion(library.vault)
        self.handoffs = Handoffs(library.vault, self.discretion)
        self.transcripts = Transcripts(library, workspaces, self.discretion, pause)
        self._library, self._workspaces, self._jobs = library, workspaces, jobs
        self._remote, self._pause = remote, pause
        # By session, redacted: what the next prompt may point at.
        self._replies: dict[str, str] = {}
        self._tenant = library.vault.tenant
        self._watches = Notes(self._tenant, "watch", Watch)

    def watch(self, agent: str, folder: Path | None) -> None:
        """Earlier sessions are read only by a backfill, or when they are resumed."""
        if folder is None:
            self._watches.delete(agent)
        elif (old := self._watches.get(agent)) is None or old.folder != os.fsencode(folder):
            self._watches.put(agent, Watch(os.fsencode(folder), time.time() + _CLOCK_SLACK))

    def watched(self) -> dict[str, Path]:
        watches = {name: self._watches.get(name) for name in AGENTS}
        return {name: Path(os.fsdecode(watch.folder)) for name, watch in watches.items() if watch}

    def hear_prompt(self, place: Place, branch: str, prompt: str, seen: Sighting) -> None:
        """Queue a live prompt, which is not yet in any transcript."""
        vault, discretion = self._library.vault, self.discretion
        discretion.notice(seen.session, prompt)
        reply = self._replies.pop(seen.session, "")
        if not (text := own_words(self._library.screen, prompt)):
            return
        origins = [vault.origins.of_text(place.id, text)]
        message = Message(text, seen, str(place.folder), branch)
        with vault.transaction():
            self.handoffs.record(place.id, branch, [message])
            if vault.origins.erased(place.id, origins, seen.at):
                return
            if reply and discretion.may_quote(place.id, seen.session):
                message = msgspec.structs.replace(message, previous_reply=reply)
                origins += discretion.origins(place.id, seen.session)
            payload = msgspec.json.encode(message)
            self._jobs.put(self._tenant, MESSAGE, payload, subject=place.id, origins=origins)

    def hear_reply(self, place: Place, branch: str, reply: str, seen: Sighting) -> None:
        if text := reply and safe_reply(self._library.screen, reply):
            put_bounded(self._replies, seen.session, text)
            self.handoffs.record(place.id, branch, [Answer(text, seen)])

    def queue_transcript(self, path: Path) -> None:
        if self._owner(path):
            self._jobs.put(self._tenant, TRANSCRIPT, os.fsencode(path), lane=Lane.BULK)

    def catch_up(self) -> None:
        """Queue the sessions that grew without telling us: they died, or the daemon was down."""
        for name, agent in AGENTS.items():
            if not (watch := self._watches.get(name)):
                continue
            started, found = time.time(), False
            since = watch.checked_at - _CLOCK_SLACK
            recent = started - _AFTER_JUMP_SECONDS if since > started else math.inf
            for path in agent.at(Path(os.fsdecode(watch.folder))).transcripts():
                self._pause()
                with suppress(OSError):
                    changed = path.stat().st_mtime
                    is_new = changed >= since or recent <= changed <= time.time()
                    if is_new and self.transcripts.has_news(path):
                        self.queue_transcript(path)
                        found = True
            if found and since <= started:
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
        if self._jobs.due(MESSAGE, Lane.INTERACTIVE, 1):
            return  # Those go first: they know the reply before them, which may be behind the mark.
        path = Path(os.fsdecode(jobs[0].payload(vault.tenant) or b""))
        if agent := self._owner(path):
            deadline = time.monotonic() + _TURN_SECONDS
            for count, portion in enumerate(self.transcripts.read(agent, path)):
                if count and time.monotonic() > deadline:
                    return
                list(self.study(portion.stretches, with_model=True))
                self._finish([portion])
        self._jobs.finish(jobs)

    def backfill(
        self, transcripts: Iterable[tuple[Agent, Path]], only: str | None, dry_run: bool
    ) -> tuple[set[str], list[str]]:
        """Gives the sessions that had anything new, and the text of each new memory."""
        sessions: set[str] = set()

        def stretches() -> Iterator[Stretch]:
            studied: list[Portion] = []
            for agent, path in transcripts:
                for portion in self.transcripts.read(agent, path, only=only, dry_run=dry_run):
                    sessions.update(s.seen.session for s in portion.stretches if s.turns)
                    yield from portion.stretches
                    if dry_run:
                        continue
                    studied.append(portion)
                    turns = sum(len(s.turns) for held in studied for s in held.stretches)
                    if len(studied) == _PORTIONS_A_COMMIT or turns >= _TURNS_A_COMMIT:
                        self._finish(studied)
                        studied = []
            if studied:
                self._finish(studied)

        return sessions, list(dict.fromkeys(self.study(stretches(), dry_run=dry_run)))

    def _finish(self, portions: Sequence[Portion]) -> None:
        self._pause()
        with self._library.vault.transaction():
            for portion in portions:
                for stretch in portion.stretches:
                    self.handoffs.record(stretch.place.id, stretch.branch, stretch.turns)
            self.transcripts.mark_read(portions)

    def study(
        self, stretches: Iterable[Stretch], *, with_model: bool = False, dry_run: bool = False
    ) -> Iterator[str]:
        """Learn from each stretch, and yield the text of each new memory."""
        from talaria_daemon.capture.learner import learn, lessons_in  # These need numpy.
        from talaria_daemon.capture.repetition import Repetition, unstated_requests

        library, repetition = self._library, Repetition(self._library, dry_run=dry_run)
        for place, seen, _, turns, commands in stretches:
            lessons = list(repetition.of_commands(place, commands, seen))
            requests = []
            for message in _last_of_each(turn for turn in turns if isinstance(turn, Message)):
                self._pause()
                stated = lessons_in(library, place, message)
                lessons += stated
                requests += [(clause, message) for clause in unstated_requests(message, stated)]
                if with_model:
                    self._remote.offer(place, message)
            lessons += repetition.of_requests(place, requests)
            for lesson in lessons:
                self._pause()
                if learn(library, place, lesson, dry_run=dry_run):
                    yield lesson.text

    def _owner(self, path: Path) -> Agent | None:
        """A hook's payload can name any file. Only the agents' own transcripts are read."""
        set_up = (AGENTS[name].at(folder) for name, folder in self.watched().items())
        return next((agent for agent in (*set_up, *AGENTS.values()) if agent.owns(path)), None)


def _last_of_each(messages: Iterable[Message]) -> list[Message]:
    """A session says "go on" many times, and only the last time that it says anything counts."""
    latest = {(message.text, message.previous_reply): message for message in messages}
    return sorted(latest.values(), key=lambda message: message.seen.at)
