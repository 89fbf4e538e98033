"""Handles, evidence controls, lineage and graph answers."""

import json
import random

import pytest

from tests.support.shomei import MISSING

ANSWERS = "/v1/graph/answers"


def test_an_inferred_add_gives_a_handle(api):
    earlier = api.add("I like living near the sea.", user_id="u")
    text = "I moved from Lund to Malta. I work at Initech."
    handle = api.post(
        "/v1/memories", messages=text, user_id="u", infer=True, return_context_pack=True
    )
    assert handle["recall_readiness"] == "pending_semantic_index"
    assert [len(handle[f"{kind}_ids"]) for kind in ("claim", "event", "state")] == [3, 2, 1]
    assert earlier in [item["id"] for item in handle["context_pack"]["items"]]
    api.drain()
    assert api.get(f"/v1/memories/{handle['id']}")["memory"] == text
    sync = api.post("/v1/memories", messages="Hello.", infer=True, infer_mode="sync")
    assert sync["recall_readiness"] == "semantic_ready"


def test_answers_quote_their_source_and_follow_source_time(api):
    api.add("I live in Rome.", user_id="u")  # A direct add makes no claims.
    text = "I moved to Porto."
    new = api.add(text, user_id="u", infer=True, occurred_at=2e6)
    api.add("I live in Ghent.", user_id="u", infer=True, occurred_at=1e6)
    (group,) = api.post(ANSWERS, subject="U", predicate="lives_in", include_history=True)["groups"]
    evidence = group["current_answer"]["evidence"]
    assert (evidence["source_id"], evidence["quote"]) == (new, text[slice(*evidence["span"])])
    assert [row["value"] for row in group["history"]] == ["ghent"]
    assert api.answers(as_of=1.5e6) == {"lives in": "ghent"}
    assert api.post(f"/v1/memories/{new}/hold")["source_ids"] == [new]
    assert api.answers() == {"lives in": "ghent"}
    api.ok("DELETE", f"/v1/memories/{new}/hold")
    assert api.answers() == {"lives in": "porto"}
    for bad in ({"subject": 1}, {"cursor": "x"}, {"as_of": "now"}, {"as_of": float("nan")}, []):
        assert api.send("POST", ANSWERS, bad).status == 400


def test_answers_come_in_pages(api):
    api.add("I live in Cork. I work at Initech. I use Git.", user_id="u", infer=True)
    seen, page = [], {"next_cursor": None}
    while not seen or page["next_cursor"]:
        page = api.post(ANSWERS, limit=0, cursor=page["next_cursor"])
        seen += [group["group"]["predicate"] for group in page["groups"]]
    assert seen == ["lives in", "uses", "works at"]


@pytest.mark.parametrize(
    ("verb", "standing"), [("dispute", "disputed"), ("mark_irrelevant", "irrelevant")]
)
def test_a_source_is_set_aside_until_confirmed(api, verb, standing):
    id = api.add("I live in Turin.", user_id="u", infer=True)
    one = f"/v1/memories/{id}"
    assert api.post(f"{one}/{verb}", reason="private words")["standing"] == standing
    assert (api.search("Turin"), api.answers()) == ([], {})
    assert api.post("/v1/context", query="Turin")["omitted"] == [{"id": id, "reason": standing}]
    assert api.post(f"{one}/confirm")["standing"] == "active"
    assert api.post(ANSWERS)["groups"][0]["candidates"][0]["support_count"] == 2
    assert api.get(f"{one}/lineage")["evidence_tier"] == "tool_confirmed"
    history = api.get(f"{one}/history")["results"]
    assert [row["event"] for row in history] == ["ADD", verb.upper(), "CONFIRM"]
    assert "private" not in str(history)


def test_pin_and_change_scope(api):
    best, pinned = api.add("The printer is upstairs."), api.add("A printer exists.", infer=True)
    assert api.post(f"/v1/memories/{pinned}/pin")["pinned"]

    def served(**fields):
        pack = api.post("/v1/context", query="printer upstairs", **fields)
        return [item["id"] for item in pack["items"]]

    assert served() == [pinned, best]
    assert api.send("POST", f"/v1/memories/{pinned}/change_scope", {}).status == 400
    api.post(f"/v1/memories/{pinned}/change_scope", scope="office")
    assert (served(scope="office"), served(scope="default")) == ([pinned], [best])


