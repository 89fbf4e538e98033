"""What the stress tests share: their scale, a daemon that is our own child, and made-up text."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from shomei_engine.errors import Unavailable
from talaria_daemon.client import Client
from tests.support.daemon import model_cache

LONG = os.environ.get("TALARIA_STRESS") == "long"
SEED = int(os.environ.get("TALARIA_STRESS_SEED", "1"))
REPOSITORY = Path(__file__).parents[2]
_TWISTED = Path(__file__).with_name("twisted_daemon.py")


def scale(quick, long):
    return long if LONG else quick


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return result


class Daemon:
    """A daemon with twists (see twisted_daemon.py), one at a time. Leaving the block kills it."""

    _parent = None

    def __init__(self, talaria, *twists):
        self._talaria = talaria
        Daemon._parent = Daemon._parent or subprocess.Popen(
            [sys.executable, "-P", _TWISTED, talaria.home.state / "scanner-cache"],
            env={"PYTHONPATH": str(REPOSITORY), "HF_HUB_CACHE": model_cache()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._tell(json.dumps([talaria.env, twists]))
        self.pid = int(self.next_line())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tell("")
        while self.next_line() != "gone":
            pass

    def next_line(self):
        line = self._parent.stdout.readline()
        assert line, "the daemons' parent has ended"
        return line.strip()

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    def _tell(self, line):
        print(line, file=self._parent.stdin, flush=True)

    def status(self):
        """Waits until it answers."""
        return wait_for(lambda: status(self._talaria), 30)


def status(talaria):
    with suppress(Unavailable):
        return talaria.op("status")
    return None


@contextmanager
def running(talaria, *twists):
    with Daemon(talaria, *twists) as daemon:
        daemon.status()
        yield daemon
        talaria.stop()


def sentence(random, words=6):
    """Unlike any other, and nothing that a scanner could take for a secret."""

    def word():
        return "".join(random.choice("bdfgklmnprstvz") + random.choice("aeiou") for _ in range(3))

    return "The " + " ".join(word() for _ in range(words)) + "."


def hook(talaria, route, session="s", cwd=None, **fields):
    """An event as the forwarder posts it, without the cost of a process."""
    event = {"session_id": session, "cwd": str(cwd or talaria.repo), "transcript_path": "/none"}
    body = json.dumps(event | fields).encode()
    status, reply = talaria.http("POST", f"/control/v1/{route}", body, {"X-Talaria-Hook": "claude"})
    assert status == 200, reply
    return reply or {}


def watch_transcripts(talaria):
    folder = talaria.user_home / ".claude"
    (folder / "projects" / "p").mkdir(parents=True, exist_ok=True)
    talaria.op("watch", agent="claude", folder=str(folder))
    time.sleep(0.02)  # File times come from a coarser clock.


def say_in_transcript(talaria, text, session="s", cwd=None):
    path = talaria.user_home / ".claude" / "projects" / "p" / f"{session}.jsonl"
    line = {"type": "user", "cwd": str(cwd or talaria.repo), "message": {"content": text}}
    with path.open("a") as file:
        print(json.dumps(line | {"timestamp": datetime.now(UTC).isoformat()}), file=file)
    return path


def sql(talaria, statement, *parameters):
    with closing(sqlite3.connect(talaria.home.data / "records.db")) as db, db:
        return db.execute(statement, parameters).fetchall()


def usage(talaria):
    """The daemon's resident megabytes, descriptors, threads and CPU seconds. Linux only."""
    process = Path(f"/proc/{Client(talaria.home).pid()}")
    stat = (process / "stat").read_text().rpartition(")")[2].split()
    return {
        "megabytes": round(int(stat[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6),
        "descriptors": len(os.listdir(process / "fd")),
        "threads": int(stat[17]),
        "cpu": (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK"),
    }
