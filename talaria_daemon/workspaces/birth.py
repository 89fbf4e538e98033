"""When a file was made. Linux knows, but Python's `stat` does not ask it."""

import os
import struct
import sys
from pathlib import Path

# From statx(2): AT_FDCWD, STATX_BTIME, and a reply's mask of valid fields and its birth time.
_CURRENT_FOLDER, _BIRTH_TIME = -100, 0x800
_REPLY = struct.Struct("=I76xqI164x")


def birth_ns(path: Path) -> int:
    """0 where the system keeps no such time."""
    if sys.platform != "linux":
        return int(getattr(path.stat(), "st_birthtime", 0) * 1e9)
    import ctypes  # Few repositories need it, and it would slow a cold start.

    reply = ctypes.create_string_buffer(_REPLY.size)
    if statx := getattr(ctypes.pythonapi, "statx", None):
        statx(_CURRENT_FOLDER, os.fsencode(path), 0, _BIRTH_TIME, reply)
    valid, seconds, nanoseconds = _REPLY.unpack(reply.raw)
    return int(seconds * 10**9 + nanoseconds) if valid & _BIRTH_TIME else 0
