"""The unkeyed formulas that let anyone tie a receipt to the response that it came with."""

from collections.abc import Iterable, Mapping

from shomei_engine.receipts.envelope import digest


def served_set_witness(nonce: str, ids: Iterable[str]) -> str:
    return digest({"schema": "shomei.served_set.v1", "nonce": nonce, "ids": sorted(ids)})


def omissions_commitment(nonce: str, omissions: Iterable[Mapping[str, object]]) -> str:
    pairs = sorted([str(omission["id"]), str(omission["reason"])] for omission in omissions)
    return digest({"schema": "shomei.omissions.v1", "nonce": nonce, "omissions": pairs})
