"""What an agent can and cannot do to the user's memories, and what the user's answer does."""

import pytest

from shomei_engine.errors import Conflict, NotFound

MINE = "Deploy to staging with `make ship-staging`."
THEIRS = "Deploy to staging with kubectl apply."


def test_a_proposal_is_not_served_and_editing_it_revises_the_original(talaria):
    id = talaria.add(MINE, kind="standing_instruction")["memory_id"]
    proposal = talaria.op("edit", actor="agent", id=id, content=THEIRS)["memory_id"]
    context = talaria.prompt("how do I deploy this to staging?")
    assert MINE in context and THEIRS not in context
    revised = talaria.op("edit", id=proposal, content="Deploy with helm.")
    assert (revised["memory_id"], revised["kind"]) == (id, "standing_instruction")
    assert talaria.contents() == ["Deploy with helm."]


def test_an_agent_reaches_neither_a_hidden_memory_nor_another_projects(talaria):
    hidden = talaria.op("forget", id=talaria.add(MINE)["memory_id"])
    elsewhere = talaria.op("add", actor="agent", cwd=talaria.new_repo(), row={"content": THEIRS})
    for memory in (hidden, elsewhere):
        for name in ("show", "edit", "forget"):
            with pytest.raises(NotFound):
                talaria.op(name, actor="agent", id=memory["memory_id"])
    assert talaria.contents() == []


def test_an_agent_cannot_edit_a_purged_text_back_in(talaria):
    talaria.op("purge", id=talaria.add(THEIRS)["memory_id"])
    for actor in ("user", "agent"):
        memory = talaria.op("add", actor=actor, row={"content": f"Written by the {actor}."})
        with pytest.raises(Conflict):
            talaria.op("edit", actor="agent", id=memory["memory_id"], content=THEIRS)


def test_confirming_by_a_revision_that_was_since_replaced_fails(talaria):
    id = talaria.op("add", actor="agent", row={"content": "Use port 8080."})["memory_id"]
    seen = talaria.op("edit", actor="agent", id=id, content="Use port 8081.")["revision_id"]
    current = talaria.op("edit", actor="agent", id=id, content="Use port 22.")["revision_id"]
    with pytest.raises(Conflict):
        talaria.op("confirm", id=seen)
    assert talaria.op("confirm", id=current[:8])["trust"] == "verified"


def test_remember_keeps_the_users_words_beside_a_paraphrase(talaria):
    talaria.add("Always use pnpm in this repository.")
    talaria.prompt("remember: In this repo we always use pnpm.")
    assert len(talaria.contents()) == 2
