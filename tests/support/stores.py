"""A real engine in a temporary folder, and ways to mistreat it."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager

from shomei_engine.engine import Engine
from shomei_engine.record import Content, Purpose
from shomei_engine.storage.database import Database
from shomei_engine.storage.layout import Layout


class Site:
    def __init__(self, home):
        self.home, self.layout = home, Layout(home / "data", home)
        self._engine, self._copies = None, 0

    @property
    def engine(self):
        """Opened on first use, and again after `close`."""
        self._engine = self._engine or Engine(self.layout, "file")
        return self._engine

    @property
    def vault(self):
        return self.engine.vault("local")

    @property
    def governance(self):
        return self.vault.governance

    def close(self):
        if self._engine:
            self._engine.close()
        self._engine = None

    def add(self, text, subject="shop", **options):
        vault = self.vault
        with vault.transaction():
            record = vault.records.add(Content(text, subject), **options)
            vault.search.publish(record, vault.search.encode(text))
        return record

    def revise(self, record, text):
        return self.vault.records.revise(record, Content(text, record.content.subject), tier=0)

    def texts(self, purpose=Purpose.RECALL):
        return sorted(record.content.text for record in self.vault.records.scan(purpose))

    def found(self, query, subject="shop"):
        return [m.record.content.text for m in self.vault.search.find((subject,), query, 10)]

    def copy_data(self):
        self._copies += 1
        return shutil.copytree(self.layout.data, f"{self.home}-copy-{self._copies}")

    def put_back(self, copy):
        self.close()
        shutil.rmtree(self.layout.data)
        shutil.copytree(copy, self.layout.data)

    def tamper(self, sql, *parameters):
        self.close()
        with closing(sqlite3.connect(self.layout.database)) as db, db:
            return db.execute(sql, parameters).fetchall()

    def files(self):
        self.close()
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}


def flipped(data, at=-1):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


@contextmanager
def interrupted(step, action):
    """Call `action` in place of the numbered change to the disk. Yields the changes seen."""
    seen, undo = [], []

    def wrap(owner, name):
        real = getattr(owner, name)

        def counted(*arguments, **options):
            seen.append(name)
            if len(seen) == step:
                action()
            return real(*arguments, **options)

        undo.append((owner, name, real))
        setattr(owner, name, counted)

    for name in ("pwrite", "fsync", "replace", "unlink", "rmdir"):
        wrap(os, name)
    for name in ("transaction", "checkpoint"):
        wrap(Database, name)
    try:
        yield seen
    finally:
        for owner, name, real in undo:
            setattr(owner, name, real)


def killed_at(step, work):
    """Run `work` in a child that dies at that step, with no clean-up. False if it finished."""
    if (child := os.fork()) == 0:
        status = 1
        try:
            with interrupted(step, lambda: os._exit(9)):
                work()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9
