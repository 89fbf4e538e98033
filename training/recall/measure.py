"""Score the shipped weights: `python -m training.recall.measure [CONVERSATION.json...]`."""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from shomei_engine.retrieval.index import Index
from training.recall import cases
from training.recall.cases import Case
from training.recall.fit import SERVED, depth_of


def measure(given: Iterable[Case]) -> dict[str, float]:
    results: dict[str, list[float]] = defaultdict(list)
    for case in given:
        hits = Index(case.table).search(case.query, 10, details=case.details, depth=depth_of(case))
        served = [hit.key for hit in hits if hit.relevant][:SERVED]
        if case.style == "conversation":
            for count in (3, 10):
                found = case.relevant & {hit.key for hit in hits[:count]}
                results[f"evidence recall at {count}"].append(len(found) / len(case.relevant))
        elif case.relevant:
            results[f"{case.style}: hit"].append(not case.relevant.isdisjoint(served))
        else:
            results[f"{case.style}: quiet"].append(not served)
    return {name: mean(values) for name, values in sorted(results.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", nargs="*", type=Path)
    for name, value in measure(cases.everything(parser.parse_args().conversations)).items():
        print(f"{name:24}{value:.3f}")


if __name__ == "__main__":
    main()
