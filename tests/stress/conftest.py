"""Crashes, faults, load and bad input, against the real daemon.

Quick by default. `TALARIA_STRESS=long pytest tests/stress` is the long run, and prints its figures.
`TALARIA_STRESS_SEED` picks other random choices.
"""

import pytest

from tests.stress.rig import LONG

pytest.register_assert_rewrite("tests.stress.crash_model")


@pytest.fixture
def report(capsys, request):
    def show(**figures):
        if LONG:
            with capsys.disabled():
                print(f"\n{request.node.name}")
                for name, value in figures.items():
                    print(f"  {name.replace('_', ' ')}: {value}")

    return show
