"""Learns what no single session shows: a request or a failure that comes up in three."""

import time
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import msgspec
from msgspec.structs import replace

from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.agents.events import Command
from talaria_daemon.capture.commands import FIX_WINDOW, Failure, failure_of, fix_for, plain
from talaria_daemon.capture.learner import Lesson
from talaria_daemon.capture.messages import Message
from talaria_daemon.curator.repeats import key_words, same_request, standing_request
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
    sightings: tuple[Sighting, ...] = ()
    origins: tuple[str, ...] = ()


class Tally:
    """The evidence of one kind. In a dry run it is counted in memory, and nothing is stored."""

    def __init__(self, vault: Vault, topic: str, dry_run: bool) -> None:
        self._vault, self._notes = vault, Notes(vault.tenant, topic, Evidence)
        self._dry_run = dry_run
        self._rehearsed: dict[str, Evidence] = {}

    def get(self, place: Place, name: str) -> Evidence | None:
        return self._rehearsed.get(f"{place.id} {name}") or self._notes.get(f"{place.id} {name}")

    def texts(self, place: Place) -> list[str]:
        return [evidence.text for evidence in self._notes.all(place.id)]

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
        name = f"{place.id} {evidence.name}"
        if self._dry_run:
            self._rehearsed[name] = evidence
            return
        # A backfill reads sessions of any age, so the lifetime runs from now.
        expiry = time.time() + _LIFETIME
        self._notes.put(
            name, evidence, subject=place.id, origins=evidence.origins, expires_at=expiry
        )
        self._notes.keep_newest(place.id, _KEPT)


class Repetition:
    def __init__(self, library: Library, *, dry_run: bool = False) -> None:
        self._redact, self._vault = library.screen.redact, library.vault
        self._requests = Tally(library.vault, "requests", dry_run)
        self._failures = Tally(library.vault, "failures", dry_run)
        # By workspace, so that a backfill does not unseal all the evidence for every request.
        self._asked: dict[str, list[str]] = {}
        self._key_words = lru_cache(2 * _KEPT)(key_words)

    def of_requests(self, place: Place, requests: Sequence[tuple[str, Message]]) -> list[Lesson]:
        """Count each clause that a message asks for, all in one commit."""
        if not requests:
            return []
        wordings = [self._first_wording(place, clause) for clause, _ in requests]
        lessons, of_text = [], self._vault.origins.of_text
        with self._vault.transaction():
            for wording, (clause, message) in zip(wordings, requests, strict=True):
                evidence = self._requests.get(place, wording.casefold())
                evidence = evidence or Evidence(clause.casefold(), clause)
                origins = [of_text(place.id, message.text), of_text(place.id, clause)]
                if enough := self._requests.count(place, evidence, message.seen, origins):
                    lead = "The user has asked for this in several sessions:"
                    lessons.append(_lesson(enough, "procedure", lead))
        return lessons

    def _first_wording(self, place: Place, clause: str) -> str:
        if place.id not in self._asked:
            self._asked[place.id] = self._requests.texts(place)
        asked, words = self._asked[place.id], self._key_words(clause)
        for old in asked:
            if same_request(self._key_words(old), words, partial(self._cosine, old, clause)):
                return old
        asked[:] = [*asked[-_KEPT:], clause]
        return clause

    def _cosine(self, a: str, b: str) -> float:
        embedder = self._vault.search.embedder
        if embedder is None or a == b:
            return 1.0
        first, second = embedder.embed([a, b])
        return float(first @ second)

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


def unstated_requests(message: Message, stated: Sequence[Lesson]) -> list[str]:
    """`stated` is what the message teaches by itself, and so need not be counted."""
    return [
        clause
        for clause in standing_request(message.text)
        if not any(clause in lesson.quote or lesson.text in clause for lesson in stated)
    ]


def _lesson(evidence: Evidence, kind: str, lead: str) -> Lesson:
    text = f"{lead} {evidence.text}"
    return Lesson(text, kind, "repetition", evidence.sightings, evidence.origins, evidence.text)
