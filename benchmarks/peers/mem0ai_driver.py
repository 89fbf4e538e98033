"""Calls mem0, with local Qdrant and no language model. Run by the peers' Python."""

import json
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import mem0.embeddings.fastembed
import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory

from benchmarks.peers.job import DEPTH, PROJECT

_MODEL, _WEIGHTS, _DIMENSIONS = "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", 384


def open_memory(store: str, model: Path) -> Memory:
    # Our snapshot lacks the tokenizer's settings, which fastembed insists on.
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    for name in ("onnx", "tokenizer.json"):
        (folder / name).symlink_to(model / name)
    (folder / "tokenizer_config.json").write_text('{"model_max_length":128,"pad_token":"[PAD]"}')
    TextEmbedding.add_custom_model(
        _MODEL, PoolingType.MEAN, True, ModelSource(hf=_MODEL), _DIMENSIONS, _WEIGHTS
    )
    mem0.embeddings.fastembed.TextEmbedding = partial(
        TextEmbedding, specific_model_path=str(folder)
    )
    qdrant = {"path": store, "on_disk": True, "embedding_model_dims": _DIMENSIONS}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": _MODEL}},
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
        }
    )
    # Its keyword model cannot be fetched from the sandbox, and the attempt must not count as time.
    memory.vector_store._bm25_encoder = False
    return memory


def search(memory: Memory, query: str, user: str = PROJECT) -> list[str]:
    found = memory.search(query, top_k=DEPTH, filters={"user_id": user})["results"]
    return [(hit["metadata"] or {}).get("source", "") for hit in found]


def times(work: Callable[[str], object], texts: list[str]) -> list[float]:
    marks = [time.perf_counter()]
    for text in texts:
        work(text)
        marks.append(time.perf_counter())
    return (np.diff(marks) * 1000).tolist()


def main() -> None:
    _, step, store, model, *vectors = sys.argv
    given, memory = json.load(sys.stdin), open_memory(store, Path(model))
    if step == "seed":
        now = datetime.now(UTC).isoformat()
        payloads = [
            {"user_id": user, "source": id, "data": text, "created_at": now, "role": "user"}
            for user, id, text in given
        ]
        ids = [str(uuid.uuid4()) for _ in given]
        memory.vector_store.insert(np.load(vectors[0]).tolist(), payloads, ids)
    elif step == "rank":
        talks = given["conversations"].items()
        ranked = {name: [search(memory, q, name) for q in t["questions"]] for name, t in talks}
        print(json.dumps(ranked))
    elif step == "time":
        if not search(memory, given["memories"][0]):
            sys.exit("mem0 found nothing in its seeded store.")
        warm = times(partial(search, memory), given["warm_queries"])
        writes = times(partial(memory.add, user_id=PROJECT, infer=False), given["writes"])
        print(json.dumps({"warm": warm, "writes": writes}))
    else:
        print(search(memory, given))


if __name__ == "__main__":
    main()
