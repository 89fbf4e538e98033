"""The only place that imports the native libraries, because how they load matters."""

import os

# Without this the runtime stores a device id and reports usage to its vendor.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The runtime must come first. usearch loads its kernels, numkong, into the global symbol table,
# and importing the runtime after that crashes the process.
import onnxruntime

# isort: split
import numkong
import usearch.compiled
import usearch.index

__all__ = ["numkong", "onnxruntime", "usearch"]
