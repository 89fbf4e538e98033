"""SIGKILL at random moments: what was acknowledged stays, what was erased stays erased."""

import http.client
import itertools
import shutil
import threading
import time
from collections import Counter
from random import Random

from shomei_engine.errors import Unavailable
from shomei_engine.storage.migrations import MIGRATIONS
from tests.stress import rig
from tests.stress.crash_model import KINDS, SETTINGS, Model
from tests.support.examiner import Examiner

HOMES = rig.scale(1, 16)
# With the kill during its creation, each home is killed 12 times, or 34.
ROUNDS = rig.scale(1, 3)
CUT_OFF = (Unavailable, OSError, http.client.HTTPException)


class Trial:
    """The life of one home."""

    def __init__(self, talaria, random, tally):
        self.talaria, self.random, self.tally = talaria, random, tally
        self.model, self.migrations = Model(talaria, random), 0
        # How long each kind last took, so that a kill can be aimed inside the next one.
        self.seconds = dict.fromkeys(KINDS, 0.02) | {"restore": 0.1}
        self.watching = False

    def daemon(self):
        # At scrypt's real cost, nearly every kill of a restore would come before it touched a file.
        twists = "announce_opening", "constant=COST:8", f"migrations={self.migrations}"
        return rig.Daemon(self.talaria, *twists)

    def kill_while_opening(self, kind, seconds):
        with self.daemon() as daemon:
            assert daemon.next_line() == "opening"
            time.sleep(self.random.uniform(0, seconds))
        self.tally[kind] += 1

    def kill_in(self, kind):
        with self.daemon() as daemon:
            self.check(daemon)
            for other in self.random.choices(KINDS, (8, 3, 2, 2, 2, 1, 0.4, 0.4), k=6):
                self.run(other)
            following = (self.random.choice(KINDS[:5]) for _ in itertools.count())
            self.cut_short(daemon, self.seconds[kind], itertools.chain([kind], following))

    def kill_in_rescue(self):
        """The database is lost, and the kill comes while a backup takes its place."""
        with self.daemon() as daemon:
            self.check(daemon)
            self.model.back_up()
        shutil.rmtree(self.talaria.home.data)
        with self.daemon() as daemon:
            assert "no database" in daemon.status()["reason"]
            self.cut_short(daemon, self.seconds["restore"], ["rescue"])
        with self.daemon() as daemon:
            if reason := daemon.status()["reason"]:
                assert "no database" in reason
                self.model.rescue()
            self.check(daemon)

    def cut_short(self, daemon, seconds, kinds):
        killed = threading.Event()

        def kill():
            killed.set()
            daemon.kill()

        timer = threading.Timer(self.random.uniform(0, seconds), kill)
        timer.start()
        for kind in kinds:
            try:
                self.run(kind)
            except CUT_OFF:
                assert killed.is_set(), "it failed before it was killed"
                break
        else:
            kind = "idle"
        timer.join()
        self.tally[kind] += 1

    def run(self, kind):
        started = time.monotonic()
        self.model.run(kind)
        self.seconds[kind] = time.monotonic() - started
        self.tally["acknowledged"] += 1

    def check(self, daemon):
        assert daemon.status()["reason"] is None
        if not self.watching:
            rig.watch_transcripts(self.talaria)
            self.watching = True
        self.tally["took effect"] += self.model.check()
        assert rig.sql(self.talaria, "PRAGMA user_version") == [
            (len(MIGRATIONS) + self.migrations,)
        ]
        if self.migrations:
            count = f"SELECT count(*) FROM extra_{self.migrations}"
            assert rig.sql(self.talaria, count) == [(20_000,)]

    def live(self):
        self.kill_while_opening("creation", 0.015)
        plan = [*KINDS, "migration", "recovery", "rescue"] * ROUNDS
        self.random.shuffle(plan)
        copies = self.talaria.root / "copies"
        for number, kind in enumerate(plan):
            if number % 10 == 5:  # As the last kill left it, with its write-ahead log.
                shutil.copytree(self.talaria.home.data, copies / str(number))
            if kind == "migration":
                self.migrations += 1
                self.kill_while_opening(kind, 0.02)
            elif kind == "recovery":
                self.kill_while_opening(kind, 0.005)
            elif kind == "rescue":
                self.kill_in_rescue()
            else:
                self.kill_in(kind)
        with self.daemon() as daemon:
            self.check(daemon)
        assert not Examiner(self.talaria.home.state, copies).find(*self.model.erased)
        assert "ERROR" not in self.talaria.home.log.read_text()
        self.tally["erased"] += len(self.model.erased)


def test_a_kill_at_any_moment_loses_nothing_and_revives_nothing(install, report):
    tally = Counter()
    for home in range(HOMES):
        Trial(install(**SETTINGS), Random(f"{rig.SEED} {home}"), tally).live()
    others = {name: tally.pop(name, 0) for name in ("acknowledged", "took effect", "erased")}
    report(
        kills=tally.total(),
        landed_in=dict(tally),
        operations_acknowledged=others["acknowledged"],
        cut_short_but_took_effect=others["took effect"],
        erased_texts_that_the_examiner_did_not_find=others["erased"],
    )
