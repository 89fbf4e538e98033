import errno
import itertools
import os
import shutil
import threading
from contextlib import closing, suppress

import pytest

from shomei_engine.backup import file as backup_file
from shomei_engine.backup.create import create_backup
from shomei_engine.backup.file import Reader
from shomei_engine.backup.restore import WouldLose, restore_backup
from shomei_engine.engine import Engine
from shomei_engine.errors import (
    Conflict,
    Held,
    InvalidInput,
    TenantErased,
    Unauthorized,
    Unavailable,
)
from shomei_engine.governance.operations import RevokeKey
from shomei_engine.governance.rebuild import rebuild_ledger
from shomei_engine.integrity import damaged_records
from shomei_engine.jobs import Lane
from shomei_engine.notes import Notes
from shomei_engine.record import Content, Purpose
from tests.support.examiner import Examiner
from tests.support.keyrings import Working
from tests.support.stores import flipped, interrupted, killed_at

PASSPHRASE = "a long enough passphrase"
SECRET = "The merger with Halcyon closes in March"


@pytest.fixture(autouse=True)
def cheap(monkeypatch):
    monkeypatch.setattr(backup_file, "COST", 4)
    monkeypatch.setattr(backup_file, "FRAME_BYTES", 1 << 15)


def back_up(site):
    path = site.home.with_name(f"backup-{os.urandom(4).hex()}")
    create_backup(site.engine, path, PASSPHRASE)
    return path


def restore(site, path, custody="file", passphrase=PASSPHRASE, **options):
    site.close()
    with path.open("rb") as file:
        return restore_backup(site.layout, Reader(file, passphrase), custody, **options)


def notes(site):
    return Notes(site.vault.tenant, "state", str)


def test_it_restores_on_a_new_machine_without_the_old_keyring(sites, use_keyring):
    old, new, _ = sites(), sites(), use_keyring(Working())
    with closing(Engine(old.layout)) as engine:
        root = engine.store.root.material
    old.add(SECRET)
    notes(old).put("alias", "value")
    old.engine.jobs.put(old.vault.tenant, "learn", b"queued")
    path, ring = back_up(old), use_keyring(Working())
    assert not any(part in path.read_bytes() for part in (root, b"SQLite", b"merger"))
    restored = restore(new, path, None)
    assert (restored.records, restored.brought_back, len(ring.secrets)) == (1, 1, 1)
    assert (new.found("merger"), notes(new).get("alias")) == ([SECRET], "value")
    (job,) = new.engine.jobs.due("learn", Lane.INTERACTIVE, 5)
    assert job.payload(new.vault.tenant) == b"queued"
    assert new.vault.tenant.public_key == old.vault.tenant.public_key
    assert {p.name for p in new.files()} == {"records.db", "ledger", "slots", "store.json"}


def test_it_replaces_a_lost_root_key_and_so_opens_newer_records_too(site):
    site.add("old")
    path = back_up(site)
    site.add("new")
    (site.layout.keys / "root.key").unlink()
    restore(site, path)
    assert site.texts() == ["new", "old"]


def test_a_bad_file_or_passphrase_is_named_and_changes_nothing(site):
    site.add("one")
    path = back_up(site)
    whole, before = path.read_bytes(), site.files()
    with pytest.raises(Unauthorized, match="passphrase"):
        restore(site, path, passphrase="another passphrase")
    frame = 4 + 29 + (1 << 15)
    start = whole.index((frame - 4).to_bytes(4))
    first, second = whole[start : start + frame], whole[start + frame : start + 2 * frame]
    for data, message in [
        (b"", "not a backup"),
        (whole[:14] + b"\x02" + whole[15:], "newer version"),
        (whole[:15] + b"\x3f" + whole[16:], "damaged"),
        *((whole[:cut], "cut short") for cut in (20, 70, start, start + frame, len(whole) - 1)),
        (flipped(whole), "damaged"),
        (whole + b"x", "damaged"),
        (whole.replace(first + second, second + first), "damaged"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InvalidInput, match=message):
            restore(site, path)
        assert site.files() == before


def test_creating_refuses_a_short_passphrase_and_an_existing_file(site, tmp_path):
    with pytest.raises(InvalidInput):
        create_backup(site.engine, tmp_path / "new", "short")
    with pytest.raises(Conflict):
        create_backup(site.engine, back_up(site), PASSPHRASE)


def test_a_damaged_database_is_not_backed_up(site, tmp_path):
    site.add("one")
    ((page,),) = site.tamper("SELECT rootpage FROM sqlite_master WHERE name = 'traces'")
    with site.layout.database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"junk" * 1024)
    with pytest.raises(Unavailable, match="would not restore"):
        back_up(site)
    assert list(tmp_path.iterdir()) == [site.home]


def test_a_root_key_that_moves_to_the_keyring_leaves_no_file(site, use_keyring):
    site.add("one")
    path, _ = back_up(site), use_keyring(Working())
    (site.layout.keys / "store.json").unlink()
    restore(site, path, "keyring")
    assert site.texts() == ["one"] and not (site.layout.keys / "root.key").exists()


