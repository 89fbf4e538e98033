"""Contracts and samples that may lie beside the checkout. A test skips when its file is absent."""

from pathlib import Path

SHARED = Path(__file__).parents[3] / "shared"
