"""The benchmark command runs, and says truthfully whether a target was met."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import corpus
from benchmarks.report import Figure


def test_a_quick_run_scores_a_conversation_through_the_api(tmp_path):
    texts = ["Ana: I adopted a greyhound.", "Ben: My kiln cracked.", "Ana: Porto was rainy."]
    turns = [{"id": f"t{n}", "text": t, "occurred_at": 1.7e9 + n} for n, t in enumerate(texts)]
    questions = [{"question": "What happened to Ben's kiln?", "evidence": ["t1"]}]
    (tmp_path / "locomo-1.json").write_text(json.dumps({"turns": turns, "questions": questions}))
    options = ["--quick", "--only", "locomo,peers", "--eval", tmp_path, "--json", tmp_path / "out"]

    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )

    assert done.returncode == 0, done.stderr
    assert "| Talaria: evidence recall at 3, held out | 1.00 | ≥ 0.58 | yes |" in done.stdout
    (peers,) = json.loads((tmp_path / "out").read_text())["sections"]["peers"]["figures"]
    assert peers["value"] is None


@pytest.mark.parametrize(
    ("value", "target", "met"),
    [
        (2.01, {"at_most": 2}, False),
        (2, {"at_most": 2}, True),
        (0.74, {"at_least": 0.75}, False),
        (None, {"at_most": 2}, None),
        (1, {}, None),
    ],
)
def test_a_figure_is_judged_by_its_target(value, target, met):
    assert Figure("figure", value, **target).met is met


def test_prompts_are_distinct_and_as_long_as_real_ones():
    prompts = corpus.prompts(1000, "test")
    assert len(set(prompts)) == 1000
    assert 13 <= statistics.median(len(prompt.split()) for prompt in prompts) <= 15
