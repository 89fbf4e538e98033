"""The unkeyed formulas that let anyone tie a receipt to the response that it came with."""

from collections.abc import Iterable, Mapping

from shomei_engine.receipts.envelope import digest

EXPORT_SET = "shomei.subject_export_set.v2"
_RECEIPT_FIELDS = ("receipt", "receipt_hash", "signed_receipt")


def served_set_witness(nonce: str, ids: Iterable[str]) -> str:
    return digest({"schema": "shomei.served_set.v1", "nonce": nonce, "ids": sorted(ids)})


def omissions_commitment(nonce: str, omissions: Iterable[Mapping[str, object]]) -> str:
    pairs = sorted([str(omission["id"]), str(omission["reason"])] for omission in omissions)
    return digest({"schema": "shomei.omissions.v1", "nonce": nonce, "omissions": pairs})


def bulk_witness(item_receipt_hashes: Iterable[str]) -> str:
    return digest(list(item_receipt_hashes))


def export_witness(export: Mapping[str, object]) -> str:
    """Covers text too. The export holds a salt that its receipt lacks, so that the receipt alone
    cannot be used to test a guess at that text."""
    delivered = {name: value for name, value in export.items() if name not in _RECEIPT_FIELDS}
    return digest({"schema": EXPORT_SET, "export": delivered})
