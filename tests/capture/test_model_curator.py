"""The model curator, through the daemon, against a mock on loopback."""

import json
import time

import pytest

from tests.support.mock_model import MockModel, Say, Structured
from tests.support.sessions import Session

# The local curator keeps nothing of this, as it reads only English.
FACT = "Der Nachtlauf braucht immer zwei freie Kerne."
NOTHING = Structured({"memories": []})


def memory(text, quote=None):
    return {"text": text, "quote": quote or text, "kind": "state", "message": 0}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def model():
    with MockModel() as mock:
        yield mock


def configured(install, model):
    talaria = install()
    settings = f'[curator]\nbackend = "openai"\nmodel = "m"\nbase_url = "{model.url}/v1"\n'
    talaria.home.config.write_text(settings)
    model.requests.clear()
    return talaria.set_up()


def test_a_grounded_fact_is_kept_and_a_fault_loses_no_work(install, model):
    talaria = configured(install, model)
    proposals = [
        memory(FACT),
        memory("The builds run on Jenkins."),
        memory("The cache was added.", "Add the cache."),
    ]
    model.steps = iter([Say("Please log in."), Structured({"memories": proposals})])
    talaria.prompt(f"{FACT} Add the cache.")
    wait_until(lambda: talaria.op("status")["curator"]["fault"])
    assert "logged in" in talaria.run("status", code=None).stdout
    talaria.settle()
    (kept,) = talaria.op("list")["items"]
    assert (kept["content"], kept["trust"], kept["via"]) == (FACT, "generated", "curator")
    assert talaria.op("status")["curator"]["fault"] is None

    # The curator's own run fires the hooks.
    question = model.requests[-1]["messages"][-1]["content"]
    talaria.prompt(question)
    talaria.prompt(question, transcript_path=None)
    talaria.settle()
    assert len(model.requests) == 2


def test_each_message_is_sent_once_and_the_cap_outlasts_a_restart(install, model):
    talaria = configured(install, model)
    model.steps = iter(lambda: NOTHING, None)
    session = Session(talaria)
    for number in range(200):
        text = f"please look at ticket <{number}> next"
        if number < 5:
            session.prompt(text)
        else:
            session.say(text)
        if number % 50 == 0:
            session.stop()
    session.end()
    sent, calls = json.dumps(model.requests), len(model.requests)
    assert {sent.count(f"<{number}>") for number in range(200)} == {1}

    spent = talaria.op("status")["curator"]["tokens_today"]
    with talaria.home.config.open("a") as config:
        config.write(f"daily_tokens = {spent}\n")
    talaria.restart()
    talaria.opening()
    session.end()
    talaria.prompt("please look at one more ticket")
    wait_until(lambda: "budget" in (talaria.op("status")["curator"]["fault"] or ""))
    assert spent and len(model.requests) == calls


def test_a_key_that_lies_around_turns_nothing_on(install, model):
    talaria = install(OPENAI_API_KEY="from-the-shell", OPENAI_BASE_URL=f"{model.url}/v1").set_up()
    (talaria.repo / ".env").write_text(f"OPENAI_API_KEY=lying\nOPENAI_BASE_URL={model.url}/v1\n")
    model.requests.clear()
    talaria.prompt(FACT)
    talaria.settle()
    assert not model.requests and talaria.op("status")["curator"]["backend"] == "none"
