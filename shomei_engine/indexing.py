"""The job that makes stored records searchable."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from shomei_engine.engine import Engine
from shomei_engine.integrity import damaged_records
from shomei_engine.jobs import Job, Jobs, Lane
from shomei_engine.record import Content, Purpose, Record
from shomei_engine.storage.database import IN, many
from shomei_engine.vault import Vault

if TYPE_CHECKING:
    from shomei_engine.inference.readings import Reading
    from shomei_engine.retrieval.features import Features
    from shomei_engine.search import Search

INDEX = "index"


class Prepared(NamedTuple):
    """All that is computed from a record. It is slow, so it is done outside the writer lock."""

    search: Search
    features: Features
    reading: Reading | None


def prepare(vault: Vault, content: Content) -> Prepared:
    from shomei_engine.inference.readings import read  # Its rules would cost a cold start 20 ms.

    search = vault.search
    return Prepared(search, search.encode(content.searchable), read(content))


def publish(vault: Vault, record: Record, prepared: Prepared) -> None:
    from shomei_engine.inference.readings import Readings

    prepared.search.publish(record, prepared.features)
    Readings(vault.records).keep(record, prepared.reading)


def index_records(
    queue: Jobs, vault: Vault, jobs: Sequence[Job], pause: Callable[[], None] = lambda: None
) -> None:
    """`pause` is called between records, so that the caller can let urgent work go first."""
    encoded = []
    for job in jobs:
        if record := vault.records.get(job.record_id or "", Purpose.EXPORT):
            pause()
            encoded.append((record, prepare(vault, record.content)))
    with vault.transaction():
        # An erasure may have come first while the model ran.
        wanted = (record.id for record, _ in encoded)
        live = {stub.id for stub in vault.records.stubs(Purpose.EXPORT, f"id {IN}", many(wanted))}
        for record, prepared in encoded:
            if record.id in live:
                publish(vault, record, prepared)
        queue.finish(jobs)


def reindex_damaged(engine: Engine, vault: Vault) -> int:
    """A record whose text still opens has lost nothing that cannot be computed again."""
    suspects = [stub.seq for stub in damaged_records(vault)]
    with vault.transaction():
        readable = vault.records.by_seq(suspects, Purpose.GOVERN)
        vault.records.mark_indexing([record.seq for record in readable], "pending")
        for record in readable:
            engine.jobs.put_for(vault.tenant, INDEX, record, Lane.INTERACTIVE)
    return len(readable)


def reindex_outdated(engine: Engine) -> None:
    """After a change of model. Keyword search covers each record until its turn comes."""
    for vault in engine.vaults():
        outdated = vault.search.outdated()
        with vault.transaction():
            for stub in outdated:
                engine.jobs.put_for(vault.tenant, INDEX, stub, Lane.BULK)
