"""Reading a sentence with the middle layer of the embedding model.

The last layer is trained to keep a sentence's topic and forget its form, so to it "we use pnpm" and
"should we use pnpm?" are nearly the same. The middle layer still tells them apart.
"""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from shomei_engine.retrieval.model import TOKENIZER, WEIGHTS, Embedder, cached_model

# The third of six layers cross-validates best. The name is fixed by the model's pinned revision.
_LAYER = b"/encoder/layer.2/output/LayerNorm/Add_1_output_0"
# Field numbers in onnx.proto: ValueInfoProto.name, in GraphProto.output, in ModelProto.graph.
_PATH_TO_OUTPUT_NAME = (1, 12, 7)
_LENGTH_DELIMITED = 2


def grammar_reader() -> Embedder | None:
    """A session whose piece vectors are the middle layer's, if the pinned model is downloaded."""
    folder = cached_model()
    return _tapped(folder) if folder else None


@cache
def _tapped(folder: Path) -> Embedder:
    # Joined protocol buffers are merged, so this prefix makes the layer the model's first output.
    prefix = _LAYER
    for field in _PATH_TO_OUTPUT_NAME:
        prefix = bytes([field << 3 | _LENGTH_DELIMITED, len(prefix)]) + prefix
    with TemporaryDirectory(prefix="talaria-model-") as scratch:
        with Path(scratch, "model.onnx").open("wb") as copy, (folder / WEIGHTS).open("rb") as model:
            copy.write(prefix)
            shutil.copyfileobj(model, copy)
        Path(scratch, TOKENIZER).symlink_to((folder / TOKENIZER).resolve())
        return Embedder(Path(scratch))
