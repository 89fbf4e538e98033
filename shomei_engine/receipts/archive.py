"""Keeps a tenant's governance receipts, so that they can be shown again."""

from collections.abc import Iterable

import msgspec

from shomei_engine.receipts.envelope import Envelope
from shomei_engine.storage.database import IN, decode_sound, hex_range, many
from shomei_engine.tenant import Tenant

_decode = msgspec.json.Decoder(Envelope).decode


class Receipts:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant, self._db = tenant, tenant.store.db

    def keep(self, receipts: Iterable[Envelope]) -> None:
        """Filing a receipt again changes nothing."""
        rows = (
            (r["receipt_hash"], self._tenant.id, r["body"].get("memory_id"), msgspec.json.encode(r))
            for r in receipts
        )
        self._db.write_many("INSERT OR IGNORE INTO receipts VALUES (?, ?, ?, ?)", rows)

    def newest(self, limit: int) -> list[Envelope]:
        return self._select("tenant = ? ORDER BY rowid DESC LIMIT ?", self._tenant.id, limit)

    def about(self, public_ids: Iterable[str]) -> list[Envelope]:
        return self._select(f"record {IN} ORDER BY rowid", many(public_ids))

    def starting_with(self, hex_prefix: str) -> list[Envelope]:
        return self._select("hash >= ? AND hash < ? LIMIT 2", *hex_range(f"sha256:{hex_prefix}"))

    def _select(self, where: str, *parameters: object) -> list[Envelope]:
        # The plus keeps SQLite from walking the tenant's index when `where` has a better one.
        sql = f"SELECT envelope FROM receipts WHERE +tenant = ? AND {where}"
        return decode_sound(_decode, self._db.column(sql, self._tenant.id, *parameters))
