"""Imports many sources through the single add, in chunks, under one receipt."""

import logging
import time
from collections.abc import Iterator, Sequence

from shomei_engine.errors import Conflict, Error, TenantErased
from shomei_engine.jobs import Lane
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.schemas import BULK_IMPORT
from shomei_engine.receipts.witness import bulk_witness
from shomei_engine.sealing import new_id
from shomei_engine.sources import Added, Draft, Sources
from shomei_engine.tenant import Tenant

log = logging.getLogger(__name__)

# A chunk holds the writer lock for about 20 ms, and an unforeseen fault costs only that chunk.
CHUNK = 200


def add_all(sources: Sources, items: Sequence[Draft | Error]) -> Iterator[Added | Error]:
    """One outcome for each item, in order, each given once it is durable. An item that is already
    an error stays one."""
    for start in range(0, len(items), CHUNK):
        chunk = items[start : start + CHUNK]
        try:
            with sources.vault.transaction():
                outcomes = [_add(sources, item) for item in chunk]
        except TenantErased:
            raise
        except Exception as error:  # noqa: BLE001 - earlier chunks stand, and must be reported
            log.error("a bulk chunk was rolled back: %s", type(error).__name__)
            failure = Error(f"Its chunk was rolled back ({type(error).__name__}). Send it again.")
            outcomes = [item if isinstance(item, Error) else failure for item in chunk]
        yield from outcomes


def batch_receipt(
    tenant: Tenant, request: str | None, import_id: str | None, hashes: list[str], items: int
) -> Envelope:
    """`hashes` are the accepted items' receipts. One idempotency key always names one batch."""
    batch = tenant.fingerprint("batch", request)[:32] if request else new_id()
    return tenant.sign(
        BULK_IMPORT,
        batch_id=f"blk_{batch}",
        import_id=import_id,
        item_count=items,
        accepted_count=len(hashes),
        rejected_count=items - len(hashes),
        item_receipts_hash=bulk_witness(hashes),
        applied_at=time.time(),
    )


def _add(sources: Sources, item: Draft | Error) -> Added | Error:
    try:
        return item if isinstance(item, Error) else sources.add(item, Lane.BULK)
    except TenantErased:
        raise
    except Conflict as error:
        return error
