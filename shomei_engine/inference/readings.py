"""Keeps the claims read from a source, sealed under that source's key."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from shomei_engine.derivatives import Derivative, Derivatives
from shomei_engine.inference.admission import admit
from shomei_engine.inference.claims import Claim, normalize
from shomei_engine.inference.extractor import extract
from shomei_engine.provenance import provenance_in
from shomei_engine.receipts.envelope import digest
from shomei_engine.record import Content, Purpose, Record, Stub
from shomei_engine.records import Records

_KIND = "claims"
# Raise it when the rules change: claims stored by older rules can be checked, but not replayed.
RULES_VERSION = "1"


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    by_rule: tuple[Claim, ...] = ()
    by_model: tuple[Claim, ...] = ()
    rules_version: str = ""

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.by_rule + self.by_model


class Derived(NamedTuple):
    """A claim with its names. They come from its place alone, so they say nothing of its words."""

    claim: Claim
    place: str

    @property
    def claim_id(self) -> str:
        return f"claim_{self.place}"

    @property
    def fact_id(self) -> str:
        return f"{'event' if self.claim.is_event else 'state'}_{self.place}"

    @property
    def artifact_id(self) -> str:
        return digest(self.claim_id).replace("sha256", "artifact")


_decode = msgspec.json.Decoder(Reading).decode


def read(content: Content) -> Reading | None:
    """None unless its caller asked for inference."""
    if not provenance_in(content).infer:
        return None
    return Reading(tuple(extract(content.text, content.subject)), rules_version=RULES_VERSION)


def derived(source: Stub, reading: Reading | None) -> list[Derived]:
    claims = reading.claims if reading else ()
    return [Derived(claim, f"{source.id}_{n}") for n, claim in enumerate(claims)]


def replays(record: Record, reading: Reading) -> bool:
    """Whether reading the source again gives the stored claims, each still admissible."""
    text = record.content.text
    if not all(admit(text, claim) for claim in reading.claims):
        return False
    outdated = reading.rules_version != RULES_VERSION
    return outdated or tuple(extract(text, record.content.subject)) == reading.by_rule


class Readings:
    def __init__(self, records: Records) -> None:
        self._records, self._derivatives = records, Derivatives(records)

    def keep(self, source: Stub, reading: Reading | None) -> None:
        """Call it in a transaction. A first reading stands, so that claims keep their names."""
        if reading and not self.get(source):
            self._put(source, reading)

    def extend(self, source: Stub, proposed: Iterable[Claim]) -> None:
        """Add a model's admitted claims, but no second reading of words already understood."""
        if reading := self.get(source):
            known, new = list(reading.claims), []
            for claim in proposed:
                if not any(_overlaps(claim, other) for other in known):
                    known.append(claim)
                    new.append(claim)
            self._put(source, msgspec.structs.replace(reading, by_model=(*reading.by_model, *new)))

    def get(self, source: Stub) -> Reading | None:
        return self.of([source.seq], Purpose.GOVERN).get(source.seq)

    def of(self, seqs: Iterable[int], purpose: Purpose) -> dict[int, Reading]:
        return dict(_open(self._derivatives.of(seqs, _KIND, purpose)))

    def scan(self, subject: str | None, purpose: Purpose) -> Iterator[tuple[int, Reading]]:
        return _open(self._derivatives.scan(subject, _KIND, purpose))

    def _put(self, source: Stub, reading: Reading) -> None:
        self._derivatives.put(source, _KIND, reading.rules_version, msgspec.json.encode(reading))
        self._records.announce([source.seq])


def _open(found: Iterable[Derivative]) -> Iterator[tuple[int, Reading]]:
    return ((each.seq, _decode(each.data)) for each in found)


def _overlaps(one: Claim, other: Claim) -> bool:
    same_place = one.span[0] < other.span[1] and other.span[0] < one.span[1]
    return same_place and normalize(one.value) == normalize(other.value)
