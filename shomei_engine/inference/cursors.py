"""Page cursors: a group's sort key, encrypted, since it holds a user id that no page shows."""

import base64

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from shomei_engine.errors import InvalidInput

_CONTEXT = [b"graph cursor v1"]
# Padding hides the length of the user id. The filler is a byte that UTF-8 never uses.
_BLOCK, _FILLER = 128, b"\xff"


class Cursors:
    """AES-SIV is deterministic, so the same place always has the same cursor."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESSIV(key)

    def write(self, position: str) -> str:
        plain = position.encode(errors="surrogatepass")
        padded = plain + _FILLER * (-len(plain) % _BLOCK)
        return base64.urlsafe_b64encode(self._cipher.encrypt(padded, _CONTEXT)).decode()

    def read(self, cursor: str) -> str:
        try:
            padded = self._cipher.decrypt(base64.b64decode(cursor, b"-_", validate=True), _CONTEXT)
        except ValueError, InvalidTag:
            raise InvalidInput(
                "invalid cursor: pass the next_cursor of an earlier page, or none for the first"
            ) from None
        return padded.rstrip(_FILLER).decode(errors="surrogatepass")
