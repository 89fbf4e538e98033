"""Learns what no single session shows: a request or a failure that comes up in three."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.agents.events import Command
from talaria_daemon.capture.commands import FIX_WINDOW, Failure, failure_of, fix_for, plain
from talaria_daemon.capture.learner import Lesson
from talaria_daemon.capture.messages import Message
from talaria_daemon.curator.repeats import same_request, standing_request
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.memories.updates import sighted
from talaria_daemon.scanner import REDACTED
from talaria_daemon.workspaces.registry import Place

SESSIONS = 3
# For each workspace and kind. Something that matters recurs well within either bound.
_KEPT = 200
_LIFETIME = 90 * 86400
_MAX_ORIGINS = 40


class Evidence(msgspec.Struct, frozen=True):
    name: str
    text: str
    vector: bytes = b""
    sightings: tuple[Sighting, ...] = ()
    origins: tuple[str, ...] = ()


class Tally:
    """The evidence of one kind. In a dry run it is counted in memory, and nothing is stored."""

    def __init__(self, vault: Vault, topic: str, dry_run: bool) -> None:
        self._vault, self._notes = vault, Notes(vault.tenant, topic, Evidence)
        self._dry_run = dry_run
        self._rehearsed: defaultdict[str, dict[str, Evidence]] = defaultdict(dict)

    def get(self, place: Place, name: str) -> Evidence | None:
        return self._rehearsed[place.id].get(name) or self._notes.get(f"{place.id} {name}")

    def all(self, place: Place) -> list[Evidence]:
        return [*self._rehearsed[place.id].values(), *self._notes.all(place.id)]

    def count(
        self, place: Place, old: Evidence, seen: Sighting, origins: list[str]
    ) -> Evidence | None:
        """Add a sighting. Gives the evidence if this is a new session, and there are now enough."""
        sightings = sighted(old.sightings, seen)
        if {s.session for s in sightings} == {s.session for s in old.sightings}:
            return None
        kept = tuple(dict.fromkeys((*old.origins, *origins)))[:_MAX_ORIGINS]
        new = replace(old, sightings=sightings, origins=kept)
        with self._vault.transaction():
            erased = self._vault.origins.erased(place.id, [*kept, *origins], sightings[0].at)
            if erased or REDACTED in new.text:
                return None
            self._keep(place, new)
        return new if len(sightings) >= SESSIONS else None

    def _keep(self, place: Place, evidence: Evidence) -> None:
        if self._dry_run:
            self._rehearsed[place.id][evidence.name] = evidence
            return
        # A backfill reads sessions of any age, so the lifetime runs from now.
        name, expiry = f"{place.id} {evidence.name}", time.time() + _LIFETIME
        self._notes.put(
            name, evidence, subject=place.id, origins=evidence.origins, expires_at=expiry
        )
        self._notes.keep_newest(place.id, _KEPT)


class Repetition:
    def __init__(self, library: Library, *, dry_run: bool = False) -> None:
        self._redact, self._vault = library.screen.redact, library.vault
        self._requests = Tally(library.vault, "requests", dry_run)
        self._failures = Tally(library.vault, "failures", dry_run)

    def of_message(
        self, place: Place, message: Message, stated: Sequence[Lesson]
    ) -> Iterator[Lesson]:
        """`stated` is what the message teaches by itself, and so need not be counted."""
        embedder, of_text = self._vault.search.embedder, self._vault.origins.of_text
        for clause in standing_request(message.text):
            if any(clause in lesson.quote or lesson.text in clause for lesson in stated):
                continue
            vector = embedder.embed([clause])[0] if embedder else np.ones(1, np.float32)
            new = Evidence(clause.casefold(), clause, vector.tobytes())
            evidence = next((old for old in self._requests.all(place) if _same(old, new)), new)
            origins = [of_text(place.id, message.text), of_text(place.id, clause)]
            if enough := self._requests.count(place, evidence, message.seen, origins):
                yield _lesson(
                    enough, "procedure", "The user has asked for this in several sessions:"
                )

    def of_commands(
        self, place: Place, commands: Sequence[Command], seen: Sighting
    ) -> Iterator[Lesson]:
        for after, command in enumerate(commands, 1):
            text = plain(command.command) if command.exit_code else ""
            # Most failures teach nothing, and so need no scan for secrets.
            if not (text and failure_of(text, command.output)):
                continue
            if failure := failure_of(self._redact(text), self._redact(command.output)):
                fix = fix_for(failure, commands[after : after + FIX_WINDOW])
                yield from self._of_failure(place, failure, fix, replace(seen, at=command.at))

    def _of_failure(
        self, place: Place, failure: Failure, fix: str | None, seen: Sighting
    ) -> Iterator[Lesson]:
        origins = [self._vault.origins.of_text(place.id, failure.signature)]
        story = f"`{failure.command}` failed with: {failure.line}"
        if fix:
            story += f"\nThis worked instead: `{self._redact(fix)}`"
            yield Lesson(story, "procedure", "command", (seen,), origins, failure.line)
            return
        evidence = self._failures.get(place, failure.signature)
        evidence = evidence or Evidence(failure.signature, story)
        if enough := self._failures.count(place, evidence, seen, origins):
            yield _lesson(enough, "failure", "This has recurred in several sessions.")


def _same(old: Evidence, new: Evidence) -> bool:
    if len(old.vector) != len(new.vector):
        return old.name == new.name
    cosine = np.frombuffer(old.vector, np.float32) @ np.frombuffer(new.vector, np.float32)
    return same_request(old.text, new.text, float(cosine))


def _lesson(evidence: Evidence, kind: str, lead: str) -> Lesson:
    text = f"{lead} {evidence.text}"
    return Lesson(text, kind, "repetition", evidence.sightings, evidence.origins, evidence.text)
