"""The receipts that the daemon has signed, and the key that checks them."""

from typing import Annotated

from msgspec import Meta

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.record import public_id
from talaria_daemon.memories.memory import as_hex
from talaria_daemon.operations.registry import Call, Reply, operation


@operation("receipts")
def receipts(call: Call, limit: Annotated[int, Meta(ge=1, le=2**31)] = 50) -> Reply:
    return {"receipts": call.core.vault.receipts.newest(limit)}


@operation("receipt")
def receipt(call: Call, id: str) -> Reply:
    """By the start of its hash, or by the id of the record that it is about."""
    archive, start = call.core.vault.receipts, as_hex(id.removeprefix("sha256:"))
    found = archive.starting_with(start) or archive.about([public_id(start)])[-1:]
    if len(found) > 1:
        raise InvalidInput("Several receipts have a hash that starts so. Give more of it.")
    if not found:
        raise NotFound("There is no such receipt. See `talaria receipts list`.")
    return dict(found[0])


@operation("signer-key")
def signer_key(call: Call) -> Reply:
    return {"public_key_hex": call.core.vault.tenant.public_key}


@operation("statements", user_only=True)
def statements(call: Call, ids: list[str]) -> Reply:
    """Receipts in words, each checked against a key that this home has signed with."""
    from shomei_engine.receipts.statement import statement
    from shomei_engine.receipts.verify import parse_envelope

    earlier, current = call.talaria.home.known_signers(), call.core.vault.tenant.public_key
    items = []
    for id in ids:
        envelope = parse_envelope(receipt(call, id))
        key = envelope["public_key_hex"] if envelope["public_key_hex"] in earlier else current
        items.append({"receipt": envelope, "markdown": statement(envelope, key).markdown})
    return {"items": items}
