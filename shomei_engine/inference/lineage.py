"""Where a record came from and what was made of it, in ids alone."""

from typing import Literal, TypedDict

from shomei_engine.inference.readings import Readings, derived, replays
from shomei_engine.integrity import status
from shomei_engine.provenance import provenance_of
from shomei_engine.receipts.envelope import digest
from shomei_engine.record import Purpose, Record
from shomei_engine.records import Records

Direction = Literal["out", "in", "both"]


class Neighbor(TypedDict):
    id: str
    kind: Literal["source", "claim"]
    # "out" leads to what was made from the record, "in" to what it was made from.
    direction: Literal["out", "in"]
    relation: Literal["states", "led_to"]


class Lineage(TypedDict):
    id: str
    lineage_root_hash: str
    lineage_status: Literal["verified", "pending", "replay_mismatch"]
    source_count: int
    replay_verified: bool
    evidence_tier: Literal["caller_attested", "tool_confirmed"]


def neighbors(records: Records, record: Record, direction: Direction) -> list[Neighbor]:
    found: list[Neighbor] = []
    if direction != "out":
        found += (
            Neighbor(id=parent.public_id, kind="source", direction="in", relation="led_to")
            for parent in _linked(records, record, "parent")
        )
    if direction != "in":
        found += (
            Neighbor(id=child.public_id, kind="source", direction="out", relation="led_to")
            for child in _linked(records, record, "child")
        )
        found += (
            Neighbor(id=each.artifact_id, kind="claim", direction="out", relation="states")
            for each in derived(record, Readings(records).get(record))
        )
    return found


def lineage(records: Records, record: Record) -> Lineage:
    """Opens the record and each source behind it, and reads their claims again."""
    chain = [record]
    for source in chain:
        chain += _linked(records, source, "parent")
    verified = all(_replays(records, source) for source in chain)
    waiting = not verified and any(source.indexing == "pending" for source in chain)
    return Lineage(
        id=record.public_id,
        lineage_root_hash=digest([[s.public_id, neighbors(records, s, "both")] for s in chain]),
        lineage_status="verified" if verified else "pending" if waiting else "replay_mismatch",
        source_count=len(chain),
        replay_verified=verified,
        evidence_tier="tool_confirmed"
        if provenance_of(record).confirmations
        else "caller_attested",
    )


def _replays(records: Records, record: Record) -> bool:
    if not status(records, record)["valid"]:
        return False
    if reading := Readings(records).get(record):
        return replays(record, reading)
    # Claims are read from a source as it came, and not from an application's later revisions.
    return record.id != record.family or not provenance_of(record).infer


def _linked(records: Records, record: Record, end: Literal["parent", "child"]) -> list[Record]:
    """A hidden neighbour is left out, as a missing one would be."""
    other = "child" if end == "parent" else "parent"
    families = records.db.column(f"SELECT {end} FROM links WHERE {other} = ?", record.family)
    return [found for family in families for found in records.revisions(family, Purpose.RECALL)]
