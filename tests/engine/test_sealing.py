import os

import pytest

from shomei_engine.errors import Damaged
from shomei_engine.sealing import Key, new_id
from shomei_engine.storage.keystore import SLOT_BYTES, KeyStore
from tests.support.stores import flipped


def test_a_value_opens_only_with_its_key_and_in_its_place():
    key = Key()
    sealed = key.seal(b"text", "row 1")
    assert key.unseal(sealed, "row 1") == b"text"
    assert sealed != key.seal(b"text", "row 1")
    for other, place in ((Key(), "row 1"), (key, "row 2")):
        with pytest.raises(Damaged):
            other.unseal(sealed, place)


def test_every_flipped_bit_and_every_cut_is_noticed():
    key = Key()
    sealed = key.seal(b"text", "row")
    for at in range(len(sealed)):
        for bad in (flipped(sealed, at), sealed[:at]):
            with pytest.raises(Damaged):
                key.unseal(bad, "row")


def test_a_wrapped_key_belongs_to_its_owner():
    outer, inner, owner = Key(), Key(), new_id()
    wrapped = outer.wrap(inner, owner)
    assert outer.unwrap(wrapped, owner).material == inner.material
    with pytest.raises(Damaged):
        outer.unwrap(wrapped, owner[:24] + "0" * 8)


def test_purposes_and_labels_keep_values_apart():
    key = Key()
    assert key.derive("a").material == key.derive("a").material != key.derive("b").material
    assert key.digest("a", b"bc") != key.digest("ab", b"c")


def test_a_passphrase_is_the_same_however_its_accents_are_composed():
    composed, apart = (Key.from_passphrase(p, b"salt", 4) for p in ("caf\xe9", "cafe\u0301"))
    assert composed.material == apart.material


def test_a_destroyed_slot_is_zeroed_in_place_and_used_again(tmp_path):
    path, wrapped = tmp_path / "slots", {new_id(): os.urandom(48) for _ in range(3)}
    keys, (first, second, third) = KeyStore(path), wrapped
    keys.put(first, wrapped[first])
    keys.put(second, wrapped[second])
    keys.destroy([first, "an unknown owner"])
    assert path.read_bytes()[:SLOT_BYTES] == bytes(SLOT_BYTES)
    keys.put(third, wrapped[third])
    keys.close()
    keys = KeyStore(path)
    assert [keys.get(owner) for owner in wrapped] == [None, wrapped[second], wrapped[third]]
    assert path.stat().st_size == 2 * SLOT_BYTES
    keys.close()


def test_half_a_slot_left_by_a_full_disk_is_written_over(tmp_path):
    path, owner = tmp_path / "slots", new_id()
    path.write_bytes(b"x" * 20)
    keys = KeyStore(path)
    keys.put(owner, b"k" * 48)
    keys.close()
    assert path.read_bytes() == bytes.fromhex(owner) + b"k" * 48
