import shutil
from contextlib import closing

import pytest

from shomei_engine.engine import Engine
from shomei_engine.errors import Unavailable
from shomei_engine.record import Content
from shomei_engine.storage import custody
from tests.support.keyrings import Forgetful, Hanging, Locked, Working
from tests.support.stores import killed_at


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(custody, "KEYRING_SECONDS", 0.5)


def test_files_are_private_to_their_user(site):
    site.add("one")
    assert {path.stat().st_mode & 0o077 for path in [site.home, *site.home.rglob("*")]} == {0}


def test_a_working_keyring_is_the_default_and_no_file_holds_the_key(site, use_keyring):
    ring = use_keyring(Working())
    with closing(Engine(site.layout)) as engine:
        engine.vault("local").records.add(Content("one"))
        assert engine.store.manifest.custody == "keyring"
    (secret,) = ring.secrets.values()
    everything = b"".join(site.files().values())
    assert secret.encode() not in everything and bytes.fromhex(secret) not in everything
    assert site.texts() == ["one"]


@pytest.mark.parametrize("backend", [Forgetful, Locked, Hanging])
def test_a_bad_keyring_means_file_custody_unless_it_was_asked_for(sites, use_keyring, backend):
    use_keyring(backend())
    with closing(Engine(sites().layout)) as engine:
        assert engine.store.manifest.custody == "file"
    insistent = sites()
    with pytest.raises(Unavailable, match="keyring"):
        Engine(insistent.layout, "keyring")
    assert insistent.files() == {}


@pytest.mark.parametrize("backend", [Working, Locked, Hanging])
def test_a_keyring_that_lost_or_withholds_the_key_changes_nothing(site, use_keyring, backend):
    ring = use_keyring(Working())
    with closing(Engine(site.layout)) as engine:
        engine.vault("local").records.add(Content("one"))
    before, other = site.files(), use_keyring(backend())
    with pytest.raises(Unavailable, match="keyring"):
        Engine(site.layout)
    assert (site.files(), other.secrets) == (before, {})
    use_keyring(ring)
    assert site.texts() == ["one"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("keys/root.key", None, "root key is missing"),
        ("keys/root.key", b"00" * 32, "not this store's"),
        ("keys/root.key", b"\xff", "not this store's"),
        ("keys/store.json", None, "missing or damaged"),
        ("keys/store.json", b"{", "missing or damaged"),
        ("keys/slots", None, "key store"),
        ("data/records.db", None, "no database"),
        ("data/records.db", b"junk" * 2000, "is damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_lost_part_is_refused_and_nothing_is_overwritten(site, name, content, message):
    site.add("one")
    site.close()
    path = site.home / name
    path.write_bytes(content) if content else path.unlink()
    before = site.files()
    with pytest.raises(Unavailable, match=message):
        Engine(site.layout)
    assert site.files() == before


def test_the_database_of_another_store_is_refused(sites):
    one, other = sites(), sites()
    one.add("one"), other.add("other")
    one.put_back(other.copy_data())
    with pytest.raises(Unavailable, match="another store"):
        Engine(one.layout)


def test_a_store_is_open_in_one_place_at_a_time(site):
    site.add("one")
    with pytest.raises(Unavailable, match="Another process"):
        Engine(site.layout)


def test_creating_a_store_can_be_killed_at_any_step(site):
    step = 1
    while killed_at(step, lambda: site.vault):
        site.add("one")
        site.close()
        assert site.texts() == ["one"]
        site.close()
        shutil.rmtree(site.home)
        step += 1
    assert step > 10
