"""Turns what people wrote in a mirror into unverified memories and proposals."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from shomei_engine.errors import Conflict, InvalidInput, SecretRefused
from shomei_engine.indexing import INDEX
from shomei_engine.jobs import Jobs, Lane
from shomei_engine.record import Purpose
from talaria_daemon.memories.code import named_files
from talaria_daemon.memories.library import Draft, Library
from talaria_daemon.memories.memory import Facts, Memory, Trust, as_hex
from talaria_daemon.sharing.marks import Marks
from talaria_daemon.sharing.pairing import Paired, Pairing, gist
from talaria_daemon.workspaces.registry import Place

# Files for each commit, so that the writer lock is never held for long.
BATCH = 200

_SECRET = "it seems to hold a secret. Take that out, and say where it is kept instead."
_BARRED = "its memory was purged or restricted here. Delete the file, or drop its id and reword it."
_HIDDEN = "its memory is hidden here. `talaria restore {}` brings that back."


class Intake:
    def __init__(
        self, library: Library, jobs: Jobs, marks: Marks, pairing: Pairing, place: Place
    ) -> None:
        self._library, self._jobs, self._marks, self._pairing = library, jobs, marks, pairing
        self._place = place
        self._proposals = {
            memory.facts.proposal_for: memory.id
            for memory in library.catalog.all(place.id)
            if memory.facts.proposal_for and memory.facts.via == "mirror" and memory.active
        }
        self.problems: dict[str, str] = {}

    def take(self, files: Sequence[Paired], pause: Callable[[], None]) -> None:
        drafts = []
        for paired in files:
            pause()
            try:
                drafts.append((paired, self._draft(paired)))
            except SecretRefused:
                self._refuse(paired, _SECRET)
            except InvalidInput as error:
                self.problems[paired.file.name] = str(error)
        with self._library.vault.transaction():
            for paired, draft in drafts:
                try:
                    self._store(paired, draft)
                except Conflict as error:
                    self._refuse(paired, str(error))
            self._marks.save()

    def _draft(self, paired: Paired) -> Draft:
        row, owner = paired.file.row, self._library.get(self._pairing.owner(paired))
        assert row
        exempt = owner.facts.not_secrets if owner else ()
        facts = Facts(via="mirror", files=named_files(row.content, self._place), not_secrets=exempt)
        row = replace(row, created_at=None) if owner else row
        return self._library.draft(self._place.id, row, Trust.UNVERIFIED, facts)

    def _store(self, paired: Paired, draft: Draft) -> None:
        owner = self._owner(paired)
        if owner is None:
            owner = holder = self._twin(draft) or self._add(draft)
            if paired.id:
                self._marks.set(self._marks.key("file id", owner.id), paired.id)
        elif gist(owner.row) == gist(draft.row) or (
            owner.trust > Trust.UNVERIFIED and self._pairing.is_revision(paired)
        ):
            holder = owner
        elif not owner.active:
            raise Conflict(_HIDDEN.format(owner.id[:8]))
        else:
            self._refuse_erased(draft)
            holder = self._revise(owner, draft)
        self._pairing.note(paired, owner.id, holder.id)

    def _owner(self, paired: Paired) -> Memory | None:
        """A name can be used again for something else, but an id cannot."""
        known = paired.by_id and (self._marks.get(paired.by_id) or as_hex(paired.id))
        if known and self._pairing.barred([known]):
            raise Conflict(_BARRED)
        memories = (self._library.get(id) for id in (known, self._pairing.owner(paired)) if id)
        return next((m for m in memories if m and m.workspace_id == self._place.id), None)

    def _twin(self, draft: Draft) -> Memory | None:
        """A memory that was made from the same words, as when two people note the same thing."""
        origins, records = self._library.vault.origins, self._library.vault.records
        families = origins.owners([self._library.origin_of(draft)])
        twins = [memory for id in families if (memory := self._library.get(id))]
        if not twins:
            if families and records.stubs_of_families(families, Purpose.GOVERN):
                raise Conflict(_BARRED)
            self._refuse_erased(draft)
        return max(twins, key=lambda twin: (twin.active, twin.trust), default=None)

    def _refuse_erased(self, draft: Draft) -> None:
        library = self._library
        if library.was_purged(draft) and not library.vault.origins.owners(
            [library.origin_of(draft)]
        ):
            raise Conflict(_BARRED)

    def _revise(self, owner: Memory, draft: Draft) -> Memory:
        """However often a file is saved, there is one thing to review."""
        if owner.trust is Trust.UNVERIFIED:
            facts = replace(draft.facts, proposal_for=owner.facts.proposal_for)
            return self._add(draft._replace(facts=facts), over=owner)
        draft = draft._replace(facts=replace(draft.facts, proposal_for=owner.id))
        earlier = self._library.get(self._proposals.get(owner.id, ""), Purpose.RECALL)
        waiting = earlier if earlier and earlier.trust is Trust.UNVERIFIED else None
        return self._add(draft, over=waiting, parents=[owner.id])

    def _add(self, draft: Draft, over: Memory | None = None, parents: Sequence[str] = ()) -> Memory:
        memory = self._library.store(draft, None, over=over, parents=parents)
        self._jobs.put_for(self._library.vault.tenant, INDEX, memory.record, Lane.BULK)
        return memory

    def _refuse(self, paired: Paired, problem: str) -> None:
        self.problems[paired.file.name] = f"{paired.file.name}: {problem}"
