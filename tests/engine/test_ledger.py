import pytest

from shomei_engine.engine import Engine
from shomei_engine.errors import Held, Unavailable
from shomei_engine.governance.rebuild import rebuild_ledger
from shomei_engine.notes import Notes
from shomei_engine.record import Purpose


@pytest.fixture
def history(site):
    """A copy of the data from before an erasure, a hold and a restriction, in that order."""
    erased, held, restricted = (site.add(text) for text in ("erased", "held", "restricted"))
    before = site.copy_data()
    site.governance.erase(erased.family)
    site.governance.hold(held.family)
    site.governance.restrict(restricted.family, "asked")
    site.close()
    return before, held


def assert_governed(site, held):
    assert site.texts() == ["held"]
    assert site.texts(Purpose.GOVERN) == ["held", "restricted"]
    with pytest.raises(Held):
        site.governance.erase(held.family)


def test_an_old_copy_of_the_data_catches_up_and_gets_the_same_receipts(site, history):
    before, held = history
    receipts = site.vault.receipts.newest(10)
    site.put_back(before)
    assert_governed(site, held)
    assert site.found("erased") == []
    assert site.vault.receipts.newest(10) == receipts


@pytest.mark.parametrize("tail", [b"4 0a1b", b"4 0a1b" + bytes(600) + b'"}\n'], ids=["cut", "hole"])
def test_a_torn_tail_is_dropped(site, history, tail):
    with site.layout.ledger.open("ab") as file:
        file.write(tail)
    site.governance.release(history[1].family)
    site.close()
    assert site.governance.erase(history[1].family)
    assert len(site.layout.ledger.read_bytes().splitlines()) == 5


HARM = {
    "missing": (None, "is missing"),
    "emptied": (lambda lines: [], "behind"),
    "behind": (lambda lines: lines[:-1], "behind"),
    "last line cut": (lambda lines: [*lines[:-1], lines[-1][:-1]], "behind"),
    "edited": (lambda lines: [line.replace(b"true", b"false") for line in lines], "Line 2"),
    "first line dropped": (lambda lines: lines[1:], "Line 1"),
    "reordered": (lambda lines: [lines[0], lines[2], lines[1]], "Line 2"),
}


@pytest.mark.parametrize("harm", HARM)
def test_a_harmed_ledger_is_refused_until_it_is_rebuilt(site, history, harm):
    (before, held), (change, message), path = history, HARM[harm], site.layout.ledger
    if change:
        path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))
    else:
        path.unlink()
    files = site.files()
    with pytest.raises(Unavailable, match=f"{message}.*rebuild"):
        Engine(site.layout)
    assert site.files() == files
    rebuild_ledger(site.layout)
    assert_governed(site, held)
    site.put_back(before)
    assert_governed(site, held)


def test_rebuilding_keeps_sound_entries_that_the_database_had_not_seen(site, history):
    before, held = history
    site.put_back(before)
    with site.layout.ledger.open("ab") as file:
        file.write(b"junk\n")
    rebuild_ledger(site.layout)
    assert_governed(site, held)


def test_rebuilding_spares_what_was_written_after_a_subject_was_forgotten(site):
    site.add("old")
    site.governance.forget("shop")
    site.add("new")
    Notes(site.vault.tenant, "state", str).put("paused", "yes", subject="shop")
    site.close()
    rebuild_ledger(site.layout)
    assert site.texts() == ["new"]
    assert Notes(site.vault.tenant, "state", str).get("paused") == "yes"
    assert site.vault.origins.erased("shop", [], said_at=1.0)