def test_a_full_disk_at_any_step_leaves_the_old_store_or_the_new(sites):
    source, seen = sites(), set()
    source.add("one")
    path = back_up(source)

    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    for step in itertools.count(1, 3):
        site = sites()
        with interrupted(step, fail) as changes, suppress(Unavailable):
            restore(site, path)
        if len(changes) < step:
            break
        seen.add(tuple(site.texts()))
        assert len(site.files()) == 5
    assert seen == {(), ("one",)}


def test_a_backup_is_consistent_while_others_write_and_erase(sites):
    site, done = sites(), threading.Event()
    vault = site.vault

    def churn():
        while not done.is_set():
            first, _ = (vault.records.add(Content("x")) for _ in range(2))
            vault.governance.erase(first.family)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        paths = [back_up(site) for _ in range(4)]
    finally:
        done.set()
        thread.join()
    for path in paths:
        new = sites()
        assert restore(new, path).unreadable == 0
        assert damaged_records(new.vault) == []


def lose_nothing(site, _):
    pass


def lose_data(site, _):
    shutil.rmtree(site.layout.data)


def damage_data(site, _):
    site.layout.database.write_bytes(b"junk" * 2000)


def lose_keys(site, _):
    shutil.rmtree(site.layout.keys)


def lose_ledger(site, _):
    site.layout.ledger.unlink()


def lose_keys_and_ledger(site, _):
    lose_keys(site, _)
    lose_ledger(site, _)


def roll_back(site, copy):
    site.put_back(copy)


def rebuild(site, _):
    rebuild_ledger(site.layout)


@pytest.mark.parametrize(
    "mishap",
    [
        lose_nothing,
        lose_data,
        damage_data,
        lose_keys,
        lose_ledger,
        lose_keys_and_ledger,
        roll_back,
        rebuild,
    ],
)
def test_whatever_was_lost_governance_since_the_backup_stands(site, mishap):
    notes(site).put("alias", "value")
    empty = site.copy_data()
    purged, held, restricted = (site.add(text) for text in (SECRET, "held", "restricted"))
    site.add("Halcyon again", "closed")
    notes(site).put("quote", "Halcyon is the buyer", origins=[purged.family])
    site.engine.jobs.put(site.vault.tenant, "learn", b"Halcyon in a prompt")
    tenant = site.vault.tenant.id
    site.engine.store.db.write(
        "INSERT INTO api_keys VALUES ('k', ?, '', '', 0, NULL, NULL, '')", tenant
    )
    path, before = back_up(site), site.copy_data()
    site.engine.jobs.finish(site.engine.jobs.due("learn", Lane.INTERACTIVE, 1))
    site.governance.erase(purged.family)
    site.governance.forget("closed")
    site.governance.hold(held.family)
    site.governance.restrict(restricted.family, "asked")
    site.engine.journal.commit(RevokeKey("k", 7.0, tenant=tenant))
    site.close()
    mishap(site, empty)

    assert restore(site, path).left_erased == 2
    assert Examiner(site.home, before).find("Halcyon") == []
    assert (site.texts(), site.texts(Purpose.GOVERN)) == (["held"], ["held", "restricted"])
    assert (site.found("held"), notes(site).get("alias")) == (["held"], "value")
    with pytest.raises(Held):
        site.governance.erase(held.family)
    assert site.tamper("SELECT revoked_at FROM api_keys") == [(7.0,)]
    site.put_back(before)
    assert site.texts() == ["held"]


def test_what_was_added_edited_or_deleted_since_stays_so(site):
    record = site.add("use npm")
    notes(site).put("paused", "yes")
    path = back_up(site)
    site.revise(record, "use pnpm")
    site.add("added since")
    notes(site).delete("paused")
    assert restore(site, path).brought_back == 0
    assert (site.texts(), notes(site).get("paused")) == (["added since", "use pnpm"], None)


def test_damaged_rows_and_keys_are_mended(site):
    one, two = site.add("deploy one"), site.add("deploy two")
    path = back_up(site)
    site.tamper("UPDATE records SET sealed = x'01' WHERE id = ?", one.id)
    slots = site.layout.slots.read_bytes()
    slots = flipped(flipped(slots, 20), slots.index(bytes.fromhex(two.id)) + 20)
    site.layout.slots.write_bytes(slots)
    assert restore(site, path).mended == 2
    assert sorted(site.found("deploy")) == ["deploy one", "deploy two"]


def test_losing_newer_records_with_the_database_takes_consent(site):
    site.add("old")
    path, newer = back_up(site), site.add("newer")
    site.close()
    damage_data(site, None)
    before = site.files()
    with pytest.raises(WouldLose, match="up to 1 "):
        restore(site, path)
    assert site.files() == before
    restore(site, path, accept_loss=True)
    assert site.texts() == ["old"] and newer.id not in Examiner(site.home).keys


