"""What the hook does when the daemon does not answer: start it, or else tell the user once.

It runs in the run folder, with the standard library alone.
"""

import fcntl
import json
import os
import time
from collections.abc import Callable

_POLL_SECONDS = 0.01
_TOLD = "told"
_TOLD_KEPT = 100


def rescue(
    name: str, event: bytes, reply: bytes, late: bool, post: Callable[[], tuple[bool, bytes]]
) -> bytes:
    """The hook's alarm raises KeyboardInterrupt at its deadline, and that ends the waiting."""
    cause, daemon = "Its daemon did not answer in time.", None
    try:
        while not late:
            if reply and (error := json.loads(reply))["code"] != "upgrading":
                cause = error["message"]
                break
            if daemon and daemon() not in (None, 3):  # With 3, another one got there first.
                cause = "Its daemon cannot start."
                break
            daemon = daemon or _start_daemon()
            time.sleep(_POLL_SECONDS)
            try:
                answered, reply = post()
            except OSError:
                answered, reply = False, b""
            if answered:
                return reply
    except KeyboardInterrupt:
        pass
    except OSError, ValueError:
        cause = "Its installation is damaged."
    # Other events must print nothing: Claude Code would hand it to the model.
    if name in ("SessionStart", "UserPromptSubmit") and _first_time(
        json.loads(event)["session_id"]
    ):
        message = f"Talaria's memory is not available. {cause} Run `talaria doctor`."
        return json.dumps({"systemMessage": message}).encode()
    return b""


def _start_daemon() -> Callable[[], int | None] | None:
    """Start one, unless one is running or another hook is starting it. Gives a way to poll it."""
    starting = _lock("starting.lock", fcntl.LOCK_EX)
    # Shared, since whoever holds it alone is taken for the daemon whose process id is in it.
    running = _lock("daemon.lock", fcntl.LOCK_SH)
    if running is not None:
        os.close(running)
    if starting is None or running is None:
        if starting is not None:
            os.close(starting)
        return None
    import subprocess

    with open("launch.json", encoding="utf-8") as file:
        launch = json.load(file)
    wanted = launch.get("session", {}) | dict(os.environ) | launch["env"]
    environment = {k: v for k, v in wanted.items() if v is not None}
    # An agent waits for everything that holds the hook's output open, so the daemon holds none.
    null = subprocess.DEVNULL
    return subprocess.Popen(
        launch["argv"],
        stdin=null,
        stdout=null,
        stderr=null,
        env=environment,
        start_new_session=True,
    ).poll


def _lock(path: str, mode: int) -> int | None:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _first_time(session_id: str) -> bool:
    with open(_TOLD, "a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        told = file.read().split()
        mark = session_id.encode(errors="replace")[:64].hex()
        if mark not in told:
            file.truncate(0)
            file.write("\n".join([*told[-_TOLD_KEPT:], mark]))
        return mark not in told
