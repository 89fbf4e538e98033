"""The tools through the real Codex and Claude Code."""

import pytest

from tests.support.mock_model import Tool
from tests.support.real_agents import Sandbox


@pytest.mark.parametrize("agent", ["codex", "claude"])
def test_every_tool_runs_without_a_question(install, agent):
    talaria = install()
    box = Sandbox(talaria.root, "user")
    talaria.set_up()
    id = talaria.add("The ledger service listens on port 7311.")["memory_id"][:8]
    steps = [
        Tool("search", {"query": "ledger port"}),
        Tool("report", {"id": id, "reason": "The compose file says otherwise."}),
        Tool("get", {"id": id}),
        Tool("remember", {"content": "Fixtures are rebuilt with make seed.", "kind": "procedure"}),
    ]
    run = box.run(agent, "Hello.", steps, cwd=talaria.repo)
    assert "reported as wrong and not yet reviewed" in run.sent
    assert "unconfirmed until the user reviews it" in run.sent
    reasons = [item["reasons"] for item in talaria.op("review")["items"]]
    assert reasons == [["reported"], ["unconfirmed"]]
