"""The local embedding model: fetching it once, and running it."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from shomei_engine.errors import Unavailable
from shomei_engine.retrieval.layers import layers

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
# A user's folder may be a snapshot, a flat copy of one, or an unquantised export.
_WEIGHTS_IN_A_FOLDER = (WEIGHTS, "model_quantized.onnx", "onnx/model.onnx", "model.onnx")

# The model was trained on 128 tokens, and its time grows faster than the length beyond that.
MAX_TOKENS = 128
# No token is longer than this on average, so the rest of a text need not be tokenised.
_CHARACTERS_PER_TOKEN = 16
# English models have 30,000 to 50,000 tokens, and multilingual ones over 100,000.
_LARGEST_ENGLISH_VOCABULARY = 60_000
_LAST_LATIN_LETTER = "\u024f"

# The last layer keeps a sentence's topic and forgets its form: to it, "we use pnpm" and "should we
# use pnpm?" are nearly the same. The pinned model's third layer still tells them apart.
_PINNED_ID = "80f4ac48976a8863ccb0256d48a3bf60"
_MIDDLE_LAYER = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"
_LAST_LAYER = "last_hidden_state"

Floats = NDArray[np.float32]


def cached_model() -> Path | None:
    """The pinned snapshot in the Hugging Face cache, if it is all there. Makes no connection."""
    # The hub's own look-up order, repeated because importing the hub takes half a second.
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface")
    hub = Path(os.environ.get("HF_HOME", cache), "hub")
    hub = Path(os.environ.get("HF_HUB_CACHE", os.environ.get("HUGGINGFACE_HUB_CACHE", hub)))
    repository = "models--" + REPOSITORY.replace("/", "--")
    folder = Path(os.path.expandvars(hub)).expanduser() / repository / "snapshots" / REVISION
    return folder if all((folder / name).is_file() for name in (WEIGHTS, TOKENIZER)) else None


def fetch_model(*, again: bool = False) -> Path:
    """The pinned snapshot, downloaded with a progress bar unless it is already cached."""
    if not again and (folder := cached_model()):
        return folder
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read when the hub is imported.
    from huggingface_hub import hf_hub_download

    try:
        paths = [
            hf_hub_download(REPOSITORY, name, revision=REVISION, token=False, force_download=again)
            for name in (WEIGHTS, TOKENIZER)
        ]
        return Path(paths[-1]).parent
    except Exception as error:  # The hub, its HTTP client and its downloader share no error base.
        raise Unavailable(
            f"Could not download {REPOSITORY} ({type(error).__name__}). Check the connection "
            f"and try again, or use a folder that holds its {WEIGHTS} and {TOKENIZER}."
        ) from error


class Reading(msgspec.Struct, frozen=True):
    """What the model makes of one text."""

    vector: Floats
    """The whole text, at unit length."""
    pieces: list[str]
    """Its word pieces, without the markers at each end."""
    piece_vectors: Floats
    """One row for each piece, in context and not normalised."""


class _Stage:
    """A model, or some of its layers, ready to run."""

    def __init__(self, model: bytes | Path) -> None:
        from shomei_engine.retrieval.native import onnxruntime  # Slow, so not on a mere look-up.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4  # Failures are raised, so need not be printed too.
        self._session = onnxruntime.InferenceSession(
            model, options, providers=["CPUExecutionProvider"]
        )
        self._session._model_bytes = None  # It would keep a second copy of the weights.
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def run(self, feed: Mapping[str, NDArray[np.generic]]) -> Floats:
        output: Floats
        (output,) = self._session.run([self._output], {name: feed[name] for name in self._inputs})
        return output


class Embedder:
    """One copy of the model, safe to share between threads.

    Each run uses its caller's thread and releases the GIL, so runs do not wait for each other.
    """

    def __init__(self, folder: Path) -> None:
        candidates = (folder / name for name in _WEIGHTS_IN_A_FOLDER)
        weights = next((path for path in candidates if path.is_file()), folder / WEIGHTS)
        try:
            vocabulary = _digest(folder / TOKENIZER)
            self.model_id = hashlib.sha256(_digest(weights) + vocabulary).hexdigest()[:32]
            self._tokenizer = Tokenizer.from_file(folder / TOKENIZER).compile()
            self.is_pinned = self.model_id == _PINNED_ID
            self._stages = [_Stage(model) for model in _in_stages(weights, self.is_pinned)]
            self.dimensions = len(self.read("ready").vector)
        except Exception as error:  # Each of the runtime's errors derives from Exception alone.
            raise Unavailable(
                f"The embedding model in {folder} is missing or damaged ({type(error).__name__}). "
                f"The folder needs {WEIGHTS} and {TOKENIZER}. Fetch it again (`doctor --repair`)."
            ) from error

    def read(self, text: str, max_tokens: int = MAX_TOKENS) -> Reading:
        """Run the model on the start of one text."""
        return self._run(text, max_tokens, self._stages)

    def read_form(self, text: str) -> Reading:
        """How a sentence is put, more than what it is about. Only the pinned model can say."""
        return self._run(text, MAX_TOKENS, self._stages[:1])

    def _run(self, text: str, max_tokens: int, stages: Sequence[_Stage]) -> Reading:
        encoding = self._tokenizer.encode(
            text[: max_tokens * _CHARACTERS_PER_TOKEN].encode(errors="replace").decode(),
            encode_special_tokens=True,
            padding=None,
            truncation=Truncation(max_tokens),
        )
        ids = np.array([encoding.ids], np.int64)
        feed: dict[str, NDArray[np.generic]] = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        for stage in stages:
            feed[_MIDDLE_LAYER] = output = stage.run(feed)
        states = output[0]
        pieces = self._tokenizer.decode_tokens(encoding)
        return Reading(unit(states.sum(axis=0)), pieces[1:-1], states[1:-1])

    def understands(self, text: str) -> bool:
        """Whether the text is mostly in a script that the model was trained on."""
        if text.isascii() or self._tokenizer.get_vocab_size() > _LARGEST_ENGLISH_VOCABULARY:
            return True
        letters = [character for character in text if character.isalpha()]
        return sum(letter > _LAST_LATIN_LETTER for letter in letters) <= len(letters) / 5

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector for each text."""
        # Never batched: the model quantises over its whole input, so texts would affect each other.
        vectors = [self.read(text).vector for text in texts]
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length one. A zero vector stays zero."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled


def _in_stages(weights: Path, is_pinned: bool) -> list[bytes | Path]:
    """The pinned model runs in two halves, so that reading for form costs only the first."""
    if not is_pinned:
        return [weights]
    model = weights.read_bytes()
    return [layers(model, None, _MIDDLE_LAYER), layers(model, _MIDDLE_LAYER, _LAST_LAYER)]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