def test_with_no_record_of_what_was_erased_it_refuses_to_guess(site):
    record = site.add(SECRET)
    path = back_up(site)
    site.governance.erase(record.family)
    site.close()
    lose_data(site, None), lose_ledger(site, None)
    with pytest.raises(Conflict, match="no telling"):
        restore(site, path, accept_loss=True)


def test_a_subject_that_was_forgotten_after_a_rollback_stays_forgotten(site):
    site.add("kept", "other")
    site.close()
    snapshot = shutil.copytree(site.home, f"{site.home}-snapshot")
    site.add(SECRET)
    path = back_up(site)
    site.close()
    shutil.rmtree(site.home)
    shutil.copytree(snapshot, site.home)
    site.governance.forget("shop")
    assert restore(site, path).left_erased == 1
    assert site.texts() == ["kept"]


def test_an_erased_tenant_is_not_brought_back(site):
    site.add(SECRET)
    path, before = back_up(site), site.copy_data()
    site.engine.erase_tenant("local")
    assert restore(site, path).left_erased == 1
    assert Examiner(site.home, before).keys.keys() == {"root"}
    with pytest.raises(TenantErased):
        site.texts()


def test_another_store_is_replaced_only_when_it_holds_nothing(sites):
    source, target = sites(), sites()
    source.add("theirs")
    path, mine = back_up(source), target.add("mine")
    before = target.files()
    with pytest.raises(Conflict, match="another store"):
        restore(target, path, accept_loss=True)
    assert target.files() == before
    target.governance.erase(mine.family)
    restore(target, path)
    assert target.texts() == ["theirs"]


def test_a_store_that_is_open_is_not_restored_over(site):
    with back_up(site).open("rb") as file, pytest.raises(Unavailable, match="Another process"):
        restore_backup(site.layout, Reader(file, PASSPHRASE))


@pytest.fixture
def two_machines(sites):
    desktop, laptop = sites(), sites()
    records = {text: desktop.add(text) for text in "abcd"}
    desktop.governance.hold(records["d"].family)
    restore(laptop, back_up(desktop))
    return desktop, laptop, records


def test_two_machines_that_went_their_own_ways_are_merged(two_machines):
    desktop, laptop, records = two_machines
    a, b, c, d = records.values()
    desktop.revise(a, "a, earlier"), laptop.revise(a, "a, later")
    laptop.revise(b, "b, earlier"), desktop.revise(b, "b, later")
    desktop.add("from the desktop"), laptop.add("from the laptop")
    notes(laptop).put("alias", "value")
    laptop.governance.erase(c.family), laptop.governance.release(d.family)
    desktop.governance.release(d.family), desktop.governance.hold(d.family)
    path = back_up(laptop)
    restored = restore(desktop, path)
    assert (restored.brought_back, restored.newly_erased) == (1, 1)
    merged = ["a, later", "b, later", "d", "from the desktop", "from the laptop"]
    assert (desktop.texts(), notes(desktop).get("alias")) == (merged, "value")
    revisions = desktop.vault.records.revisions(b.family, Purpose.HISTORY)
    assert [r.content.text for r in revisions] == ["b", "b, earlier", "b, later"]
    assert desktop.governance.anything_held() and desktop.found("laptop")
    assert restore(desktop, path).brought_back == 0 and desktop.texts() == merged


def test_an_erasure_made_elsewhere_cannot_break_a_hold_or_empty_the_home(two_machines):
    desktop, laptop, records = two_machines
    desktop.governance.hold(records["a"].family)
    laptop.governance.erase(records["a"].family)
    with pytest.raises(Held):
        restore(desktop, back_up(laptop))
    desktop.governance.release(records["a"].family)
    laptop.governance.release(records["d"].family)
    laptop.engine.erase_tenant("local")
    with pytest.raises(Conflict, match="reset"):
        restore(desktop, back_up(laptop))
    assert desktop.texts() == list("abcd")


@pytest.mark.parametrize("home", ["empty", "unused", "behind"])
def test_a_kill_at_any_step_leaves_the_old_store_or_the_new(sites, home):
    source, start, seen = sites(), sites(), set()
    purged = source.add(SECRET)
    if home == "behind":
        restore(start, back_up(source))
        start.governance.erase(purged.family)
        start.add("added since")
    elif home == "unused":
        assert start.vault
    source.add("in the backup")
    path, old = back_up(source), ["added since"] * (home == "behind")
    new = sorted([*(old or [SECRET]), "in the backup"])
    source.close(), start.close(), start.home.mkdir(exist_ok=True)
    # Steps before the commit point only build the copy, and there are many, so they are sampled.
    step = 1
    while True:
        site = sites()
        shutil.copytree(start.home, site.home)
        if not killed_at(step, lambda site=site: restore(site, path)):
            break
        if old:
            slots = b"".join(data for p, data in site.files().items() if "slots" in p.name)
            assert bytes.fromhex(purged.id) not in slots
        texts = site.texts()
        assert texts in (old, new)
        assert len(site.files()) == 5
        seen.add(texts == new)
        step += 1 if texts == new else 5
    assert seen == {False, True}
