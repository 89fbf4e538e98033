"""Erasure as an examiner would check it, and under a failure at each of its steps."""

import itertools
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from shomei_engine.errors import TenantErased, Unavailable
from shomei_engine.notes import Notes
from shomei_engine.record import Purpose
from shomei_engine.storage import database
from tests.support.examiner import Examiner
from tests.support.stores import interrupted, killed_at

SECRET = "The merger with Halcyon closes in March"
QUOTE = "someone said that Halcyon is the buyer"


def plant(site):
    site.add("kept", "other")
    record = site.add(SECRET)
    Notes(site.vault.tenant, "state", str).put("quote", QUOTE, origins=[record.family])
    return record


ERASURES = {
    "erase": lambda site, record: site.governance.erase(record.family),
    "forget": lambda site, _: site.governance.forget("shop"),
    "replace": lambda site, record: site.governance.replace(
        record.family, lambda flags: site.add("successor", flags=flags)
    ),
    "tenant": lambda site, _: site.engine.erase_tenant("local"),
}


@pytest.mark.parametrize("erasure", ERASURES)
def test_the_examiner_finds_it_before_and_nothing_after(site, erasure):
    record = plant(site)
    in_log = site.copy_data()
    site.close()
    in_file, examiner = site.copy_data(), Examiner(site.home)
    needles = [SECRET, QUOTE, *examiner.derivatives(record.id)]
    assert len(needles) > 2
    examiner = Examiner(site.home, in_log, in_file)
    for needle in needles:
        assert {path.name for path in examiner.find(needle)} == {"records.db", "records.db-wal"}
    ERASURES[erasure](site, record)
    assert Examiner(site.home, in_log, in_file).find(*needles) == []


def test_the_examiner_reads_free_pages_long_values_and_stray_key_stores(site):
    record = site.add("padding " * 2000 + "the very end")
    site.add(SECRET)
    site.close()
    assert Examiner(site.home).find("the very end")
    with closing(sqlite3.connect(site.layout.database)) as db:
        db.executescript("PRAGMA secure_delete = OFF; DELETE FROM records WHERE seq = 2;")
    assert Examiner(site.home).find(SECRET)
    before = site.copy_data()
    shutil.copy(site.layout.slots, site.home / "slots.bak")
    site.governance.erase(record.family)
    assert Examiner(site.home, before).find("the very end")


def test_the_ciphertext_itself_leaves_the_live_files(site, tmp_path):
    record = plant(site)
    old_keys = shutil.copytree(site.layout.keys, tmp_path / "old-keys")
    site.governance.erase(record.family)
    assert Examiner(site.home, old_keys).find(SECRET, QUOTE) == []


def outcome(site):
    try:
        return site.texts(Purpose.AUDIT), len(site.engine.store.keys)
    except TenantErased:
        return "erased", len(site.engine.store.keys)


def disk_full():
    raise Unavailable("No space left on device")


@pytest.mark.parametrize("erasure", ERASURES)
@pytest.mark.parametrize("failure", ["killed", "disk full"])
def test_a_failure_at_any_step_gives_all_or_nothing_and_the_same_receipts(sites, erasure, failure):
    original, finished, seen = sites(), sites(), set()
    record = plant(original)
    untouched = outcome(original)
    original.close()
    shutil.copytree(original.home, finished.home)
    ERASURES[erasure](finished, record)
    for step in itertools.count(1):
        site = sites()
        shutil.copytree(original.home, site.home)
        if failure == "killed":
            if not killed_at(step, lambda site=site: ERASURES[erasure](site, record)):
                break
        else:
            assert site.vault
            with interrupted(step, disk_full) as changes, suppress(Unavailable):
                ERASURES[erasure](site, record)
            if len(changes) < step:
                break
            site.close()
        committed = site.layout.ledger.stat().st_size > 0
        seen.add(committed)
        if not committed:
            # A kill between a new key and its row leaves that key, which opens nothing.
            assert outcome(site)[0] == untouched[0]
        else:
            assert outcome(site) == outcome(finished)
            assert record.id not in Examiner(site.home).keys
            receipts = signed(site)
            site.put_back(original.layout.data)
            assert receipts and signed(site) == receipts
        site.close()
    assert seen == {False, True}


def signed(site):
    return site.engine.closure("local") or site.vault.receipts.newest(10)


def test_nothing_is_served_while_a_committed_erasure_is_unfinished(site, monkeypatch):
    record = plant(site)
    assert site.found("merger")
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(site.engine.store.keys, "destroy", lambda _: disk_full())
        site.governance.erase(record.family)
    for read in (site.texts, lambda: site.found("merger")):
        with pytest.raises(Unavailable):
            read()
    (receipt,) = site.engine.journal.catch_up()
    assert (receipt["body"]["memory_id"], site.found("merger")) == (record.public_id, [])


def test_a_failed_update_leaves_nothing_for_a_later_erasure_to_miss(site, monkeypatch):
    record = site.add("old")
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(site.engine.journal.ledger, "append", lambda _: disk_full())
        site.governance.replace(record.family, lambda flags: site.add(SECRET, flags=flags))
    site.governance.forget("shop")
    assert Examiner(site.home).find(SECRET) == []


def test_a_blocked_checkpoint_holds_back_the_receipt_but_not_the_erasure(site, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.05)
    record, notes = plant(site), Notes(site.vault.tenant, "state", str)
    with closing(sqlite3.connect(site.layout.database)) as outsider:
        outsider.execute("BEGIN")
        outsider.execute("SELECT * FROM records").fetchall()
        with pytest.raises(Unavailable, match="another program"):
            site.governance.forget("shop")
        assert (site.texts(), site.vault.receipts.newest(10)) == (["kept"], [])
        notes.put("later", "written meanwhile", subject="shop")
    assert site.engine.journal.catch_up()[0]["body"]["memory_id"] == record.public_id
    assert notes.get("later") == "written meanwhile"


def check(receipt, public_key):
    command = [sys.executable, "-m", "shomei_memory_verify", "-", "--pin", public_key, "--render"]
    return subprocess.run(command, input=json.dumps(receipt), capture_output=True, encoding="utf-8")


def test_the_outside_verifier_accepts_and_renders_each_receipt(site):
    record, key = site.add(SECRET), site.vault.tenant.public_key
    restriction = site.governance.restrict(record.family, "asked")
    deletion, closure = site.governance.forget("shop")
    receipts = (restriction, deletion, closure, site.engine.erase_tenant("local"))
    statements = [check(receipt, key) for receipt in receipts]
    assert [statement.returncode for statement in statements] == [0] * 4
    assert f"`{record.public_id}` has been **RESTRICTED**" in statements[0].stdout
    assert f"`{record.public_id}` was cryptographically erased" in statements[1].stdout
    assert "Key custody: **file**. Physical-purge state: purged." in statements[1].stdout
    deletion["body"]["memory_id"] = "lm_other"
    assert check(deletion, key).returncode == 1
