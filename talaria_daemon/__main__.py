"""Runs the daemon in the foreground: `python -m talaria_daemon`."""

import fcntl
import os
import sys
import time

from shomei_engine.errors import Conflict, Error
from shomei_engine.storage.files import faults_of, open_private, private_folder
from talaria_daemon.home import Home
from talaria_daemon.runtime import tune

# Long enough for a daemon that is on its way out, or a client that is testing the lock.
_LOCK_SECONDS = 0.5


def run(home: Home) -> None:
    os.umask(0o077)
    with faults_of(home.run):
        private_folder(home.state)
        private_folder(home.run)
        _take_lock(home)
    tune()
    # Only the one that got the lock pays for these imports.
    import asyncio

    from talaria_daemon.http.server import Server
    from talaria_daemon.launch import refresh_hook
    from talaria_daemon.logs import log_to
    from talaria_daemon.service import Talaria
    from talaria_daemon.settings import load_settings

    talaria = Talaria(home, load_settings(home))
    with faults_of(home.state):
        os.chdir(home.run)
        log_to(home.log)
        refresh_hook(home)
        server = Server(talaria)
    try:
        talaria.store.get_or_none()
        asyncio.run(server.serve())
    finally:
        talaria.close()


def _take_lock(home: Home) -> None:
    """Held until the process ends. The file gives its id, for `daemon stop` to fall back on."""
    lock, deadline = open_private(home.lock), time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise Conflict("The daemon is already running. See `talaria status`.") from None
            time.sleep(0.02)
    os.pwrite(lock, b"%10d" % os.getpid(), 0)


if __name__ == "__main__":
    try:
        run(Home.find())
    except Error as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
