import time

from shomei_engine.indexing import INDEX, index_records
from shomei_engine.jobs import MAX_DELAY, Lane
from shomei_engine.notes import Notes, discard_expired_notes
from shomei_engine.record import Content
from tests.support.examiner import Examiner


def payloads(site):
    due = site.engine.jobs.due("learn", Lane.INTERACTIVE, 10)
    return [job.payload(site.vault.tenant) for job in due]


def test_jobs_outlast_a_restart_and_their_payloads_end_with_them(site):
    for payload in (b"the first prompt", b"the second prompt"):
        site.engine.jobs.put(site.vault.tenant, "learn", payload)
    site.close()
    before, jobs = site.copy_data(), site.engine.jobs
    assert payloads(site) == [b"the first prompt", b"the second prompt"]
    jobs.finish(jobs.due("learn", Lane.INTERACTIVE, 1))
    assert jobs.backlog(["learn"]).jobs == 1
    examiner = Examiner(site.home, before)
    assert examiner.find("the second prompt") and not examiner.find("the first prompt")


def test_a_postponed_job_waits_unless_it_is_hastened_or_the_clock_jumped_back(site, monkeypatch):
    jobs = site.engine.jobs
    assert jobs.seconds_until_due(["learn"]) is None
    jobs.put(site.vault.tenant, "learn", b"x")
    jobs.postpone(jobs.due("learn", Lane.INTERACTIVE, 1), 10 * MAX_DELAY)
    assert payloads(site) == [] and 0 < jobs.seconds_until_due(["learn", "other"]) <= MAX_DELAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1000.0)
        assert payloads(site) == [b"x"]
    jobs.hasten("learn")
    assert [job.attempts for job in jobs.due("learn", Lane.INTERACTIVE, 1)] == [1]


def test_passing_jobs_do_not_grow_the_store(site):
    jobs = site.engine.jobs
    for _ in range(50):
        jobs.put(site.vault.tenant, "learn", b"x")
        jobs.finish(jobs.due("learn", Lane.INTERACTIVE, 1))
    assert site.layout.slots.stat().st_size == 2 * 64
    assert site.tamper("SELECT count(*) FROM retired_keys") == [(1,)]


def test_an_erasure_while_a_record_is_being_indexed_wins(site):
    vault, jobs = site.vault, site.engine.jobs
    kept, erased = (vault.records.add(Content(f"deploy {n}", "shop")) for n in ("kept", "erased"))
    for record in (erased, kept):
        jobs.put_for(vault.tenant, INDEX, record, Lane.BULK)
    steps = iter([lambda: vault.governance.erase(erased.family), lambda: None])
    index_records(jobs, vault, jobs.due(INDEX, Lane.BULK, 10), lambda: next(steps)())
    assert (site.found("deploy"), jobs.backlog([INDEX]).jobs) == (["deploy kept"], 0)


def test_notes_and_jobs_die_with_their_subject_and_with_what_they_quote(site):
    tenant, record = site.vault.tenant, site.add("use pnpm")
    notes = Notes(tenant, "state", str)
    site.vault.origins.attach(record.family, ["message"])
    notes.put("quote", "a", origins=["message"])
    notes.put("about", "b", origins=[record.family])
    notes.put("setting", "c", subject="shop")
    site.engine.jobs.put(tenant, "learn", b"quote", origins=["message"])
    site.engine.jobs.put(tenant, "learn", b"other", subject="shop")
    site.governance.erase(record.family)
    assert (notes.all(), notes.all("shop"), payloads(site)) == ([], ["c"], [b"other"])
    site.governance.forget("shop")
    assert (notes.all("shop"), payloads(site), len(site.engine.store.keys)) == ([], [], 1)


def test_the_earlier_text_of_a_quoting_note_cannot_be_had_from_an_old_copy(site):
    notes = Notes(site.vault.tenant, "state", str)
    notes.put("summary", "the first wording", origins=["message"])
    before = site.copy_data()
    notes.put("summary", "the second wording", origins=["message"])
    assert notes.get("summary") == "the second wording"
    assert not Examiner(site.home, before).find("the first wording")


def test_notes_expire_are_trimmed_and_can_be_deleted(site):
    notes = Notes(site.vault.tenant, "state", int)
    notes.put("expired", 0, expires_at=1.0)
    assert notes.get("expired") is None
    discard_expired_notes(site.engine.store)
    for number in range(1, 5):
        notes.put(str(number), number)
    notes.keep_newest(None, 2)
    notes.delete("4")
    assert (notes.all(), len(site.engine.store.keys)) == ([3], 2)
