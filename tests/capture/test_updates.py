"""Facts change, and so does the code that they name."""

from tests.support.daemon import git
from tests.support.sessions import Session

NPM, PNPM = "We use npm.", "We use pnpm."
QUESTION = "Do we use npm or pnpm to install packages?"


def say(talaria, *texts):
    for text in texts:
        Session(talaria).turn(text)


def reasons(talaria):
    return {m["content"]: m["reasons"] for m in talaria.op("review")["items"]}


def test_a_restatement_strengthens_each_time(talaria):
    again = "Do not ever push directly to the release branch."
    say(talaria, "Never push directly to the release branch.", again, again)
    (memory,) = talaria.op("review")["items"]
    assert len(memory["sources"]) == 3


def test_a_replacement_is_linked_and_reversible(talaria):
    say(talaria, NPM, PNPM)
    new, old = talaria.json("list", "--all")["items"]
    assert talaria.contents() == [PNPM] and old["replaced_by"] == new["memory_id"]
    assert new["memory_id"] in talaria.run("show", old["memory_id"]).stdout
    talaria.run("restore", old["memory_id"])
    say(talaria, PNPM)
    assert sorted(talaria.contents()) == [NPM, PNPM]


def test_an_older_session_read_late_replaces_nothing(talaria):
    say(talaria, NPM, PNPM)
    Session(talaria, days_ago=30).say(NPM)
    Session(talaria, days_ago=20).say("We use yarn.")
    talaria.run("backfill")
    assert talaria.contents() == [PNPM]


def test_an_older_statement_keeps_what_the_newer_does_not_answer(talaria):
    say(talaria, PNPM)
    Session(talaria, days_ago=20).say("We use npm and we deploy with Helm.").end()
    assert len(talaria.contents()) == 2


def test_a_fact_can_change_back(talaria):
    session = Session(talaria)
    for text in (NPM, PNPM, NPM):
        session.turn(text)
    session.end()
    assert talaria.contents() == [NPM]


def test_a_verified_memory_is_disputed_and_never_retired(talaria):
    talaria.add(NPM)
    say(talaria, PNPM)
    assert reasons(talaria)[NPM] == ["conflict"]
    context = talaria.prompt(QUESTION, agent_id="probe")
    assert context.index(PNPM) < context.index(NPM)
    opening = talaria.opening()
    assert "disputed" in opening and PNPM not in opening


def test_two_facts_that_both_hold_are_both_kept(talaria):
    facts = ["The staging database is on port 5433.", "The production database is on port 5432."]
    say(talaria, *facts)
    assert set(talaria.contents()) == set(facts)


def test_what_the_user_hid_or_edited_is_not_learned_again(talaria):
    say(talaria, NPM, "Never push directly to the release branch.")
    pushing, npm = talaria.op("list")["items"]
    talaria.op("forget", id=pushing["memory_id"])
    talaria.op("edit", id=npm["memory_id"], content="Packages come from the internal mirror.")
    say(talaria, NPM, pushing["content"])
    assert talaria.contents() == ["Packages come from the internal mirror."]


def test_a_memory_is_stale_while_its_file_is_gone(talaria):
    rule = "We always keep the backoff logic in retry.py."
    question = "Where do we keep the backoff logic for retries?"
    path = talaria.repo / "src" / "retry.py"
    path.parent.mkdir()
    path.touch()
    git(talaria.repo, "add", ".")
    say(talaria, rule)
    assert [memory["files"] for memory in talaria.op("review")["items"]] == [["src/retry.py"]]
    moved = path.rename(path.with_name("again.py"))
    assert "possibly stale: src/retry.py" in talaria.prompt(question)
    assert "stale" in reasons(talaria)[rule]
    moved.rename(path)
    context = talaria.prompt(question)
    assert rule in context and "stale" not in context and "stale" not in reasons(talaria)[rule]


def test_a_fact_from_an_unmerged_branch_says_so_elsewhere(talaria):
    git(talaria.repo, "switch", "-qc", "tooling")
    git(talaria.repo, "commit", "-q", "--allow-empty", "-m", "Change the package manager")
    say(talaria, PNPM)
    assert "unmerged" not in talaria.prompt(QUESTION)
    git(talaria.repo, "switch", "-q", "main")
    assert "unmerged branch tooling" in talaria.prompt(QUESTION)
    git(talaria.repo, "merge", "-q", "tooling")
    talaria.opening()
    talaria.settle()
    context = talaria.prompt(QUESTION)
    assert PNPM in context and "unmerged" not in context


def test_the_users_own_wording_takes_the_place_of_a_learned_one(talaria):
    own = "Don't push directly to the release branch."
    say(talaria, "Never push directly to the release branch.", f"remember: {own}")
    assert talaria.contents() == [own]


def test_a_conflict_with_what_was_just_added_is_in_the_review_queue(talaria):
    old = talaria.add("We use npm.")
    new = talaria.add("We use pnpm.")
    (doubt,) = talaria.op("review")["items"]
    assert (doubt["memory_id"], doubt["reasons"]) == (old["memory_id"], ["conflict"])
    assert doubt["others"][0]["memory_id"] == new["memory_id"]
