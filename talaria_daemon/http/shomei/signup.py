"""The proof of work, and the rate limit, that stand before a new tenant."""

import hashlib
import math
import secrets
import threading
import time
from collections import deque
from typing import Literal, TypedDict

from shomei_engine.errors import InvalidInput
from talaria_daemon.http.shomei.wire import too_many
from talaria_daemon.shomei_settings import ShomeiSettings

# Ample for a slow client at the default difficulty.
_LIFE_SECONDS = 600
_MINUTE = 60
_RULE = (
    "find a nonce such that sha256(challenge + ':' + nonce) has difficulty_bits leading zero bits"
)


class Challenge(TypedDict):
    signup_id: str
    challenge: str
    algorithm: Literal["sha256"]
    difficulty_bits: int
    rule: str
    expires_at: float


class Signups:
    """Every caller is on this machine, so there is one rate limit for all."""

    def __init__(self, settings: ShomeiSettings) -> None:
        self._bits, self._per_minute = settings.signup_pow_bits, settings.signup_per_minute
        self._recent: deque[float] = deque()
        self._open: dict[str, Challenge] = {}
        self.lock = threading.RLock()

    def begin(self) -> Challenge:
        with self.lock:
            tick, now = time.monotonic(), time.time()
            while self._recent and self._recent[0] <= tick - _MINUTE:
                self._recent.popleft()
            if len(self._recent) >= self._per_minute:
                wait = math.ceil(self._recent[0] + _MINUTE - tick)
                raise too_many("rate_limited", "too many signups; retry later", wait)
            self._recent.append(tick)
            self._open = {id: each for id, each in self._open.items() if each["expires_at"] > now}
            challenge = Challenge(
                signup_id=f"sup_{secrets.token_hex(16)}",
                challenge=secrets.token_hex(16),
                algorithm="sha256",
                difficulty_bits=self._bits,
                rule=_RULE,
                expires_at=now + _LIFE_SECONDS,
            )
            self._open[challenge["signup_id"]] = challenge
            return challenge

    def redeem(self, signup_id: str, nonce: str) -> None:
        """A challenge is spent by any attempt, so that we cannot be made to do the search."""
        with self.lock:
            challenge = self._open.pop(signup_id, None)
        if not challenge or challenge["expires_at"] <= time.time():
            raise InvalidInput("unknown or expired signup_id; begin a new signup")
        work = hashlib.sha256(f"{challenge['challenge']}:{nonce}".encode())
        if int.from_bytes(work.digest()) >> (8 * work.digest_size - self._bits):
            raise InvalidInput("invalid proof of work; begin a new signup")
