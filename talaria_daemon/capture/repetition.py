"""Learns what no single session shows: a request or a failure that comes up in three."""

import time
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from shomei_engine.notes import Notes
from talaria_daemon.agents.events import Command
from talaria_daemon.capture.commands import failure_of, fix_for, plain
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


class Repetition:
    """In a dry run the evidence is counted in `rehearsal`, and nothing is stored."""

    def __init__(self, library: Library, *, dry_run: bool = False) -> None:
        self._library, self._vault = library, library.vault
        self._requests = Notes(self._vault.tenant, "requests", Evidence)
        self._failures = Notes(self._vault.tenant, "failures", Evidence)
        self._rehearsal: dict[str, Evidence] | None = {} if dry_run else None

    def of_message(self, place: Place, message: Message) -> Iterator[Lesson]:
        embedder, of_text = self._vault.search.embedder, self._vault.origins.of_text
        for clause in standing_request(message.text):
            vector = embedder.embed([clause])[0] if embedder else np.ones(1, np.float32)
            new = Evidence(f"{place.id} {clause.casefold()}", clause, vector.tobytes())
            rehearsed = (e for e in (self._rehearsal or {}).values() if e.name.startswith(place.id))
            known = (*rehearsed, *self._requests.all(place.id))
            evidence = next((old for old in known if _same(old, new)), new)
            origins = [of_text(place.id, message.text), of_text(place.id, clause)]
            if counted := self._count(self._requests, place, evidence, message.seen, origins):
                text = f"The user has asked for this in several sessions: {counted.text}"
                yield _lesson(counted, text, "procedure")

    def of_commands(
        self, place: Place, commands: Sequence[Command], seen: Sighting
    ) -> Iterator[Lesson]:
        redact, of_text = self._library.screen.redact, self._vault.origins.of_text
        for position, command in enumerate(commands):
            if not command.exit_code or not (text := plain(command.command)):
                continue
            if not (failure := failure_of(redact(text), redact(command.output))):
                continue
            seen, origins = replace(seen, at=command.at), [of_text(place.id, failure.signature)]
            story = f"`{failure.command}` failed with: {failure.line}"
            if fix := fix_for(failure, commands[position + 1 :]):
                story += f"\nThis worked instead: `{redact(fix)}`"
                yield Lesson(story, "procedure", "command", (seen,), origins, failure.line)
                continue
            name = f"{place.id} {failure.signature}"
            evidence = (self._rehearsal or {}).get(name) or self._failures.get(name)
            if counted := self._count(
                self._failures, place, evidence or Evidence(name, story), seen, origins
            ):
                yield _lesson(
                    counted, f"This has recurred in several sessions. {counted.text}", "failure"
                )

    def _count(
        self,
        notes: Notes[Evidence],
        place: Place,
        old: Evidence,
        seen: Sighting,
        origins: list[str],
    ) -> Evidence | None:
        """The evidence with this sighting, if it is now enough."""
        sightings = sighted(old.sightings, seen)
        if sightings == old.sightings or REDACTED in old.text:
            return None
        all_origins = tuple(dict.fromkeys((*old.origins, *origins)))[:_MAX_ORIGINS]
        new = replace(old, sightings=sightings, origins=all_origins)
        with self._vault.transaction():
            if self._vault.origins.erased(place.id, [*all_origins, *origins], sightings[0].at):
                return None
            if self._rehearsal is not None:
                self._rehearsal[new.name] = new
            else:
                # A backfill reads sessions of any age, so the lifetime runs from now.
                expiry = time.time() + _LIFETIME
                notes.put(new.name, new, subject=place.id, origins=all_origins, expires_at=expiry)
                notes.keep_newest(place.id, _KEPT)
        return new if len(sightings) >= SESSIONS else None


def _same(old: Evidence, new: Evidence) -> bool:
    if len(old.vector) != len(new.vector):
        return old.name == new.name
    cosine = np.frombuffer(old.vector, np.float32) @ np.frombuffer(new.vector, np.float32)
    return same_request(old.text, new.text, float(cosine))


def _lesson(evidence: Evidence, text: str, kind: str) -> Lesson:
    return Lesson(text, kind, "repetition", evidence.sightings, evidence.origins, evidence.text)
