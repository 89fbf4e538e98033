"""Cross-validate the ranker: `python -m training.recall.measure [CONVERSATION.json...]`."""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from shomei_engine.retrieval.index import Index
from training.recall import cases, precedents
from training.recall.cases import Case
from training.recall.fit import SERVED, depth_of


def measure(given: Iterable[Case]) -> dict[str, float]:
    results: dict[str, list[float]] = defaultdict(list)
    for case in given:
        hits = Index(case.table).search(case.query, 10, details=case.details, depth=depth_of(case))
        served = [hit.key for hit in hits if hit.relevant][:SERVED]
        if not case.is_prompt:
            for count in (3, 10):
                found = case.relevant & {hit.key for hit in hits[:count]}
                results[f"{case.style}: at {count}"].append(len(found) / len(case.relevant))
        elif case.relevant:
            results[f"{case.style}: hit"].append(not case.relevant.isdisjoint(served))
            results[f"{case.style}: others served"].append(len({*served} - case.relevant))
        else:
            results[f"{case.style}: quiet"].append(not served)
    return {name: mean(values) for name, values in sorted(results.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", nargs="*", type=Path)
    given = precedents.held_out(cases.everything(parser.parse_args().conversations))
    for name, value in measure(given).items():
        print(f"{name:32}{value:.3f}")


if __name__ == "__main__":
    main()
