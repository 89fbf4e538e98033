"""The main job: the real agents send the right memories, and only those, to their model."""

from tests.support.real_agents import Sandbox


def test_verified_memory_reaches_the_model_and_the_rest_does_not(install):
    talaria = install()
    box = Sandbox(talaria.root, home_name=talaria.user_home.name)
    talaria.set_up()
    talaria.run("add", "Deploy to staging with `make ship-heron`.")
    purged = talaria.json("add", "Staging deploys once needed the ibis flag.")
    talaria.run("purge", purged["memory_id"], "--yes")
    talaria.run("import", "-", stdin='{"content": "Staging deploys go through the egret gateway."}')
    talaria.settle()

    def sent(agent):
        return box.run(agent, "How do I deploy to staging?", cwd=talaria.repo).sent

    assert "ship-heron" not in sent("codex"), "Codex must not run hooks that were never approved"
    talaria.set_up("--trust-hooks")
    for agent in ("codex", "claude"):
        request = sent(agent)
        assert "ship-heron" in request, agent
        assert "ibis flag" not in request and "egret" not in request
    assert talaria.run("doctor").stdout.count("last seen to fire") == 2
