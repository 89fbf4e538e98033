"""Labelled queries and the documents that they are asked of."""

import json
import random
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from shomei_engine.retrieval.features import Features, encode
from shomei_engine.retrieval.model import Embedder, fetch_model
from shomei_engine.retrieval.query import Query, parse_query
from shomei_engine.retrieval.table import Doc, Table
from training.recall import filler

HERE = Path(__file__).parent
PROJECTS = sorted(path.stem for path in (HERE / "projects").glob("*.toml"))
_UNRELATED = 2000
_FEW = (1, 3, 8)


@dataclass(frozen=True)
class Case:
    source: str
    """The project or conversation, which is the unit that is held out."""
    style: str
    features: list[Features]
    table: Table
    query: Query
    relevant: frozenset[int]

    @property
    def is_prompt(self) -> bool:
        return self.source in PROJECTS

    def details(self, keys: Sequence[int]) -> list[bytes]:
        return [self.features[key].detail for key in keys]


@cache
def embedder() -> Embedder:
    return Embedder(fetch_model())


def read(name: str) -> dict[str, Any]:
    return tomllib.loads((HERE / f"{name}.toml").read_text())


def everything(conversations: list[Path]) -> list[Case]:
    asked = [case for path in conversations for case in conversation(path)]
    return asked + [case for name in PROJECTS for case in project(name)]


def conversation(path: Path) -> Iterator[Case]:
    """A file of `turns` (id, text, occurred_at) and `questions` (question, evidence)."""
    data = json.loads(path.read_text())
    turns = data["turns"]
    features = encode([turn["text"] for turn in turns], embedder())
    table, undated = Table(), Table()
    undated.add(Doc(n, made.summary, 0, None) for n, made in enumerate(features))
    table.add(Doc(n, features[n].summary, 0, turn["occurred_at"]) for n, turn in enumerate(turns))
    keys = {turn["id"]: key for key, turn in enumerate(turns)}
    for asked in data["questions"]:
        # Evidence that names no turn can never be found, and counts as a miss.
        evidence = frozenset(keys.get(name, -1 - n) for n, name in enumerate(asked["evidence"]))
        query = parse_query(asked["question"], embedder())
        yield Case(path.stem, "conversation", features, table, query, evidence)
        # Memories that stand alone and are not about software keep the plain signals honest.
        yield Case(path.stem, "undated conversation", features, undated, query, evidence)


def project(name: str) -> Iterator[Case]:
    """Each prompt against the project alone, with another, in a crowd, and against a few of it."""
    data = read(f"projects/{name}")
    neighbour = read(f"projects/{PROJECTS[PROJECTS.index(name) - 1]}")["memories"]
    small_talk = read("small_talk")["quiet"]
    chance = random.Random(name)
    keys = {slug: key for key, slug in enumerate(data["memories"])}
    texts = [*data["memories"].values(), *neighbour.values()]
    features = encode(texts, embedder()) + _unrelated()

    def table(members: list[int] | range) -> Table:
        made = Table()
        made.add(Doc(key, features[key].summary, 0, None) for key in members)
        return made

    def case(style: str, within: Table, query: Query, slugs: list[str]) -> Case:
        relevant = frozenset(keys[slug] for slug in slugs)
        return Case(name, style, features, within, query, relevant)

    alone, doubled = table(range(len(keys))), table(range(len(texts)))
    crowded = table([*range(len(keys)), *range(len(texts), len(features))])
    prompts = [(text, slugs.split("+")) for slugs, all_ in data["prompts"].items() for text in all_]
    quiet = data["quiet"] + data["near_misses"] + small_talk[PROJECTS.index(name) :: len(PROJECTS)]
    for text, slugs in prompts + [(text, []) for text in quiet]:
        query = parse_query(text, embedder())
        yield case("alone", alone, query, slugs)
        yield case("doubled", doubled, query, slugs)
        yield case("crowded", crowded, query, slugs)
        few = {*chance.sample(range(len(keys)), chance.choice(_FEW) - bool(slugs))}
        yield case("few", table([*few, *(keys[slug] for slug in slugs)]), query, slugs)
        if slugs:
            others = [key for slug, key in keys.items() if slug not in slugs]
            yield case("few others", table(chance.sample(others, chance.choice(_FEW))), query, [])
            if chance.random() < 0.3:
                yield case("all others", table(others), query, [])
        if chance.random() < 0.2:
            yield case("paste", alone, parse_query(filler.paste(text, chance), embedder()), slugs)
    for turn in data["turns"]:
        query = parse_query(turn["prompt"], embedder(), context=turn["before"])
        yield case("follow-up", alone, query, turn["relevant"])


@cache
def _unrelated() -> list[Features]:
    return encode(filler.memories(_UNRELATED, random.Random(0)), embedder())
