"""Adding, importing, reading and recalling, route by route."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.shomei import MISSING

BULK = "/v1/memories/bulk"


def backlog(count, user_id="queue"):
    """Enough text that the last item is still queued seconds later."""
    text = " ".join(f"word{n}" for n in range(60))
    return [{"messages": f"Note {n}: {text}", "user_id": user_id} for n in range(count)]


def test_a_memory_is_added_listed_fetched_and_found(api):
    (added,) = api.post(
        "/v1/memories", messages=["Tea, never coffee ☕"], user_id="a@b.c", semantic_type="TASTE"
    )["results"]
    id = added["id"]
    assert (added["event"], added["memory"]) == ("ADD", "Tea, never coffee ☕")
    assert added["receipt"] == added["signed_receipt"]["body"]
    public = {"id": id, "memory": added["memory"], "user_id": "a@b.c"}
    public["metadata"] = {"semantic_type": "TASTE"}
    assert api.get("/v1/memories") == {"results": [public]}
    assert api.get(f"/v1/memories/{id}") == {**public, "recall_readiness": "semantic_ready"}
    assert api.search("tea") == [id]
    assert api.get(f"/v1/memories/{id}/verify") == {
        "valid": True,
        "retrieval_safe": True,
        "embedding_retired": False,
        "physically_purged": False,
        "failures": [],
    }
    assert [row["event"] for row in api.get(f"/v1/memories/{id}/history")["results"]] == ["ADD"]


@pytest.mark.parametrize(
    ("messages", "stored"),
    [
        ("plain", "plain"),
        (["one", "", "two"], "one\ntwo"),
        ({"role": "user", "content": "alone"}, "alone"),
        ([{"content": [{"type": "text", "text": "in parts"}]}], "in parts"),
        (["hi", {"role": "assistant", "content": "hello"}], "user: hi\nassistant: hello"),
        ("nul \0 and 🙂", "nul \0 and 🙂"),
    ],
)
def test_each_shape_of_messages(api, messages, stored):
    assert api.get(f"/v1/memories/{api.add(messages, user_id=None)}")["memory"] == stored


def test_bad_adds_are_refused_and_store_nothing(api):
    fields = [{"messages": value} for value in (None, "", " \n", [], [""], 5, [5], [{}])]
    fields += [{"user_id": 5}, {"user_id": ""}, {"infer": "yes"}, {"consistency_mode": "PRIVATE"}]
    fields += [{"occurred_at": 1.7e12}, {"occurred_at": math.nan}, {"consent_basis": "withdrawn"}]
    for bad in fields:
        reply = api.send("POST", "/v1/memories", {"messages": "fine", **bad})
        assert reply.refusal == (400, "bad_request"), bad
        assert "PRIVATE" not in reply.body["error"]
    too_long = api.send("POST", "/v1/memories", {"messages": "é" * 40_000})
    assert too_long.refusal == (413, "payload_too_large")
    assert "65536" in too_long.body["detail"]
    assert api.get("/v1/memories") == {"results": []}


def test_idempotency(api):
    body = {"messages": "once", "user_id": "u"}
    first = api.post("/v1/memories", **body, idempotency_key="k")
    assert api.ok("POST", "/v1/memories", body, {"Idempotency-Key": "k"}) == first
    for change in ({"messages": "twice"}, {"user_id": "v"}, {"scope": "s"}, {"infer": True}):
        reply = api.send("POST", "/v1/memories", {**body, **change, "idempotency_key": "k"})
        assert reply.refusal == (409, "idempotency_conflict")
    api.ok("DELETE", f"/v1/memories/{first['results'][0]['id']}")
    reply = api.send("POST", "/v1/memories", {**body, "idempotency_key": "k"})
    assert reply.refusal == (409, "idempotency_replay_blocked")
    assert api.get("/v1/memories") == {"results": []}


def test_racing_retries_store_one_memory(api):
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: api.add("same", idempotency_key="k"), range(12)))
    assert len(ids) == len(api.get("/v1/memories")["results"]) == 1


def test_listing_and_search_filters(api):
    cat, dog = api.add("My cat is called Pixel", user_id="a"), api.add("I walk a dog", user_id="b")
    assert [m["id"] for m in api.get("/v1/memories?user_id=a")["results"]] == [cat]
    assert [m["id"] for m in api.get("/v1/memories?limit=-4")["results"]] == [dog]
    assert api.send("GET", "/v1/memories?limit=many").status == 400
    assert api.send("GET", "/v1/memories?user_id=").status == 400
    assert api.search("what is my cat called", limit=0) == [cat]
    assert api.search("dog", user_id="b", limit=10**9) == [dog]
    assert api.search("dog", user_id="nobody") == api.search("cat", min_score=0.999) == []
    assert "index_lag" not in api.post("/v1/search", query="cat")
    for bad in ({}, {"query": " "}, {"query": 3}, {"query": "x", "min_score": "high"}):
        assert api.send("POST", "/v1/search", bad).status == 400


def test_missing_ids(api):
    for id in (MISSING, "nonsense", "lm_%00"):
        assert api.send("GET", f"/v1/memories/{id}").body["error"] == "not found"
        assert api.get(f"/v1/memories/{id}/verify") == {"valid": None, "reason": "not_found"}
        assert api.get(f"/v1/memories/{id}/history") == {"results": []}


def test_bulk_failure_is_partial_and_a_replay_converges(api):
    items = [
        {"messages": "I live in Oslo.", "user_id": "u", "occurred_at": 1000.0},
        {"messages": "x" * 70_000},
        "not an object",
        {"messages": "own key", "idempotency_key": "own"},
        {"messages": "other text", "idempotency_key": "own"},
        {"user_id": "u"},
    ]
    request = ("POST", BULK, {"items": items, "import_id": "july"}, {"Idempotency-Key": "job"})
    first = api.ok(*request)
    assert [item["index"] for item in first["items"]] == list(range(6))
    assert [item.get("error", {}).get("code") for item in first["items"]] == [
        *(None, "content_too_large", "invalid_item", None, "idempotency_conflict", "invalid_item")
    ]
    assert (first["accepted_count"], first["rejected_count"], first["import_id"]) == (2, 4, "july")
    assert first["recall_readiness"] == "pending_semantic_index"
    assert first["quota"] == {"metered_items": 2}
    api.drain()
    assert api.answers(as_of=1000) == {"lives in": "oslo"}
    api.ok("DELETE", f"/v1/memories/{first['items'][3]['id']}")
    again = api.ok(*request)
    assert again["batch_id"] == first["batch_id"]
    assert again["items"][0]["id"] == first["items"][0]["id"]
    assert again["items"][0]["recall_readiness"] == "semantic_ready"
    assert again["items"][3]["error"]["code"] == "idempotency_replay_blocked"
    assert again["quota"] == {"metered_items": 0}


def test_bulk_refusals(api):
    item = {"messages": "x"}
    for bad in ({}, {"items": []}, {"items": [item] * 2001}, {"items": [item], "infer": False}):
        assert api.send("POST", BULK, bad).refusal == (400, "bad_request")
    strong = {"items": [item, {**item, "consistency_mode": "strong"}]}
    assert api.send("POST", BULK, strong).refusal == (400, "strong_unsupported_in_bulk")
    assert api.get("/v1/memories") == {"results": []}


def test_one_bulk_at_a_time_and_what_is_pending_is_disclosed(api):
    body = {"items": backlog(2000)}
    with ThreadPoolExecutor(2) as pool:
        done, refused = sorted(pool.map(lambda _: api.send("POST", BULK, body)[:2], range(2)))
    assert (refused[0], refused[1]["error_detail"]["code"]) == (429, "bulk_concurrency_exceeded")
    *_, restricted, deleted, pending = (item["id"] for item in done[1]["items"])
    found = api.post("/v1/search", query="Note 1999", limit=1000)
    assert pending not in [hit["id"] for hit in found["results"]]
    assert found["index_lag"]["pending_jobs"] > 0
    view = api.get(f"/v1/memories/{pending}")
    assert (view["recall_readiness"], "memory" in view) == ("pending_semantic_index", False)
    assert view["semantic_recall_index"]["job_id"] == done[1]["items"][-1]["job_id"]
    assert api.get(f"/v1/memories/{pending}/lineage")["lineage_status"] == "pending"
    api.ok("DELETE", f"/v1/memories/{deleted}")
    assert api.get(f"/v1/memories/{deleted}")["recall_readiness"] == "index_blocked"
    api.post(f"/v1/memories/{restricted}/restrict")
    assert api.send("GET", f"/v1/memories/{restricted}").status == 404

    # A single add overtakes the import.
    single = api.post("/v1/memories", messages="I like jazz.", infer=True, user_id="u")["id"]
    while api.get(f"/v1/memories/{single}")["recall_readiness"] != "semantic_ready":
        pass
    assert api.get(f"/v1/memories/{pending}")["recall_readiness"] == "pending_semantic_index"
    assert api.post("/v1/forget", user_id="queue")["erased_count"] == 1999
    assert "index_lag" not in api.post("/v1/search", query="Note")


def test_a_strong_context_waits_for_the_queue(api):
    items = [*backlog(40, "u"), {"messages": "The gate code word is heron.", "user_id": "u"}]
    api.post(BULK, items=items)
    pack = api.post("/v1/context", query="gate code word", user_id="u", consistency_mode="strong")
    assert "heron" in pack["context_text"]
    assert "index_lag" not in pack


def test_context_accounts_for_every_candidate(api):
    short = api.add("The deploy window is Tuesday.", occurred_at=86_400, actor_id="ops")
    long = api.add("The deploy checklist: " + "check the deploy again. " * 80, occurred_at=86_400)
    other = api.add("The deploy freeze is in June.", scope="team", occurred_at=86_400)
    api.add("The deploy window is Friday.", occurred_at=9e8)
    pack = api.post(
        "/v1/context",
        query="deploy window",
        scope="default",
        as_of=1e6,
        token_budget=1,
        rerank_window=5,
        include_raw_items=True,
        include_sources=True,
    )
    assert pack["context_text"] == "- [1970-01-02] The deploy window is Tuesday.\n"
    assert [(i["id"], i["memory"]) for i in pack["items"]] == [(short, pack["context_text"][15:-1])]
    assert pack["sources"][0]["actor_id"] == "ops"
    reasons = {each["id"]: each["reason"] for each in pack["omitted"]}
    assert reasons == {long: "token_budget", other: "out_of_scope"}
    assert pack["omitted_summary"] == {"token_budget": 1, "out_of_scope": 1}
    assert pack["tokens_used"] <= pack["token_budget"] == 64
    trace = api.get(f"/v1/context/{pack['trace_id']}")
    assert trace["query_commitment"] == f"unretained_{pack['trace_id']}"
    assert ([each["id"] for each in trace["served"]], trace["omitted"]) == (
        [short],
        pack["omitted"],
    )
    assert "deploy" not in str(trace) + str(pack["trace_receipt"])
    assert api.send("GET", "/v1/context/trace_").body["error"] == "trace not found"
    for bad in ({"query": None}, {"as_of": "1"}, {"as_of": math.inf}, {"as_of": True}):
        assert api.send("POST", "/v1/context", {"query": "x", **bad}).status == 400


def test_a_scope_is_searched_past_better_matches_outside_it(api):
    for n in range(6):
        api.add(f"The cache lives for {n} minutes.")
    wanted = api.add("Somebody mentioned a cache once.", scope="team")
    pack = api.post("/v1/context", query="cache minutes", scope="team", candidate_k=1)
    assert [item["id"] for item in pack["items"]] == [wanted]
    assert "memory" not in pack["items"][0]
    assert not api.post("/v1/context", query="lasagne recipe", context_mode="relevant")["items"]
