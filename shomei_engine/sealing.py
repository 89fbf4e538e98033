"""The cryptographic recipes for all that is stored: sealing, key wrapping and keyed hashes."""

import hmac
import os
import unicodedata
import uuid

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from shomei_engine.errors import Damaged

KEY_BYTES = 32
_VERSION = b"\x01"
_NONCE_BYTES = 12


def new_id() -> str:
    return uuid.uuid4().hex


class Key:
    """A 256-bit key that seals data, wraps other keys and derives more."""

    __slots__ = ("_cipher", "material")

    def __init__(self, material: bytes | None = None) -> None:
        self.material = os.urandom(KEY_BYTES) if material is None else material
        self._cipher = AESGCM(self.material)

    @classmethod
    def from_passphrase(cls, passphrase: str, salt: bytes, cost: int) -> Key:
        """Takes 2**cost KiB. Keyboards compose accents differently, so the text is normalised."""
        typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogatepass")
        return cls(Scrypt(salt, KEY_BYTES, n=2**cost, r=8, p=1).derive(typed))

    def seal(self, plaintext: bytes, place: str) -> bytes:
        """Encrypt, so that the result opens only for the same `place`, such as a row and column."""
        nonce = os.urandom(_NONCE_BYTES)
        return _VERSION + nonce + self._cipher.encrypt(nonce, plaintext, place.encode())

    def unseal(self, sealed: bytes, place: str) -> bytes:
        if sealed[:1] != _VERSION:
            raise Damaged("A sealed value has an unknown format.")
        return self._decrypt(
            sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :], place.encode()
        )

    def wrap(self, key: Key, owner: str) -> bytes:
        """An owner's id is random and is given one key ever, so it serves as the nonce."""
        binding = bytes.fromhex(owner)
        return self._cipher.encrypt(binding[:_NONCE_BYTES], key.material, binding)

    def unwrap(self, wrapped: bytes, owner: str) -> Key:
        binding = bytes.fromhex(owner)
        return Key(self._decrypt(binding[:_NONCE_BYTES], wrapped, binding))

    def derive(self, purpose: str) -> Key:
        return Key(HKDF(SHA256(), KEY_BYTES, None, purpose.encode()).derive(self.material))

    def digest(self, label: str, data: bytes) -> str:
        """A keyed hash. The label keeps equal data in different roles from matching."""
        return hmac.digest(self.material, label.encode() + b"\0" + data, "sha256").hex()

    def _decrypt(self, nonce: bytes, ciphertext: bytes, binding: bytes) -> bytes:
        try:
            return self._cipher.decrypt(nonce, ciphertext, binding)
        except InvalidTag, ValueError:
            raise Damaged("A sealed value does not open with its key.") from None
