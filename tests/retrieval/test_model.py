import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from shomei_engine.errors import Unavailable
from shomei_engine.retrieval.model import TOKENIZER, WEIGHTS, Embedder, cached_model
from shomei_engine.retrieval.precedents import PRECEDENTS


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_a_vector_is_unit_length_and_independent_of_its_batch(embedder):
    together = embedder.embed(["short", "a much longer text " * 50, "", "\ud800\0"])
    assert together.dtype == np.float32
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert np.array_equal(together[0], embedder.embed(["short"])[0])
    assert embedder.embed([]).shape == (0, together.shape[1])


def test_threads_may_share_one_embedder(embedder):
    texts = [f"note {n} " * n for n in range(1, 25)]
    with ThreadPoolExecutor(4) as pool:
        vectors = [reading.vector for reading in pool.map(embedder.read, texts)]
    assert np.array_equal(vectors, embedder.embed(texts))


def test_the_precedents_were_fitted_to_the_default_model(embedder):
    assert PRECEDENTS.model_id == embedder.model_id


def test_the_cache_is_found_where_the_hub_puts_it(model_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(model_folder.parents[2]))
    assert cached_model() == model_folder
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    assert cached_model() is None


def test_a_failed_download_says_what_to_do(tmp_path):
    code = "from shomei_engine.retrieval.model import fetch_model; fetch_model()"
    failed = python(code, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert "Unavailable: Could not download" in failed.stderr


def test_a_flat_copy_is_the_same_model(model_folder, embedder, tmp_path):
    for name in (WEIGHTS, TOKENIZER):
        shutil.copy(model_folder / name, tmp_path)
    assert Embedder(tmp_path).model_id == embedder.model_id


@pytest.mark.parametrize("name", [WEIGHTS, TOKENIZER])
def test_a_damaged_or_missing_file_is_refused(model_folder, tmp_path, name):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:1000])
    with pytest.raises(Unavailable, match="damaged"):
        Embedder(folder)
    (folder / name).unlink()
    with pytest.raises(Unavailable, match="missing"):
        Embedder(folder)


def test_the_model_loads_after_the_index_and_leaves_no_device_id(model_folder, tmp_path):
    code = (
        "import os, pathlib; os.environ.pop('ORT_DISABLE_TELEMETRY', None);"
        "from shomei_engine.retrieval import index, model;"
        f"model.Embedder(pathlib.Path({str(model_folder)!r}))"
    )
    assert python(code, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path)).returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_the_two_halves_give_exactly_what_the_whole_model_does(model_folder, embedder, tmp_path):
    shutil.copy(model_folder / WEIGHTS, tmp_path)
    # Any change to a file makes it another model, which is run whole.
    (tmp_path / TOKENIZER).write_bytes((model_folder / TOKENIZER).read_bytes() + b"\n")
    whole = Embedder(tmp_path)
    texts = ["short", "Deploys go out from the release branch. " * 20]
    assert embedder.is_pinned and not whole.is_pinned
    assert np.array_equal(embedder.embed(texts), whole.embed(texts))
