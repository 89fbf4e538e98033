"""How the command line and the MCP server reach the daemon, starting it if need be."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import threading
import time
from typing import Any

from shomei_engine.errors import Conflict, Error, InvalidInput, Unavailable
from talaria_daemon import __version__
from talaria_daemon.home import SOCKET, Home

_START_SECONDS = 60.0
_STOP_SECONDS = 30.0
_POLL_SECONDS = 0.01
# The longest socket path that every supported system takes.
_SOCKET_PATH_BYTES = 100
_changing_folder = threading.Lock()


class NotRunning(Unavailable):
    """The daemon is not running."""

    code = "not_running"


class Client:
    def __init__(self, home: Home, actor: str = "user", workspace_id: str | None = None) -> None:
        self.home, self.actor, self.workspace_id = home, actor, workspace_id

    def call(self, operation: str, /, **arguments: Any) -> dict[str, Any]:
        try:
            return self.ask(operation, **arguments)
        except NotRunning:
            self.start()
            return self.ask(operation, **arguments)

    def ask(
        self, operation: str, *, timeout: float | None = None, **arguments: object
    ) -> dict[str, Any]:
        """Like `call`, but only of a daemon that is already running."""
        try:
            with _changing_folder:  # A cancelled MCP call may still be connecting.
                cwd = os.getcwdb().decode(errors="surrogateescape")  # As the daemon spells it.
        except FileNotFoundError:
            raise Unavailable("The current folder no longer exists. Change to another.") from None
        request = {
            "arguments": arguments,
            "actor": self.actor,
            "cwd": cwd,
            "workspace_id": self.workspace_id,
        }
        return self.post(f"operations/{operation}", request, timeout)

    def post(self, route: str, request: object, timeout: float | None = None) -> dict[str, Any]:
        """One HTTP/1.0 exchange. `http.client` would double a command's start-up time."""
        body = json.dumps(request).encode()
        with self._connect() as connection:
            connection.settimeout(timeout)
            try:
                head = (
                    f"POST /control/v1/{route} HTTP/1.0\r\nHost: localhost\r\n"
                    f"Authorization: Bearer {self.token()}\r\nX-Talaria-Version: {__version__}\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n"
                )
                connection.sendall(head.encode() + body)
                response = connection.makefile("rb").read()
                reply: dict[str, Any] = json.loads(response.partition(b"\r\n\r\n")[2])
            except OSError, ValueError:
                raise Unavailable(
                    "The daemon did not answer. Run `talaria daemon stop`, then check whether "
                    "the command took effect before you repeat it."
                ) from None
        if response[9:12] == b"200":
            return reply
        if reply["code"] == "upgrading":
            self._wait_until_gone(_STOP_SECONDS)
            raise NotRunning(reply["message"])
        raise error_classes().get(reply["code"], Error)(reply["message"])

    def token(self) -> str:
        return self.home.token.read_text("latin-1").strip()

    def pid(self) -> int | None:
        """The running daemon's process id, taken from the lock that it holds."""
        with contextlib.suppress(FileNotFoundError), self.home.lock.open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(lock.read() or 0)
        return None

    def start(self) -> None:
        """Returns once the daemon answers."""
        import subprocess

        from talaria_daemon.launch import DAEMON, daemon_environment

        null, child = subprocess.DEVNULL, None
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(NotRunning), self._connect():
                return
            if child and child.poll() not in (None, Conflict.exit_code):
                assert child.stderr
                cause = child.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
                failure = (
                    InvalidInput if child.returncode == InvalidInput.exit_code else Unavailable
                )
                raise failure(cause or f"The daemon stopped as it started. See {self.home.log}.")
            if (child is None or child.returncode is not None) and self.pid() is None:
                child = subprocess.Popen(
                    DAEMON,
                    stdin=null,
                    stdout=null,
                    stderr=subprocess.PIPE,
                    env=daemon_environment(self.home),
                    start_new_session=True,
                )
            time.sleep(_POLL_SECONDS)
        raise Unavailable("The daemon does not answer. Run `talaria daemon stop` and retry.")

    def stop(self) -> bool:
        """Returns once it is gone, and says whether there was one. It loses nothing if killed."""
        if not (pid := self.pid()):
            return False
        for numbers in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
            for number in numbers:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
            if self._wait_until_gone(_STOP_SECONDS, pid):
                break
        return True

    def _wait_until_gone(self, seconds: float, pid: int | None = None) -> bool:
        pid, deadline = pid or self.pid(), time.monotonic() + seconds
        while pid and self.pid() == pid:
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def _connect(self) -> socket.socket:
        connection, path = socket.socket(socket.AF_UNIX), os.fsencode(self.home.run / SOCKET)
        try:
            if len(path) <= _SOCKET_PATH_BYTES:
                connection.connect(path)
            else:
                with _changing_folder, contextlib.chdir(self.home.run):
                    connection.connect(SOCKET)
        except OSError:
            connection.close()
            raise NotRunning("The daemon is not running. Run `talaria daemon start`.") from None
        return connection


def error_classes(root: type[Error] = Error) -> dict[str, type[Error]]:
    """Every error class that has been loaded, by its code."""
    classes = {root.code: root}
    for subclass in root.__subclasses__():
        classes = error_classes(subclass) | classes
    return classes
