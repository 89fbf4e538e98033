"""Reading a sentence with the middle layer of the embedding model.

The last layer is trained to keep a sentence's topic and forget its form, so to it "we use pnpm" and
"should we use pnpm?" are nearly the same. The middle layer still tells them apart.
"""

import mmap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from shomei_engine.retrieval.model import TOKENIZER, WEIGHTS, Embedder, cached_model

# The third of six layers cross-validates best. The name is fixed by the model's pinned revision.
_LAYER = b"/encoder/layer.2/output/LayerNorm/Add_1_output_0"
# Field numbers in onnx.proto, of ModelProto, GraphProto, TensorProto and ValueInfoProto.
_GRAPH = 7
_NODE, _INITIALIZER, _OUTPUT, _VALUE_INFO = 1, 5, 12, 13
_TENSOR_NAME, _NAME = 8, 1
_LENGTH_DELIMITED = 2


def grammar_reader() -> Embedder | None:
    """A session whose piece vectors are the middle layer's, if the pinned model is downloaded."""
    folder = cached_model()
    return _first_half(folder) if folder else None


@cache
def _first_half(folder: Path) -> Embedder:
    with TemporaryDirectory(prefix="talaria-model-") as scratch:
        with Path(scratch, "model.onnx").open("wb") as half, (folder / WEIGHTS).open("rb") as file:
            _write_first_half(memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)), half)
        Path(scratch, TOKENIZER).symlink_to((folder / TOKENIZER).resolve())
        return Embedder(Path(scratch))


def _write_first_half(model: memoryview, file: BinaryIO) -> None:
    """Leave out the later layers, which would double the time that a sentence takes."""
    for number, whole, value in _fields(model):
        if number == _GRAPH:
            parts: list[memoryview | bytes] = [
                *_up_to_layer(value),
                _field(_OUTPUT, _field(_NAME, _LAYER)),
            ]
            file.write(_header(_GRAPH, sum(map(len, parts))))
            file.writelines(parts)
        else:
            file.write(whole)


def _up_to_layer(graph: memoryview) -> Iterator[memoryview]:
    """Nodes come first, in the order that they run, and each names the weights that it uses."""
    nodes = bytearray()
    reached = False
    for number, whole, value in _fields(graph):
        if number == _NODE:
            if not reached:
                nodes += whole
                reached = _LAYER in bytes(whole)
                yield whole
        elif number == _INITIALIZER:
            name = next(part for field, _, part in _fields(value) if field == _TENSOR_NAME)
            if bytes(name) in nodes:
                yield whole
        elif number not in (_OUTPUT, _VALUE_INFO):
            yield whole


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """Each protocol buffer field's number, whole encoding and value. None here has a fixed size."""
    end = 0
    while (start := end) < len(message):
        key, at = _read_number(message, start)
        size, at = _read_number(message, at)
        end = at + (size if key & 7 == _LENGTH_DELIMITED else 0)
        yield key >> 3, message[start:end], message[at:end]


def _read_number(message: memoryview, start: int) -> tuple[int, int]:
    end = next(at for at in range(start, len(message)) if message[at] < 128) + 1
    return sum((byte & 127) << 7 * n for n, byte in enumerate(message[start:end])), end


def _field(number: int, value: bytes) -> bytes:
    return _header(number, len(value)) + value


def _header(number: int, size: int) -> bytes:
    digits = [size >> shift & 127 for shift in range(0, size.bit_length(), 7)]
    return bytes([number << 3 | _LENGTH_DELIMITED, *(d | 128 for d in digits[:-1]), digits[-1]])
