"""The only place that imports onnxruntime and usearch, because how they load matters."""

import os

# Without this the runtime stores a device id and reports usage to its vendor.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The runtime must come first. usearch loads its kernels into the global symbol table, and
# importing the runtime after that crashes the process.
import onnxruntime
import usearch.compiled
import usearch.index

__all__ = ["onnxruntime", "usearch"]
