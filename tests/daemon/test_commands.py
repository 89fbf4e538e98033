"""The commands that manage memories, run as processes."""

import json
import secrets

import pytest

AGENT = {"CLAUDECODE": "1"}


def test_a_memorys_whole_life(talaria):
    first = talaria.json(
        "add", "Use port 8080.", "--title", "Port", "--tag", "net", "--kind", "procedure"
    )
    id = first["memory_id"][:6]
    assert (first["trust"], first["tags"], first["kind"]) == ("verified", ["net"], "procedure")
    second = talaria.json("edit", id, "Use port 9090.")
    assert (
        second["memory_id"] == first["memory_id"] and second["revision_id"] != first["revision_id"]
    )
    talaria.run("edit", id, "Lost update.", "--revision", first["revision_id"], code=3)
    talaria.run("confirm", id, "--revision", first["revision_id"], code=3)
    assert [r["content"] for r in talaria.json("explain", id)["revisions"]] == [
        "Use port 8080.",
        "Use port 9090.",
    ]
    assert talaria.json("pin", id)["pinned"] and not talaria.json("unpin", id)["pinned"]
    assert "purge" in talaria.run("forget", id).stdout
    assert talaria.json("list")["items"] == talaria.json("search", "port")["items"] == []
    assert talaria.json("list", "--all")["items"][0]["lifecycle"] == "forgotten"
    talaria.run("restore", id)
    assert "Use port 9090." in talaria.run("search", "port").stdout
    assert len(talaria.json("purge", id, "--yes")["receipts"]) == 2
    talaria.run("show", id, code=7)


def test_the_editor_is_used_when_no_text_is_given(talaria):
    id = talaria.add("Use port 8080.")["memory_id"]
    assert (
        talaria.json("edit", id, env={"EDITOR": "perl -pi -e s/8080/9090/"})["content"]
        == "Use port 9090."
    )


def test_adding_the_same_words_twice_keeps_one_memory(talaria):
    talaria.add("Use tabs.")
    assert talaria.add("Use tabs.", pinned=True)["pinned"]
    assert talaria.contents() == ["Use tabs."]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["add", "  "], 2),
        (["add", "x" * 8193], 2),
        (["add", "x", "--title", "t" * 257], 2),
        (["add", "caf\udce9"], 2),
        (["add", "<private>all of it</private>"], 2),
        (["add", "The admin password is Xk29!fpQ7z"], 5),
        (["purge", "0123456789abcdef", "--yes"], 7),
        (["purge", "", "--yes"], 7),
        (["purge", "--workspace"], 2),
        (["import", "missing.jsonl"], 7),
        (["receipts", "show", "ffffffffffff"], 7),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(talaria, arguments, code):
    talaria.add("Use tabs.")
    done = talaria.run(*arguments, code=code)
    assert done.stderr.startswith("talaria: ") and "Xk29" not in done.stderr
    assert talaria.contents(hidden=True) == ["Use tabs."]


def test_a_false_alarm_can_be_let_through_for_that_value_alone(talaria):
    value, other = (f"Xk2{secrets.token_hex(6)}!" for _ in range(2))
    id = talaria.json("add", f"The demo password is {value}", "--not-secret", value)["memory_id"]
    talaria.run("edit", id, "--title", "Demo")
    talaria.run("edit", id, f"The demo password is {other}", code=5)


def test_an_agent_writes_generated_and_cannot_vouch_or_erase(talaria):
    mine = talaria.add("Use tabs.")["memory_id"]
    theirs = talaria.json("add", "The linter is ruff.", env=AGENT)
    assert theirs["trust"] == "generated"
    talaria.run("confirm", theirs["memory_id"], env=AGENT, code=4)
    for arguments in (
        ["pin", mine],
        ["forget", mine],
        ["purge", mine, "--yes"],
        ["add", "x", "--pin"],
        ["token", "show"],
    ):
        talaria.run(*arguments, env=AGENT, code=4)
    talaria.run("pin", theirs["memory_id"], code=3)

    proposal = talaria.json("edit", mine, "Use spaces.", env=AGENT)
    assert talaria.op("show", id=mine)["content"] == "Use tabs."
    assert talaria.json("confirm", proposal["memory_id"])["memory_id"] == mine
    assert sorted(talaria.contents()) == ["The linter is ruff.", "Use spaces."]


def test_escape_sequences_do_not_reach_the_terminal(talaria):
    id = talaria.add("red \x1b[31m \x9b \u202e end", title="\x1b]0;t\x07")["memory_id"]
    for arguments in (["list"], ["show", id], ["explain", id], ["show", id, "--json"]):
        assert not set("\x1b\x9b\x07\u202e") & set(talaria.run(*arguments).stdout)


def test_other_scripts_survive_an_ascii_locale(talaria):
    ascii_only = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    talaria.run("add", "部署 🚀", env=ascii_only)
    assert "部署 🚀" in talaria.run("list", env=ascii_only).stdout


def test_import_is_all_or_nothing_repeatable_and_round_trips(talaria, tmp_path):
    rows = [
        {"content": "One.", "tags": ["a"]},
        {"content": "二\nlines", "title": "Two", "kind": "failure"},
    ]
    good = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    (path := tmp_path / "in.jsonl").write_text(good + '\n{"content": "the password is Xk29!fpQ7z"}')
    assert "line 4" in talaria.run("import", path, code=5).stderr
    path.write_text(good)
    assert talaria.json("import", path, "--dry-run")["imported"] == 2
    assert talaria.contents() == []
    assert [talaria.json("import", path)["imported"] for _ in range(2)] == [2, 0]
    assert len(talaria.json("review")["items"]) == 2
    talaria.run("import", path, "--verified")
    assert [m["trust"] for m in talaria.op("list")["items"]] == ["verified"] * 2

    for name in ("out.jsonl", "out.md"):
        talaria.run("export", "--output", tmp_path / name)
        talaria.run("import", tmp_path / name, cwd=(other := talaria.new_repo()))
        assert talaria.run("export", cwd=other).stdout == talaria.run("export").stdout


def test_the_shell_can_complete_commands(talaria, tmp_path):
    assert "talaria" in talaria.run("completion", "bash").stdout
    answer = tmp_path / "completions"
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": "talaria wo", "COMP_POINT": "10"}
    talaria.run(env=asking | {"_ARGCOMPLETE_STDOUT_FILENAME": str(answer)})
    assert answer.read_text().strip() == "workspace"


def test_the_demo_ends_with_a_verified_receipt_and_leaves_this_home_alone(install):
    talaria = install()
    output = talaria.run("demo").stdout
    assert 'trust="unconfirmed"' in output and "receipt is verified" in output
    assert not talaria.home.data.exists()


def test_slips_of_a_newcomer(talaria):
    assert talaria.json("add", "Lint", "with", "ruff.")["content"] == "Lint with ruff."
    assert "Did you mean `review`?" in talaria.run("reveiw", code=2).stderr
    assert "talaria receipts --help" in talaria.run("receipts", "zzz", code=2).stderr
    assert "Send one a prompt" in talaria.run("why", cwd=talaria.new_repo(), code=7).stderr
