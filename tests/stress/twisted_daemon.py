"""Forks real daemons, with some of their surroundings changed, as fast as tests can kill them.

It loads the code, the model and the scanner's rules once. Each line of input gives a daemon's
environment and its twists, as NAME[=VALUE]. A twist that a test turns on and off reads the file of
its own name in the Talaria home.
"""

import importlib
import json
import os
import pkgutil
import resource
import runpy
import signal
import sys
import time
from functools import cache
from pathlib import Path

_NOT_THE_DAEMONS = tuple(f"talaria_daemon.{name}" for name in ("__main__", "cli", "mcp"))


def in_home(name):
    return Path(os.environ["TALARIA_HOME"], name)


def migrations(count):
    """Later versions of the schema. Each is slow enough to be caught halfway."""
    from shomei_engine.storage.migrations import MIGRATIONS

    MIGRATIONS.extend(
        f"""DROP TABLE IF EXISTS extra_{n - 1};
            CREATE TABLE extra_{n} (n INTEGER, text TEXT);
            WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 20000)
            INSERT INTO extra_{n} SELECT n, '' FROM c;
            ALTER TABLE records ADD COLUMN extra_{n} INTEGER;
            UPDATE records SET extra_{n} = seq;"""
        for n in range(1, int(count) + 1)
    )


def announce_opening(_):
    from shomei_engine.storage.store import Store

    opening = Store.__init__

    def announced(*arguments, **options):
        Store.__init__ = opening
        print("opening", flush=True)
        opening(*arguments, **options)

    Store.__init__ = announced


def constant(assignment):
    """NAME:NUMBER, in every module of ours that has it."""
    name, value = assignment.split(":")
    ours = (m for n, m in sys.modules.items() if n.startswith(("talaria_", "shomei_")))
    modules = [module for module in ours if name in vars(module)]
    assert modules
    for module in modules:
        setattr(module, name, json.loads(value))


def clock(_):
    offset = in_home("clock")
    Clock.offset = lambda: float(offset.read_text()) if offset.exists() else 0


def scanner(_):
    import kingfisher_sdk

    class Faulty:
        def __init__(self, rules, real=kingfisher_sdk.Scanner):
            self._scanner = real(rules)

        def scan(self, data):
            if in_home("scanner").exists():
                raise RuntimeError(data)
            return self._scanner.scan(data)

    kingfisher_sdk.Scanner = Faulty


def new_rules(pattern):
    from talaria_daemon import scanner

    rule = f'\n[[rules]]\nid = "new"\npattern = "(?P<secret>{pattern})"\n'
    in_home("rules.toml").write_text(scanner.RULES_FILE.read_text("utf-8") + rule, "utf-8")
    scanner.RULES_FILE = in_home("rules.toml")
    constant(f"RULES_VERSION:{scanner.RULES_VERSION + 1}")


def descriptors(count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (int(count), int(count)))


class Clock:
    real = time.time
    offset = staticmethod(lambda: 0)


def preload(scanner_cache):
    time.time = lambda: Clock.real() + Clock.offset()  # Before anything keeps the real one.
    import kingfisher_sdk

    from talaria_daemon import parts

    parts.load_embedder = cache(parts.load_embedder)
    parts.load_embedder("")
    for package in ("shomei_engine", "talaria_daemon"):
        for found in pkgutil.walk_packages(__import__(package).__path__, f"{package}."):
            if not found.name.startswith(_NOT_THE_DAEMONS):
                importlib.import_module(found.name)
    rules = kingfisher_sdk.Rules(cache_dir=scanner_cache.resolve())
    kingfisher_sdk.Rules = lambda cache_dir: rules


def become_daemon(env, twists):
    print(os.getpid(), flush=True)
    os.environ.clear()
    os.environ.update(env)
    for twist in twists:
        name, _, value = twist.partition("=")
        globals()[name](value)
    runpy.run_module("talaria_daemon", run_name="__main__")


if __name__ == "__main__":
    preload(Path(sys.argv[1]))
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            try:
                become_daemon(*json.loads(line))
            finally:
                print("ended", flush=True)  # Or a test could wait for its next line for ever.
            sys.exit()
        sys.stdin.readline()  # Unreaped until the test has done with it, so its id stays its own.
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        print("gone", flush=True)
