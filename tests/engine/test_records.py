import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from shomei_engine.errors import Conflict, NotFound
from shomei_engine.integrity import damaged_records
from shomei_engine.record import Content, Purpose
from tests.support.stores import flipped


def test_a_record_survives_reopening_and_no_file_shows_it(site):
    content = Content("Deploy 火曜日 🚀", "project-falcon", "Release day", 5.0, msgspec.Raw(b"[1]"))
    record = site.engine.vault("tenant-acme").records.add(content, request="request-key")
    everything = b"".join(site.files().values())
    for text in ("火曜日", "project-falcon", "Release day", "request-key", "tenant-acme"):
        assert text.encode() not in everything
    records = site.engine.vault("tenant-acme").records
    assert records.get(record.id, Purpose.RECALL) == record
    assert records.stub_of_request("request-key").id == record.id


def test_a_tenant_cannot_reach_the_records_of_another(site):
    record, other = site.add("one"), site.engine.vault("other")
    assert other.records.stub(record.id) is None
    assert other.search.find(("shop",), "one", 5) == []
    with pytest.raises(NotFound):
        other.governance.erase(record.family)


def test_only_the_current_revision_can_be_revised(site):
    first = site.add("use npm")
    site.revise(first, "use pnpm")
    with pytest.raises(Conflict):
        site.revise(first, "use yarn")
    assert (site.texts(), site.texts(Purpose.HISTORY)) == (["use pnpm"], ["use npm", "use pnpm"])
    assert site.found("npm") == []


def test_a_withheld_record_is_out_of_recall_but_open_to_review(site):
    record = site.add("use pnpm")
    assert site.found("pnpm") == ["use pnpm"]
    site.vault.records.annotate(record, msgspec.Raw(b"{}"), withheld=True)
    assert (site.found("pnpm"), site.texts(Purpose.REVIEW)) == ([], ["use pnpm"])


def flip_row(site, one, _):
    ((sealed,),) = site.tamper("SELECT sealed FROM records WHERE id = ?", one.id)
    site.tamper("UPDATE records SET sealed = ? WHERE id = ?", flipped(sealed), one.id)


def swap_row(site, one, two):
    sql = "UPDATE records SET sealed = (SELECT sealed FROM records WHERE id = ?) WHERE id = ?"
    site.tamper(sql, two.id, one.id)


def raise_tier(site, one, _):
    site.tamper("UPDATE records SET tier = 9 WHERE id = ?", one.id)


def flip_key(site, one, _):
    site.close()
    data = site.layout.slots.read_bytes()
    site.layout.slots.write_bytes(flipped(data, data.index(bytes.fromhex(one.id)) + 20))


def swap_vector(site, one, two):
    sql = """UPDATE derivatives SET sealed = (SELECT sealed FROM derivatives WHERE record = ?)
             WHERE record = ?"""
    site.tamper(sql, two.seq, one.seq)


@pytest.mark.parametrize("harm", [flip_row, swap_row, raise_tier, flip_key, swap_vector])
def test_one_bad_row_costs_one_record_which_is_named_and_can_be_erased(site, harm):
    one, two = site.add("deploy one"), site.add("deploy two")
    harm(site, one, two)
    assert site.found("deploy") == ["deploy two"]
    assert [stub.id for stub in damaged_records(site.vault)] == [one.id]
    site.governance.erase(one.family)
    assert damaged_records(site.vault) == []


def test_searches_writes_and_erasures_run_together_and_never_serve_the_erased(site):
    vault, erased, done = site.vault, set(), threading.Event()

    def search():
        while not done.is_set():
            gone = set(erased)
            assert not gone & set(site.found("deploy"))

    def write(name):
        for number in range(15):
            record = site.add(f"deploy {name} {number}")
            with vault.transaction():
                site.found("deploy")
            vault.governance.erase(record.family)
            erased.add(record.content.text)

    with ThreadPoolExecutor(4) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            list(pool.map(write, "ab", timeout=60))
        finally:
            done.set()
        for future in searches:
            future.result()
    assert (len(erased), site.found("deploy")) == (30, [])
