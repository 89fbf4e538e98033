"""Talaria's own memories through /v1, the governance commands, and the model curator's claims."""

import json

import pytest

from tests.support.mock_model import MockModel, Structured
from tests.support.shomei import SWITCHES, Client

SECRET = "DB_PASSWORD=" + "x7Rq-2mVp-9Ltz"


@pytest.fixture
def local(served):
    served.repo = served.new_repo()
    return Client(served.port, "key-local")


def public_id(memory):
    return "lm_" + memory["revision_id"].replace("-", "")


def test_a_write_is_scanned_limited_and_unverified(served, local):
    workspace = served.op("status")["workspace_id"]
    for bad in ({"messages": SECRET}, {"messages": "Fine.", "actor_id": SECRET}):
        assert local.send("POST", "/v1/memories", bad).refusal == (400, "secret_refused")
    assert local.send("POST", "/v1/memories", {"messages": "word " * 2000}).status == 413
    assert local.send("POST", "/v1/memories", {"messages": "x", "user_id": "who"}).status == 400
    items = [{"messages": text, "user_id": workspace} for text in (SECRET, "We use Nix.")]
    assert local.post("/v1/memories/bulk", items=items)["accepted_count"] == 1
    local.drain()
    assert local.answers(user_id=workspace) == {"uses": "nix"}
    (memory,) = served.op("list")["items"]
    assert (memory["content"], memory["trust"]) == ("We use Nix.", "unverified")

    confirmed = served.op("confirm", id=memory["memory_id"])
    assert local.send("GET", f"/v1/memories/{public_id(memory)}").status == 404
    one = f"/v1/memories/{public_id(confirmed)}"
    assert local.get(one)["memory"] == "We use Nix."
    assert local.send("PUT", one, {"data": "We use Guix."}).refusal == (409, "conflict")
    assert local.send("POST", f"{one}/dispute").status == 409
    assert local.send("POST", "/v1/admin/erase-tenant").status == 409
    assert len(local.ok("DELETE", one)["retirement_hashes"]) == 2
    assert served.contents(hidden=True) == []


def test_the_commands(served, local):
    memory = served.add("Invoices are kept for ten years.")
    id = memory["memory_id"][:8]
    served.run("hold", id)
    assert "legal hold" in served.run("purge", id, "--yes", code=3).stderr
    (receipt,) = served.json("restrict", id, "--reason", "legal_claims")["receipts"]
    assert (receipt["body"]["memory_id"], served.contents()) == (public_id(memory), [])
    assert "Invoices" not in served.run("subject-export", "--content").stdout
    export = served.run("subject-export", "--restricted").stdout
    assert json.loads(export)["memories"][0]["memory"] == memory["content"]
    assert "witness recomputed" in served.run("receipts", "verify", "-", stdin=export).stdout
    served.run("receipts", "verify", "-", stdin=export.replace("ten", "two"), code=4)
    served.run("lift", id)
    served.run("release", id, env={"CLAUDECODE": "1"}, code=4)
    served.run("release", id)
    served.run("hold", id, "--tenant", "nobody", code=7)
    assert local.ok("DELETE", f"/v1/memories/{public_id(memory)}")["deleted"]


def test_a_command_reaches_another_tenant(served, api):
    id, tenant = api.add("Theirs.", user_id="u"), api.get("/v1/account/signer-key")["tenant"]
    served.run("hold", id, "--tenant", tenant)
    assert served.json("subject-export", "u", "--tenant", tenant)["memories"][0]["held"]


def test_a_curators_claims_pass_the_same_admission(install):
    text = f"Home these days means Tartu. I use Git. {SECRET}"
    facts = [
        ("lives_in", "Tartu", "Home these days means Tartu"),
        ("works_at", "Initech", "I work at Initech"),
        ("likes", "Git", "I use Git"),
    ]
    names = ("predicate", "value", "quote")
    proposed = [{"text": 0, "subject": "user", **dict(zip(names, f, strict=True))} for f in facts]
    with MockModel([Structured({"facts": proposed})]) as model:
        talaria = install(SHOMEI_API_KEYS="key:acme", **SWITCHES)
        settings = f'[curator]\nbackend = "openai"\nmodel = "m"\nbase_url = "{model.url}/v1"\n'
        talaria.home.config.write_text(settings)
        api = Client(talaria.start().port, "key")
        api.add("A direct add is never sent.")
        id = api.add(text, user_id="u", infer=True)
        talaria.settle()
    (sent,) = map(str, model.requests)
    assert "Tartu" in sent and "x7Rq" not in sent and "direct add" not in sent
    assert api.answers() == {"lives in": "tartu", "uses": "git"}
    assert api.get(f"/v1/memories/{id}/lineage")["replay_verified"]
