"""From one real agent's session to the next, with the hooks approved as a user would."""

from tests.support.mock_model import Say
from tests.support.real_agents import Sandbox

RULE = "We always use pnpm in this repo, because npm breaks the lockfile."


def test_a_correction_made_in_codex_reaches_codex_and_claude_code(install):
    talaria = install()
    box = Sandbox(talaria.root, talaria.user_home.name)
    talaria.set_up("--trust-hooks")
    box.run("codex", "Install the packages.", [Say("I ran npm install.")], cwd=talaria.repo)
    box.run("codex", f"No, don't use npm here. {RULE}", resume=True, cwd=talaria.repo)
    talaria.settle()
    assert len(talaria.contents()) == 1
    for agent in ("codex", "claude"):
        sent = box.run(agent, "Add lodash to the dependencies with npm.", cwd=talaria.repo).sent
        assert RULE in sent and 'trust=\\"unconfirmed\\"' in sent
    talaria.settle()
    (memory,) = talaria.op("review")["items"]
    assert len(memory["sources"]) == 1
