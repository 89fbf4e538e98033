import pytest

from shomei_engine.errors import Conflict, Held, NotFound, TenantErased
from shomei_engine.record import Content, Flag, Purpose


def test_a_hold_blocks_change_and_erasure_but_not_recall(site):
    record, governance = site.add("use pnpm"), site.governance
    assert (governance.hold(record.family), governance.hold(record.family)) == (True, False)
    for change in (
        lambda: site.revise(record, "use yarn"),
        lambda: governance.erase(site.add("free").family, record.family),
        lambda: governance.replace(record.family, lambda flags: site.add("new", flags=flags)),
        lambda: governance.forget("shop", defer=False),
        lambda: site.engine.erase_tenant("local"),
    ):
        with pytest.raises(Held):
            change()
    assert (site.texts(), site.found("pnpm")) == (["free", "use pnpm"], ["use pnpm"])
    assert governance.release(record.family) == (True, [])
    governance.erase(record.family)
    assert [e.action for e in governance.history(record.family)] == ["hold", "release", "erase"]


def test_a_restriction_takes_a_record_out_of_a_loaded_index_until_it_is_lifted(site):
    record = site.add("use pnpm")
    assert site.found("pnpm")
    assert site.governance.restrict(record.family, "asked")["body"]["action"] == "applied"
    assert site.governance.restrict(record.family, "asked") is None
    assert (site.found("pnpm"), site.texts(Purpose.EXPORT)) == ([], ["use pnpm"])
    assert site.governance.lift(record.family)["body"]["action"] == "lifted"
    assert site.found("pnpm") == ["use pnpm"]


def test_erasure_covers_every_revision_and_leaves_tombstones(site):
    first = site.add("use npm")
    second = site.revise(first, "use pnpm")
    receipts = site.governance.erase(first.family)
    assert [r["body"]["memory_id"] for r in receipts] == [first.public_id, second.public_id]
    assert site.texts(Purpose.AUDIT) == []
    assert site.vault.records.stub(first.id).flags == Flag.ERASED
    with pytest.raises(NotFound):
        site.governance.erase(first.family)


def test_forgetting_a_subject_defers_what_is_held_until_its_release(site):
    held, _, _ = site.add("held"), site.add("free"), site.add("elsewhere", "other")
    site.governance.hold(held.family)
    closure = site.governance.forget("shop")[-1]["body"]
    assert [closure[k] for k in ("disposition", "erased_count", "deferred_count")] == [
        "partial",
        1,
        1,
    ]
    site.close()
    assert (site.texts(), site.texts(Purpose.GOVERN)) == (["elsewhere"], ["elsewhere", "held"])
    with pytest.raises(Conflict):
        site.governance.lift(held.family)
    (receipt,) = site.governance.release(held.family).receipts
    assert receipt["body"]["cause"] == "hold_released"
    assert site.texts(Purpose.GOVERN) == ["elsewhere"]


def test_what_is_derived_dies_with_its_source_and_its_hold_preserves_that_source(site):
    source = site.add("source")
    child = site.add("child", "other", parents=[source.family])
    grandchild = site.add("grandchild", parents=[child.family])
    site.governance.hold(grandchild.family)
    with pytest.raises(Held):
        site.governance.erase(source.family)
    site.governance.release(grandchild.family)
    assert len(site.governance.erase(source.family)) == 3
    with pytest.raises(NotFound):
        site.add("worked out while the erasure ran", parents=[source.family])
    assert site.texts(Purpose.GOVERN) == []


def test_replace_erases_the_old_and_serves_the_new(site):
    old = site.add("use npm")
    assert site.found("npm")
    new, (receipt,) = site.governance.replace(old.family, lambda f: site.add("use pnpm", flags=f))
    assert (new.flags, receipt["body"]["cause"]) == (0, "update")
    assert site.found("npm pnpm") == site.texts(Purpose.AUDIT) == ["use pnpm"]


def test_the_sources_of_what_was_erased_stay_barred(site):
    origins, record = site.vault.origins, site.add("use pnpm")
    origins.attach(record.family, [origins.of_text("shop", "We use pnpm")])
    site.governance.erase(record.family)
    assert origins.erased("shop", [origins.of_text("shop", "we  use PNPM")], 0)
    assert not origins.erased("shop", [origins.of_text("shop", "We use yarn")], 0)
    at = site.governance.forget("shop")[-1]["body"]["applied_at"]
    assert (origins.erased("shop", [], at - 1), origins.erased("shop", [], at + 1)) == (True, False)


def test_an_erased_tenant_stays_erased_even_in_an_old_copy(site):
    site.add("mine")
    in_flight = site.engine.vault("acme")
    in_flight.records.add(Content("theirs"))
    before = site.copy_data()
    closure = site.engine.erase_tenant("acme")
    with pytest.raises(TenantErased):
        in_flight.records.add(Content("late"))
    site.put_back(before)
    with pytest.raises(TenantErased):
        site.engine.vault("acme")
    assert site.engine.erase_tenant("acme") == closure
    assert (site.texts(), len(site.engine.store.keys)) == (["mine"], 2)
    revived = site.engine.vault("acme", revive=True)
    assert list(revived.records.scan(Purpose.AUDIT)) == []
    assert revived.tenant.public_key != closure["public_key_hex"]
