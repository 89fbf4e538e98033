"""A tenant's identity: its key, and the signer and keyed hashes derived from that key."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shomei_engine.errors import TenantErased
from shomei_engine.receipts.envelope import Body, Envelope, sign
from shomei_engine.sealing import Key
from shomei_engine.storage.store import Store


class Tenant:
    def __init__(self, store: Store, id: str, name: str, key: Key) -> None:
        self.store, self.id, self.name = store, id, name
        self._key: Key | None = key
        self._hashing = key.derive("commitment")
        self._signer = Ed25519PrivateKey.from_private_bytes(key.derive("receipt signer").material)
        self.public_key = self._signer.public_key().public_bytes_raw().hex()
        self.id_hash = self.commitment("tenant", name)

    def close(self) -> None:
        """After the tenant's erasure, so that a request in flight reads and writes nothing."""
        self._key = None

    def mint_key(self, owner: str) -> Key:
        if self._key is None:
            raise TenantErased("tenant has been erased")
        return self.store.mint_key(owner, self._key)

    def derive(self, purpose: str) -> Key:
        """A key for small things that last as long as the tenant does."""
        return self._hashing.derive(purpose)

    def find_key(self, owner: str) -> Key | None:
        return self._key and self.store.find_key(owner, self._key)

    def fingerprint(self, label: str, text: str) -> str:
        """Stands in for a user's text wherever a look-up needs it."""
        return self._hashing.digest(label, text.encode(errors="surrogatepass"))

    def subject_hash(self, subject: str | None) -> str:
        return "" if subject is None else self.fingerprint("subject", subject)

    def commitment(self, label: str, text: str) -> str:
        return pseudonym(self.fingerprint(label, text))

    def sign(self, schema: str, **fields: object) -> Envelope:
        body: Body = {"schema": schema, "tenant_id_hash": self.id_hash, **fields}
        return sign(body, self._signer, f"shomei-receipt:{self.name}", self.public_key)


def pseudonym(fingerprint: str) -> str:
    return f"hmac-sha256:{fingerprint}"
