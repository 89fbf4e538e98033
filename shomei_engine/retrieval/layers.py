"""Cuts layers out of an ONNX model, since the runtime cannot stop halfway through a graph.

The `onnx` package could do it, but would cost the daemon more memory than the model does. Only the
pinned file comes here, so this knows only as much of the format as that file uses.
"""

from collections.abc import Iterator
from typing import NamedTuple

# Field numbers in onnx.proto.
_GRAPH = 7
_NODE, _INITIALIZER, _INPUT, _OUTPUT, _VALUE_INFO = 1, 5, 11, 12, 13
_NODE_INPUT, _NODE_OUTPUT, _TENSOR_NAME, _VALUE_NAME = 1, 2, 8, 1
_SIZED = 2


class _Field(NamedTuple):
    number: int
    value: memoryview
    encoded: memoryview


def layers(model: bytes, start: str | None, end: str) -> bytes:
    """The model that computes the tensor `end`, from the tensor `start` or from the beginning."""
    top = list(_fields(memoryview(model)))
    graph = list(_fields(next(field.value for field in top if field.number == _GRAPH)))
    needed, nodes = {end}, []
    for node in reversed(graph):
        if node.number == _NODE and needed & (_names(node, _NODE_OUTPUT) - {start}):
            needed |= _names(node, _NODE_INPUT)
            nodes.append(node.encoded)
    parts: list[bytes | memoryview] = [*reversed(nodes)]
    for field in graph:
        if field.number in (_INITIALIZER, _INPUT, _OUTPUT, _VALUE_INFO):
            (name,) = _names(field, _TENSOR_NAME if field.number == _INITIALIZER else _VALUE_NAME)
            if name in needed:
                role = {start: _INPUT, end: _OUTPUT}.get(name, field.number)
                parts += [_opening(role, len(field.value)), field.value]
    header = [field.encoded for field in top if field.number != _GRAPH]
    return b"".join([*header, _opening(_GRAPH, sum(map(len, parts))), *parts])


def _names(message: _Field, number: int) -> set[str]:
    return {str(field.value, "utf-8") for field in _fields(message.value) if field.number == number}


def _fields(message: memoryview) -> Iterator[_Field]:
    at = 0
    while at < len(message):
        key, start = _varint(message, at)
        size, end = _varint(message, start)
        if key & 7 == _SIZED:
            start, end = end, end + size
        yield _Field(key >> 3, message[start:end], message[at:end])
        at = end


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _opening(number: int, size: int) -> bytes:
    encoded = bytearray([number << 3 | _SIZED])
    while size > 0x7F:
        encoded.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*encoded, size])
