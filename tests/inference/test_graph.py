import base64
import random

import pytest

from shomei_engine.errors import InvalidInput
from shomei_engine.inference.claims import Claim, Source
from shomei_engine.inference.extractor import extract
from shomei_engine.inference.graph import Graph

KEY, DAY = bytes(32), 86_400


def told(*said, user="u"):
    return Graph(
        KEY,
        [Source(f"s{n}", user, t, tuple(extract(text, user))) for n, (t, text) in enumerate(said)],
    )


def walk(graph, **query):
    pages = [graph.answers(now=400, include_history=True, **query)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(graph.answers(now=400, include_history=True, cursor=cursor, **query))
    return [group for page in pages for group in page["groups"]]


def random_source(rng):
    stances = ["asserts", "starts", "continues", "ends"]
    claims = tuple(
        Claim(
            rng.choice("ab"),
            rng.choice(["uses", "lives_in"]),
            rng.choice("xyz"),
            "q",
            (0, 1),
            rng.choice(stances),
        )
        for _ in range(rng.randrange(4))
    )
    user = rng.choice([None, "", "u"])
    return Source(f"s{rng.randrange(30)}", user, rng.randrange(8) * 40, claims, rng.randrange(2))


@pytest.mark.parametrize("text", ["The codeword is CE-ALPHA-7", "Our codeword is CE-ALPHA-7."])
def test_the_codeword_example(text):
    user = "user@example.com"
    graph = told((5, text), user=user)
    [group] = graph.answers(now=5, subject=user, predicate="declares_codeword", user_id=user)[
        "groups"
    ]
    assert group["group"] == {
        "subject": user,
        "predicate": "declares codeword",
        "temporal_policy": "functional",
    }
    assert group["answer_status"] == "single_unconfirmed"
    assert group["current_answer"]["value"] == "ce alpha 7"
    assert group["current_answer"]["evidence"] == {
        "quote": "CE-ALPHA-7",
        "span": [16, 26],
        "source_id": "s0",
        "occurred_at": 5,
    }


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ([(0, "I still live in Ulm.")], "single_supported"),
        ([(0, "I still live in Ulm."), (DAY, "I live in Pau.")], "single_unconfirmed"),
        ([(0, "I use Git and Nix.")], "multiple_supported"),
        ([(0, "I live in Ulm."), (1, "I live in Pau.")], "live_conflict"),
        ([(-800 * DAY, "I live in Ulm.")], "stale_best_effort"),
        (
            [(0, "I live in Ulm."), (99, "I live in Pau."), (DAY, "I no longer live in Pau.")],
            "no_temporal_support",
        ),
    ],
)
def test_statuses(said, status):
    assert told(*said).answers(now=DAY)["groups"][0]["answer_status"] == status


def test_a_later_value_displaces_an_earlier_one_only_from_its_own_time():
    graph = told((0, "I live in Ulm."), (DAY, "I live in Pau."))
    [group] = graph.answers(now=DAY, include_history=True)["groups"]
    assert group["trace"]["losers"] == [
        {"rank": 1, "value": "ulm", "lost_at_tier": "end_bound_class"}
    ]
    assert [(row["value"], row["valid_until"]) for row in group["history"]] == [("ulm", DAY)]
    assert graph.answers(now=DAY, as_of=9)["groups"][0]["current_answer"]["value"] == "ulm"


@pytest.mark.parametrize("seed", range(60))
def test_any_puts_and_removes_equal_a_fresh_graph(seed):
    rng, graph, kept = random.Random(seed), Graph(KEY), {}
    for _ in range(120):
        source = random_source(rng)
        if rng.random() < 0.7:
            graph.put(source)
            kept[source.id] = source
        else:
            graph.remove(source.id)
            kept.pop(source.id, None)
    fresh = Graph(KEY, rng.sample(list(kept.values()), len(kept)))
    for query in ({}, {"as_of": 120}, {"subject": "A"}, {"user_id": "", "predicate": "uses"}):
        assert walk(graph, limit=2, **query) == walk(fresh, **query)
    alone = Graph(KEY, [source for source in kept.values() if source.user_id == "u"])
    assert walk(graph, user_id="u") == walk(alone)


def test_cursors_hide_their_group_outlive_it_and_refuse_changes():
    graph = told((0, "Ann uses Git."), (0, "Bob uses Nix."), user="secret")
    cursor = graph.answers(now=0, limit=0)["next_cursor"]
    assert b"secret" not in base64.urlsafe_b64decode(cursor)
    graph.remove("s0")
    assert graph.answers(now=0, cursor=cursor)["groups"][0]["group"]["subject"] == "bob"
    rng = random.Random(0)
    for at in range(len(cursor)):
        changed = (
            cursor[:at] + rng.choice("Aa0=é\0\ud800 ".replace(cursor[at], "")) + cursor[at + 1 :]
        )
        for bad in (cursor[:at], changed):
            with pytest.raises(InvalidInput):
                graph.answers(now=0, cursor=bad)


def test_a_time_that_is_not_finite_is_refused_and_changes_nothing():
    graph = told((0, "I use Git."))
    with pytest.raises(InvalidInput):
        graph.put(Source("s0", "u", float("nan"), ()))
    with pytest.raises(InvalidInput):
        graph.answers(now=0, as_of=float("inf"))
    assert len(walk(graph)) == 1
