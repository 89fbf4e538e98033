"""One-time codes, and the page sessions that they are exchanged for.

A browser sends a cookie to every port of a host, so a session is never one. The page keeps it in
`sessionStorage`, which belongs to one origin, and sends it in a header.
"""

import hashlib
import secrets
import time
from pathlib import Path

from shomei_engine.errors import Unauthorized

# Time enough to copy a link into another browser, or to set up a tunnel.
CODE_SECONDS = 5 * 60
# A tab lasts through a working day's breaks, but not through a weekend.
IDLE_SECONDS = 12 * 3600


class SignIns:
    """Held in memory only, so whoever takes the port after the daemon stops gains nothing."""

    def __init__(self, token_file: Path) -> None:
        self._token_file = token_file
        # When each expires, by its digest.
        self._codes: dict[bytes, float] = {}
        self._sessions: dict[bytes, float] = {}

    def new_code(self) -> str:
        return self._issue(self._codes, CODE_SECONDS)

    def exchange(self, code: str) -> str:
        if self._codes.pop(self._digest(code), 0.0) < time.time():
            raise Unauthorized("This link was already used, or it has expired.")
        return self._issue(self._sessions, IDLE_SECONDS)

    def require(self, session: str) -> None:
        digest, now = self._digest(session), time.time()
        if self._sessions.get(digest, 0.0) < now:
            raise Unauthorized("This tab is not signed in, or its session has ended.")
        self._sessions[digest] = now + IDLE_SECONDS

    def end(self, session: str) -> None:
        self._sessions.pop(self._digest(session), None)

    def _issue(self, expiries: dict[bytes, float], seconds: float) -> str:
        secret, now = secrets.token_urlsafe(32), time.time()
        for digest in [digest for digest, expiry in expiries.items() if expiry < now]:
            del expiries[digest]
        expiries[self._digest(secret)] = now + seconds
        return secret

    def _digest(self, secret: str) -> bytes:
        """The bearer token is mixed in, so that rotating it ends every code and session."""
        token = self._token_file.read_bytes()
        return hashlib.sha256(token + secret.encode(errors="replace")).digest()
