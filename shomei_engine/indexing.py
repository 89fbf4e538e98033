"""The job that makes stored records searchable."""

from collections.abc import Callable, Sequence

from shomei_engine.engine import Engine
from shomei_engine.jobs import Job, Jobs, Lane
from shomei_engine.record import Purpose
from shomei_engine.storage.database import IN, many
from shomei_engine.vault import Vault

INDEX = "index"


def index_records(
    queue: Jobs, vault: Vault, jobs: Sequence[Job], pause: Callable[[], None] = lambda: None
) -> None:
    """`pause` is called between records, so that the caller can let urgent work go first."""
    search, encoded = vault.search, []
    for job in jobs:
        if record := vault.records.get(job.record_id or "", Purpose.EXPORT):
            pause()
            encoded.append((record, search.encode(record.content.searchable)))
    with vault.transaction():
        # An erasure may have come first while the model ran.
        wanted = (record.id for record, _ in encoded)
        live = {stub.id for stub in vault.records.stubs(Purpose.EXPORT, f"id {IN}", many(wanted))}
        for record, features in encoded:
            if record.id in live:
                search.publish(record, features)
        queue.finish(jobs)


def reindex_outdated(engine: Engine) -> None:
    """After a change of model. Keyword search covers each record until its turn comes."""
    for vault in engine.vaults():
        outdated = vault.search.outdated()
        with vault.transaction():
            for stub in outdated:
                engine.jobs.put_for(vault.tenant, INDEX, stub, Lane.BULK)
