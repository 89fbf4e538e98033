"""Writes a small store for later versions to open: python -m tests.stress.write_store

Run it once for each release that changes a stored format, and keep the stores of earlier ones. The
key in the archive is a test key, and protects nothing.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from talaria_daemon import __version__
from tests.stress import rig
from tests.support.daemon import Installation
from tests.support.shomei import SWITCHES, Client

STORES = Path(__file__).with_name("stores")
SETTINGS = {"SHOMEI_API_KEYS": "key:acme", **SWITCHES}
PASSPHRASE = "a passphrase for tests"
# Neither exists, so each is the same workspace on every machine.
FOLDER, PAUSED = Path("/nonexistent/shop"), Path("/nonexistent/secretive")
PURGED = "The old cluster was named heron."
FILES = ("data/records.db", "keys/root.key", "keys/slots", "keys/store.json", "ledger", "backup")


def fill(talaria):
    def add(text, **row):
        return talaria.add(text, **row)["memory_id"]

    add("Never push to main.", kind="standing_instruction", pinned=True)
    add("部署在周二进行 🚀", title="Déploiement", tags=["ops", "週"])
    talaria.op("resolve", id=add("The linker ran out of memory in CI.", kind="failure"))
    revised = add("Invoices are rendered by the finch service.")
    talaria.op("edit", id=revised, content="Invoices are rendered by the ledgerbird service.")
    talaria.op("add", actor="agent", row={"content": "The queue is called parcels."})
    talaria.op("import", rows=[{"content": "Staging is rebuilt every night."}])
    talaria.op("forget", id=add("The office is on the fourth floor."))
    talaria.op("hold", id=(held := add("Refunds were capped in March.")))
    talaria.op("restrict", id=(restricted := add("One customer asked for a paper bill.")))
    talaria.op("purge", id=add(PURGED))
    talaria.op("pause", cwd=PAUSED)
    rig.hook(talaria, "session-start")

    v1 = Client(talaria.port, "key")
    v1.add("I live in Lisbon.", user_id="ada", infer=True, idempotency_key="first")
    v1.add("I keep bees.", user_id="bo")
    v1.post("/v1/forget", user_id="bo")
    keys = [talaria.op("keys-issue", tenant=tenant) for tenant in ("acme", "acme", "gone")]
    talaria.op("keys-revoke", lookup_id=keys[1]["lookup_id"])
    v1.with_key(keys[2]["api_key"]).post("/v1/admin/erase-tenant")
    talaria.settle()
    return {
        "items": talaria.op("list", hidden=True)["items"],
        "receipts": talaria.op("receipts")["receipts"],
        "signer": talaria.op("signer-key")["public_key_hex"],
        "trace": talaria.op("why")["trace_receipt"],
        "ids": {"revised": revised, "held": held, "restricted": restricted},
        "keys": dict(zip(("live", "revoked", "erased"), (k["api_key"] for k in keys), strict=True)),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        talaria = Installation(Path(scratch), **SETTINGS)
        talaria.repo, state = FOLDER, talaria.home.state
        with rig.running(talaria, "constant=COST:8"):
            (state / "expected.json").write_text(json.dumps(fill(talaria)))
            talaria.op("backup-create", path=str(state / "backup"), passphrase=PASSPHRASE)
        with tarfile.open(STORES / f"{__version__}.tar.xz", "w:xz") as archive:
            for name in (*FILES, "expected.json"):
                archive.add(state / name, name)


if __name__ == "__main__":
    main()
