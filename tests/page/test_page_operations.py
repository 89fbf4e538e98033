"""The listing and the daily figures."""

from datetime import date

import pytest

from shomei_engine.errors import Forbidden, InvalidInput
from tests.support.daemon import Installation
from tests.support.mock_model import MockModel, Structured


@pytest.fixture(scope="module")
def talaria(tmp_path_factory):
    """A home of its own, since the counts take in global memories."""
    installation = Installation(tmp_path_factory.mktemp("listing")).set_up()
    yield installation
    installation.stop()


def found(talaria, **arguments):
    return [item["content"] for item in talaria.op("browse", **arguments)["items"]]


def test_browse_filters_searches_and_pages(talaria):
    talaria.repo = talaria.new_repo()
    deploy, flaky, old = "Deploys go through Argo.", "Straße tests flake.", "We once used Jenkins."
    talaria.add(deploy, pinned=True, tags=["shipping-lane"])
    talaria.add(flaky, kind="failure")
    talaria.op("forget", id=talaria.add(old)["memory_id"])
    talaria.op("import", rows=[{"content": f"Imported note {n}"} for n in range(5)])

    counts = {"active": 7, "verified": 2, "generated": 0, "unverified": 5, "pinned": 1, "hidden": 1}
    assert talaria.op("browse")["counts"] == counts
    assert found(talaria, offset=4, limit=2) == ["Imported note 0", flaky]
    assert found(talaria, kind="failure") == found(talaria, query="STRASS") == [flaky]
    assert found(talaria, query="ping-lan") == [deploy]
    assert found(talaria, query="how do we deploy a release")[0] == deploy
    assert found(talaria, query="jenk", group="hidden") == [old]
    assert found(talaria, cwd=talaria.new_repo()) == []


def test_browse_refuses_agents_and_bad_arguments(talaria):
    with pytest.raises(Forbidden):
        talaria.op("browse", actor="agent")
    for arguments in ({"group": "nothing"}, {"offset": -1}, {"limit": 10_000}):
        with pytest.raises(InvalidInput):
            talaria.op("browse", **arguments)


def test_activity_counts_a_memory_once_and_each_serving(talaria):
    talaria.repo = talaria.new_repo()
    memory = talaria.add("Migrations run with alembic.")
    talaria.op("edit", id=memory["memory_id"], content="Migrations run with alembic upgrade head.")
    talaria.opening()
    talaria.prompt("how do I run the alembic migrations?")
    talaria.settle()
    activity = talaria.op("activity", days=7)
    days = activity["days"]
    assert len(days) == 7 and days[-1]["day"] == str(date.today())
    assert [sum(day[series] for day in days) for series in ("learned", "used", "spent")] == [
        1,
        2,
        0,
    ]
    assert [m["memory_id"] for m in activity["most_used"]] == [memory["memory_id"]]


def test_activity_shows_the_tokens_that_the_curator_spent(install):
    talaria = install()
    with MockModel() as model:
        model.steps = iter([Structured({"memories": []})])
        settings = f'[curator]\nbackend = "openai"\nmodel = "m"\nbase_url = "{model.url}/v1"\n'
        talaria.home.config.write_text(settings)
        talaria.set_up().prompt("please look at the nightly build next")
        talaria.settle()
    activity = talaria.op("activity")
    assert activity["curator"]
    assert activity["days"][-1]["spent"] == talaria.op("status")["curator"]["tokens_today"] > 0
