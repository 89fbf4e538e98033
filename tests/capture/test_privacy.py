"""Secrets, private text and purged text are nowhere, even for someone who has every key."""

import json
import shutil

import pytest

from tests.support.daemon import git
from tests.support.examiner import Examiner
from tests.support.mock_model import MockModel, Refuse
from tests.support.sessions import Session

RULE = "We always deploy through the quokka gateway, because direct deploys skip the audit log."
TOKEN = "ghp_" + "r8Kq2Lm9Xv4Tz7Bw1Nc6Hd3Fj5Gs0Ya8Pe2U"


@pytest.fixture
def model():
    """Always down, so that the curator's jobs stay queued where they can be examined."""
    with MockModel(iter(lambda: Refuse(503), None)) as mock:
        yield mock


@pytest.fixture
def talaria(install, model):
    talaria = install()
    settings = f'[curator]\nbackend = "openai"\nmodel = "m"\nbase_url = "{model.url}/v1"\n'
    talaria.home.config.write_text(settings)
    git(talaria.repo, "switch", "-qc", "topic")
    talaria.settle = lambda: wait_for_local_work(talaria)
    return talaria.set_up()


def wait_for_local_work(talaria):
    """The curator's jobs never end here, so wait for a later transcript to have been read."""
    repo = talaria.new_repo()
    Session(talaria, cwd=repo).say("We use npm.").fire("Stop")
    for _ in range(3000):
        if talaria.contents(cwd=repo):
            return
    pytest.fail("the local work did not finish")


def test_secrets_and_private_text_are_kept_nowhere(talaria, model):
    live, late = Session(talaria), Session(talaria, "claude")
    live.turn(f"Deploy it with the token {TOKEN} please", f"I used {TOKEN}. " + "It works. " * 97)
    live.turn(f"remember: the deploy token is {TOKEN}")
    live.turn(f"We always authenticate with {TOKEN} in this repo.")
    live.run(f"TOKEN={TOKEN} ./deploy", 127, f"{TOKEN}: command not found")
    live.run(f"TOKEN={TOKEN} sh ./deploy")
    noise = "ok\n" * 1500
    live.run("./check", 1, f"{noise}<private>\nerror: the okapi account is shut\n</private>{noise}")
    live.turn("<private>the client is Wombat Ltd</private>", "I will bill Wombat Ltd this month.")
    live.turn(f"{RULE} <PRIVATE>We always pay the numbat invoice late.", "So, numbat is paid late.")
    live.run("./bill Wombat", 1, "error: there is no account for Wombat").end()
    late.say("Draft the letter <private>to Dingo Inc</private> for me").reply("Dear Dingo Inc, hi.")
    late.say(f"word {'long ' * 6540}<private>We never pay Bilby. {'and ' * 99}</private>").end()

    assert talaria.contents() == [RULE]
    injected = talaria.prompt("where was I?") + talaria.opening()
    needles = [TOKEN[-12:], TOKEN[4:16], "okapi", "Wombat", "numbat", "Dingo", "Bilby"]
    seen = injected + json.dumps(model.requests)
    assert "Draft the letter" in injected and model.requests
    assert [needle for needle in needles if needle in seen] == []
    talaria.stop()
    examiner = Examiner(talaria.home.state)
    assert examiner.find("quokka") and not examiner.find(*needles)


def test_a_purge_takes_the_handoff_evidence_and_queued_jobs_for_good(talaria, tmp_path):
    session = Session(talaria)
    session.turn(f"{RULE} Open a draft PR for the quokka fix.", "I went through quokka as asked.")
    (memory,) = talaria.op("list")["items"]
    assert talaria.op("handoff")["items"] and talaria.op("status")["pending_jobs"]
    before = shutil.copytree(talaria.home.data, tmp_path / "before")

    talaria.run("purge", memory["memory_id"], "--yes")
    assert not talaria.op("handoff")["items"]
    session.turn("now deploy the other service", "I deployed it through quokka too.")
    session.turn("and the third one as well", "That went through quokka.")
    talaria.restart()
    session.path.write_text(session.path.read_text().replace("\n", " \n"))
    session.end()
    talaria.run("backfill")
    assert talaria.contents(hidden=True) == []
    talaria.stop()
    assert not Examiner(talaria.home.state, before).find("quokka")


@pytest.mark.parametrize("interruption", ["restart", "compaction"])
def test_an_agent_that_was_handed_a_purged_memory_is_never_quoted(talaria, interruption):
    # An unconfirmed memory, so that the opening after a compaction does not bring it again.
    memory, session = talaria.op("add", actor="agent", row={"content": RULE}), Session(talaria)
    assert "quokka" in session.turn("Which gateway do we deploy through?")
    if interruption == "restart":
        talaria.restart()
    else:
        session.fire("PreCompact")
        session.fire("SessionStart", source="compact")

    talaria.run("purge", memory["memory_id"], "--yes")
    session.turn("now deploy the other service", "I deployed it through quokka as well.")
    assert talaria.op("handoff")["items"]
    talaria.stop()
    assert not Examiner(talaria.home.state).find("quokka")


def test_a_reply_that_quotes_a_fetched_memory_dies_with_it(talaria):
    id = talaria.op("add", actor="agent", row={"content": RULE})["memory_id"]
    session = Session(talaria)
    session.fire("UserPromptSubmit", prompt="tidy up the changelog for the release")
    talaria.op("tool-get", actor="agent", tool={"id": id})
    session.fire("Stop", last_assistant_message="The changelog now mentions quokka.")
    assert "quokka" in str(talaria.op("handoff"))
    talaria.op("purge", id=id)
    assert "quokka" not in str(talaria.op("handoff"))
