"""Tunes the interpreter and the C allocator for a small process that must answer quickly."""

import ctypes
import os
import sys

# A background thread gives up the GIL this soon when a prompt wants it. The default is 5 ms.
_SWITCH_SECONDS = 0.0005
_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None)
_GLIBC = hasattr(_libc, "malloc_trim")


def tune() -> None:
    """Call it before numpy is imported or a thread is started."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Our matrices are tiny: waking a pool of threads costs more than multiplying them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Huge pages would be counted whole, and would outlive the arrays that asked for them.
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"
    if _GLIBC:
        # Otherwise each thread gets a heap of its own, and each heap keeps its peak size.
        _libc.mallopt(_M_ARENA_MAX, 1)


def release_memory() -> None:
    """Hand freed pages back to the system, which glibc does not do for the middle of its heap."""
    if _GLIBC:
        _libc.malloc_trim(0)
