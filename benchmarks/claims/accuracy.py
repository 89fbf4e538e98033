"""Precision and recall of the claim extractor on a file of labelled sentences."""

import argparse
from pathlib import Path

from shomei_engine.inference.claims import normalize
from shomei_engine.inference.extractor import extract

Label = tuple[str, ...]


def loosely(labels: set[Label]) -> set[Label]:
    """A claim is right if its subject, predicate and value are, and whether the fact has ended."""
    return {(*label[:3], str(label[3] == "ends")) for label in labels}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--errors", action="store_true", help="show each mistake (dev.txt only)")
    options = parser.parse_args()
    right = exact = found = wanted = empty = quiet = 0
    lines = [line for line in options.sentences.read_text("utf-8").splitlines() if line[0] != "#"]
    for line in lines:
        text, _, labels = line.partition(" =>")
        gold = {tuple(map(normalize, each.split("|"))) for each in labels.split(" ; ") if each}
        got: set[Label] = {
            tuple(map(normalize, (claim.subject, claim.predicate, claim.value, claim.stance)))
            for claim in extract(text, "me")
        }
        right += len(loosely(gold) & loosely(got))
        exact += len(gold & got)
        found, wanted = found + len(got), wanted + len(gold)
        empty, quiet = empty + (not gold), quiet + (not gold and not got)
        if options.errors and gold != got:
            print(f"{text}\n  missed {sorted(gold - got)}\n  extra  {sorted(got - gold)}")
    print(f"{len(lines)} texts")
    print(f"precision {right / found:.3f} ({right}/{found})")
    print(f"recall {right / wanted:.3f} ({right}/{wanted})")
    print(f"exact stance in {exact} of the {right} right claims")
    print(f"silent on {quiet} of the {empty} texts with no claim")


if __name__ == "__main__":
    main()
