import os
import sqlite3
import threading
from contextlib import closing

import pytest

from shomei_engine.engine import Engine
from shomei_engine.errors import Unavailable
from shomei_engine.jobs import Lane
from shomei_engine.notes import Notes, discard_expired_notes
from shomei_engine.record import Content, Purpose
from shomei_engine.storage import database
from shomei_engine.storage.database import Database
from shomei_engine.storage.migrations import MIGRATIONS


def test_migrations_run_in_order_and_once(site, monkeypatch):
    site.add("one")
    later = ["CREATE TABLE steps (n);", "INSERT INTO steps VALUES (1);"]
    monkeypatch.setattr(database, "MIGRATIONS", MIGRATIONS + later)
    for _ in range(2):
        site.close()
        assert site.engine.store.db.column("SELECT n FROM steps") == [1]
    assert site.texts() == ["one"]


def test_a_migration_that_fails_midway_leaves_no_trace(site, monkeypatch):
    site.add("one")
    site.close()
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(database, "MIGRATIONS", [*MIGRATIONS, "DELETE FROM records; SELECT x();"])
        Engine(site.layout)
    assert site.texts() == ["one"]


def test_a_newer_format_is_refused_untouched(site):
    site.add("one")
    site.tamper(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = site.files()
    with pytest.raises(Unavailable, match="Upgrade"):
        Engine(site.layout)
    assert site.files() == before


def test_a_rollback_takes_its_keys_and_its_new_tenant_with_it(site):
    engine = site.engine
    with pytest.raises(KeyError), engine.store.db.transaction():
        engine.vault("local").records.add(Content("lost"))
        raise KeyError
    assert len(engine.store.keys) == 0
    site.add("kept")
    site.close()
    assert site.texts() == ["kept"]


def test_one_failing_follow_up_does_not_skip_the_others(tmp_path):
    ran = []
    with closing(Database(tmp_path / "db")) as db, pytest.raises(KeyError), db.transaction():
        db.after_commit(lambda: {}["missing"])
        db.after_commit(lambda: ran.append(True))
    assert ran == [True]


def test_threads_that_have_ended_leave_no_connection_behind(site):
    site.add("one")
    site.texts()
    before = len(os.listdir("/dev/fd"))
    for _ in range(30):
        thread = threading.Thread(target=site.texts)
        thread.start()
        thread.join()
    assert len(os.listdir("/dev/fd")) <= before


def test_a_closed_store_refuses_late_requests(site):
    record, vault = site.add("one"), site.vault
    site.close()
    for late in (
        lambda: vault.records.get(record.id, Purpose.RECALL),
        lambda: vault.records.add(Content("two")),
        lambda: vault.governance.erase(record.family),
    ):
        with pytest.raises(Unavailable, match="closed"):
            late()


def test_everyday_operations_walk_no_large_table(site, monkeypatch):
    """There are no statistics, so the plans are those that a large store gets."""
    statements, connect = set(), Database._connect

    def traced(self):
        connection = connect(self)
        connection.set_trace_callback(statements.add)
        return connection

    site.add("made with the schema")
    site.close()
    monkeypatch.setattr(Database, "_connect", traced)
    vault, jobs, governance = site.vault, site.engine.jobs, site.governance
    one, two = site.add("one", request="r"), site.add("two", "other")
    site.revise(one, "again")
    site.found("one")
    vault.records.stub_of_request("r")
    Notes(vault.tenant, "t", int).put("n", 1, subject="other", origins=["o"])
    discard_expired_notes(site.engine.store)
    jobs.put(vault.tenant, "k", b"payload")
    jobs.seconds_until_due(["k"]), jobs.backlog(["k"]), jobs.hasten("k")
    jobs.finish(jobs.due("k", Lane.INTERACTIVE, 5))
    governance.hold(one.family), governance.anything_held(), governance.release(one.family)
    governance.restrict(one.family, "asked"), governance.erase(one.family)
    governance.forget("other"), vault.receipts.about([two.public_id])
    site.close()
    with closing(sqlite3.connect(site.layout.database)) as db:
        plans = [
            (sql, row[3]) for sql in statements for row in db.execute(f"EXPLAIN QUERY PLAN {sql}")
        ]
    small = ("store", "retired_keys", "json_each", "CONSTANT", "records_unsettled")
    walks = [(sql, step) for sql, step in plans if "SCAN" in step or step.endswith("(tenant=?)")]
    assert len(plans) > 50
    assert [walk for walk in walks if not any(name in walk[1] for name in small)] == []
