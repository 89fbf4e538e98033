"""Stores that earlier versions wrote open whole. One from a later version is refused untouched."""

import json
import tarfile

import pytest

from shomei_engine.errors import Held, Unavailable
from tests.stress import rig
from tests.stress.write_store import FILES, FOLDER, PASSPHRASE, PAUSED, PURGED, SETTINGS, STORES
from tests.support.daemon import context_of
from tests.support.shomei import Client


@pytest.fixture(params=sorted(STORES.glob("*.tar.xz")), ids=lambda path: path.name)
def old(request, install):
    talaria = install(**SETTINGS)
    talaria.repo = FOLDER
    with tarfile.open(request.param) as archive:
        archive.extractall(talaria.home.state, filter="data")
    return talaria


@pytest.mark.parametrize("source", ["files", "backup"])
def test_it_opens_whole(old, source):
    state = old.home.state
    expected = json.loads((state / "expected.json").read_text())
    for name in FILES[:-1] if source == "backup" else ():
        (state / name).unlink()
    with rig.running(old):
        if source == "backup":
            old.op("backup-restore", path=str(state / "backup"), passphrase=PASSPHRASE)
        old.settle()
        assert old.op("examine")["damaged"] == []
        for item, was in zip(old.op("list", hidden=True)["items"], expected["items"], strict=True):
            assert item | was == item
        assert old.op("receipts")["receipts"] == expected["receipts"]
        assert old.op("signer-key")["public_key_hex"] == expected["signer"]
        assert old.op("why")["trace_receipt"] == expected["trace"]
        assert old.op("status", cwd=PAUSED)["paused"]
        assert "Never push" in context_of(rig.hook(old, "session-start"))
        assert (
            "ledgerbird" in old.op("search", query="who renders an invoice")["items"][0]["content"]
        )

        ids = expected["ids"]
        assert "finch" in old.op("explain", id=ids["revised"])["revisions"][0]["content"]
        with pytest.raises(Held):
            old.op("purge", id=ids["held"])
        assert old.op("lift", id=ids["restricted"])["changed"]
        assert "paper bill" in old.op("show", id=ids["restricted"])["content"]
        assert old.op("import", rows=[{"content": PURGED}])["purged"] == 1
        assert old.op("purge", id=ids["revised"])["receipts"]

        v1 = {name: Client(old.port, key) for name, key in expected["keys"].items()}
        (memory,) = v1["live"].get("/v1/memories")["results"]
        replayed = {"user_id": "ada", "infer": True, "idempotency_key": "first"}
        assert v1["live"].add(memory["memory"], **replayed) == memory["id"]
        assert list(v1["live"].answers(user_id="ada").values()) == ["lisbon"]
        assert v1["revoked"].send("GET", "/v1/memories").status == 401
        assert v1["erased"].send("GET", "/v1/memories").status == 410


def test_a_newer_store_is_refused_untouched(old):
    rig.sql(old, "PRAGMA user_version = 9999")
    before = {name: (old.home.state / name).read_bytes() for name in FILES}
    with rig.running(old):
        assert "Upgrade; nothing was changed" in old.op("status")["reason"]
        assert not old.op("repair")["done"]
        restore = {"path": str(old.home.state / "backup"), "passphrase": PASSPHRASE}
        with pytest.raises(Unavailable, match="Upgrade"):
            old.op("backup-restore", accept_loss=True, **restore)
    assert {name: (old.home.state / name).read_bytes() for name in FILES} == before
