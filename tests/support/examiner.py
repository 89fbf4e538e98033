"""A forensic examiner, who has every live key and every file, and tries to get content back.

It shares no code with the engine, and follows only docs/storage-format.md. It ignores
authentication tags, as a real one would, so a half-overwritten value still gives up its rest.

    before = shutil.copytree(home / "data", tmp_path / "before")
    vectors = Examiner(home).derivatives(record_id)
    ...purge...
    assert not Examiner(home, before).find("the text", *vectors)

Its work grows with keys times ciphertext, so it suits stores of up to a few hundred records.
"""

import json
import re
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

PAGE = 4096
# A version byte, a nonce and a tag: the least that a sealed value can be.
_SEALED_START = re.compile(rb"(?=\x01(.{28}))", re.DOTALL)


class Examiner:
    def __init__(self, home, *copies, root_key=None):
        """`copies` are folders, such as old copies of data/. Keyring custody needs `root_key`."""
        self.home = Path(home)
        paths = [p for folder in (home, *copies) for p in Path(folder).rglob("*") if p.is_file()]
        self.files = {}
        for path in paths:
            with suppress(FileNotFoundError):
                self.files[path] = path.read_bytes()
        root_key = root_key or bytes.fromhex((self.home / "keys" / "root.key").read_text())
        self.keys = self._unwrap_all(root_key)

    def find(self, *needles):
        """The files from which any of these texts or byte strings can be had. Empty if none."""
        forms = set()
        for needle in needles:
            if isinstance(needle, str):
                forms |= {needle.encode(), json.dumps(needle, ensure_ascii=False)[1:-1].encode()}
            else:
                forms.add(needle)
        return [
            path
            for path, data in self.files.items()
            if any(form in text for text in self._readings(path, data) for form in forms)
        ]

    def derivatives(self, record_id):
        """The plain bytes of a live record's vectors and terms, to look for after its erasure."""
        sql = """SELECT kind, derivatives.sealed FROM derivatives JOIN records ON seq = record
                 WHERE id = ?"""
        cipher = AESGCM(self.keys[record_id])
        with tempfile.TemporaryDirectory() as scratch:
            copy = self._copy(self.home / "data" / "records.db", scratch)
            with closing(sqlite3.connect(copy)) as db:
                rows = db.execute(sql, [record_id]).fetchall()
        found = [
            cipher.decrypt(s[1:13], s[13:], f"{kind} {record_id}".encode()) for kind, s in rows
        ]
        # A few bytes would match by chance, and the start of a value is what a free page keeps.
        return [plain[:256] for plain in found if len(plain) >= 12]

    def _unwrap_all(self, root_key):
        """From any file with "slots" in its name, so that a stray copy of the key store counts."""
        slots = {
            data[at : at + 64]
            for path, data in self.files.items()
            if "slots" in path.name
            for at in range(0, len(data) - 63, 64)
        }
        keys = {"root": root_key}
        tenants = _unwrap(root_key, slots)
        for tenant_key in tenants.values():
            keys |= _unwrap(tenant_key, slots)
        return keys | tenants

    def _readings(self, path, data):
        yield data
        # Neither holds sealed values, and the scanner's compiled rules are megabytes of noise.
        if "slots" in path.name or "scanner-cache" in path.parts:
            return
        blobs = _carve(data)
        if data.startswith(b"SQLite format 3"):
            blobs |= self._rows(path)
        if not blobs:
            return
        counters, ciphertext = _counter_blocks(blobs)
        for key in self.keys.values():
            stream = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(counters)
            yield (np.frombuffer(stream, np.uint8) ^ ciphertext).tobytes()

    def _rows(self, path):
        """Whole values, which may span pages, as of the end of the write-ahead log."""
        with tempfile.TemporaryDirectory() as scratch, suppress(sqlite3.DatabaseError):
            with closing(sqlite3.connect(self._copy(path, scratch))) as db:
                tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                rows = [
                    row for (t,) in tables.fetchall() for row in db.execute(f"SELECT * FROM {t}")
                ]
            values = (value for row in rows for value in row if isinstance(value, bytes))
            return {value[1:13]: value[13:] for value in values if value[:1] == b"\x01"}
        return {}

    def _copy(self, path, folder):
        copy = Path(folder) / path.name
        for suffix in ("", "-wal"):
            if data := self.files.get(Path(f"{path}{suffix}")):
                Path(f"{copy}{suffix}").write_bytes(data)
        return copy


def _unwrap(key, slots):
    cipher, keys = AESGCM(key), {}
    for slot in slots:
        with suppress(InvalidTag):
            keys[slot[:16].hex()] = cipher.decrypt(slot[:12], slot[16:], slot[:16])
    return keys


def _carve(data):
    """Whatever could be the start of a sealed value, and up to a page of what follows it."""
    blobs = {}
    for match in _SEALED_START.finditer(data):
        head, body = match[1], match.start() + 13
        if len(set(head)) >= 18 and not head.isascii():
            blobs.setdefault(head[:12], data[body : body + PAGE].split(bytes(16))[0])
    return blobs


def _counter_blocks(blobs):
    """GCM encrypts with AES in counter mode, starting from 2."""
    counters, bodies = [], []
    for nonce, body in blobs.items():
        count = -(-len(body) // 16)
        blocks = np.empty((count, 4), ">u4")
        blocks[:, :3], blocks[:, 3] = np.frombuffer(nonce, ">u4"), np.arange(2, count + 2)
        counters.append(blocks.tobytes())
        bodies.append(body.ljust(count * 16, b"\0"))
    return b"".join(counters), np.frombuffer(b"".join(bodies), np.uint8)