def test_a_correction_its_lineage_and_its_erasure(api):
    wrong = api.add("I live in Bonn.", user_id="u", infer=True, occurred_at=1e6)
    api.add("I live in Kiel.", user_id="u", infer=True, occurred_at=2e6)
    assert api.send("POST", f"/v1/memories/{wrong}/correct", {}).status == 400
    api.post(f"/v1/memories/{wrong}/hold")
    for verb in ("correct", "change_scope", "forget"):
        assert (
            api.send("POST", f"/v1/memories/{wrong}/{verb}", {"text": "x", "scope": "s"})[0] == 423
        )
    api.ok("DELETE", f"/v1/memories/{wrong}/hold")
    right = api.post(f"/v1/memories/{wrong}/correct", text="I live in Bern.")["id"]
    assert (api.answers(as_of=1e6), api.answers()) == ({"lives in": "bern"}, {"lives in": "kiel"})

    one = f"/v1/memories/{right}"
    lineage = api.get(f"{one}/lineage")
    assert (lineage["source_count"], lineage["replay_verified"]) == (2, True)
    assert api.get(f"{one}/verify_lineage") == lineage
    (parent,) = api.get(f"{one}/lineage/neighbors?direction=in")["neighbors"]
    (claim,) = api.get(f"{one}/lineage/neighbors")["neighbors"]
    assert parent["id"] == wrong
    assert claim["id"] in [node["id"] for node in api.get("/v1/export?user_id=u")["derived"]]
    graph = api.get(f"{one}/lineage/graph?direction=both")
    assert [(e["from"], e["to"]) for e in graph["edges"]] == [(wrong, right), (right, claim["id"])]
    assert "bern" not in str(graph).lower()
    assert api.get(f"{one}/lineage/neighbors?limit=-1")["neighbors"] == []
    assert api.send("GET", f"{one}/lineage/graph?direction=up").status == 400

    assert api.post(f"/v1/memories/{wrong}/forget")["source_ids"] == [wrong, right]
    assert api.answers(as_of=1e6) == {"lives in": None}


def test_only_a_handle_has_evidence_controls(api):
    body = {"text": "x", "scope": "s"}
    for id in (MISSING, api.add("A direct add.")):
        for verb in ("confirm", "correct", "dispute", "mark_irrelevant", "change_scope", "pin"):
            reply = api.send("POST", f"/v1/memories/{id}/{verb}", body)
            assert (reply.status, reply.body["status"]) == (404, "rejected")
        assert api.send("POST", f"/v1/memories/{id}/forget").status == 404


SENTENCES = [
    *(f"I {verb} {city}." for verb in ("live in", "moved to") for city in ("Oslo", "Lima", "Pune")),
    *(f"I {verb} {tool}." for verb in ("use", "no longer use") for tool in ("Git", "Nix")),
    "I moved from Oslo to Lima.",
    "I still work at Initech.",
    "I work at Hooli and I use Nix.",
]


def every_answer(client, times):
    """Ids differ between stores, so each is replaced by its source's time, which is unique."""
    pages = [client.post(ANSWERS, as_of=at, include_history=True) for at in (1300, 1700, 1e8)]
    text = json.dumps(pages)
    for id, at in times.items():
        text = text.replace(id, str(at))
    return json.loads(text)


@pytest.mark.parametrize("seed", range(6))
def test_answers_equal_those_of_a_fresh_store_given_what_may_be_served(api, new_tenant, seed):
    rng = random.Random(seed)
    unsent = [
        {"text": rng.choice(SENTENCES), "user_id": rng.choice("ab"), "occurred_at": at}
        for at in rng.sample(range(1000, 2000, 20), 22)
    ]
    live, held, restricted, due, disputed = {}, set(), set(), set(), set()
    while unsent:
        source = unsent.pop()
        live[api.add(**source, infer=True)] = source
        if rng.random() < 0.3:
            api.answers()  # From here on the graph is kept in step instead of loaded.
        id = rng.choice(list(live))
        one = f"/v1/memories/{id}"
        verb = rng.choices(["hold", "restrict", "delete", "dispute", "forget"], [6, 6, 3, 2, 1])[0]
        if verb in ("hold", "restrict"):
            marked = held if verb == "hold" else restricted
            api.ok("DELETE" if id in marked else "POST", f"{one}/{verb}")
            marked ^= {id}
        elif verb == "delete" and api.send("DELETE", one).status == 200:
            del live[id]
        elif verb == "dispute" and api.send("POST", f"{one}/dispute").status == 200:
            disputed.add(id)
        elif verb == "forget":
            user = live[id]["user_id"]
            api.post("/v1/forget", user_id=user)
            due |= {each for each in live if live[each]["user_id"] == user}
        live = {each: source for each, source in live.items() if each not in due - held}

    servable = [live[id] for id in live if id not in held | restricted | due | disputed]
    rng.shuffle(servable)
    fresh = new_tenant()
    fresh_times = {fresh.add(**source, infer=True): source["occurred_at"] for source in servable}
    times = {id: source["occurred_at"] for id, source in live.items()}
    assert every_answer(api, times) == every_answer(fresh, fresh_times)
