"""Sealing and erasure as a user meets them."""

import json
import shutil
import subprocess
import sys

from tests.support.examiner import Examiner

FACT = "The quokkafarm cluster is drained before upgrades."


def test_nothing_that_the_user_wrote_is_readable_in_any_file(talaria):
    repo = talaria.new_repo("wombatproject")
    talaria.add(FACT, title="numbattitle", tags=["dingotag"], cwd=repo)
    talaria.prompt("echidnaprompt: we always use pnpm. The password is Bilby9!secretXq", cwd=repo)
    talaria.settle()
    for word in (
        "quokkafarm",
        "numbattitle",
        "dingotag",
        "echidnaprompt",
        "Bilby9",
        "wombatproject",
    ):
        assert talaria.files_holding(word) == []


def test_an_older_copy_of_the_data_does_not_give_it_back(install, tmp_path):
    talaria = install().set_up()
    talaria.prompt(f"remember: {FACT}")
    talaria.add("Invoices are numbered per country.")
    talaria.settle()
    id = talaria.op("search", query="quokkafarm")["items"][0]["memory_id"]
    talaria.stop()
    copy = shutil.copytree(talaria.home.data, tmp_path / "copy")
    assert Examiner(talaria.home.state, copy).find(FACT)

    (receipt,) = talaria.json("purge", id, "--yes")["receipts"]
    key = talaria.run("receipts", "key").stdout.strip()
    assert not Examiner(talaria.home.state, copy).find(FACT)
    talaria.stop()
    shutil.rmtree(talaria.home.data)
    shutil.copytree(copy, talaria.home.data)
    assert "quokkafarm" not in talaria.opening()
    assert talaria.contents(hidden=True) == ["Invoices are numbered per country."]
    assert talaria.json("receipts", "list")["receipts"] == [receipt]

    (path := tmp_path / "receipt.json").write_text(json.dumps(receipt))
    verifier = [sys.executable, "-m", "shomei_memory_verify", path, "--pin", key, "--render"]
    statement = subprocess.run(verifier, capture_output=True, text=True, check=True).stdout
    assert "was cryptographically erased" in statement and "?" not in statement
    talaria.stop()
    talaria.run("receipts", "verify", path)
    talaria.run("receipts", "verify", path, "--pin", "ab" * 32, code=4)
    assert talaria.pid is None


def test_purging_a_workspace_leaves_the_others(talaria):
    other = talaria.new_repo()
    for repo in (talaria.repo, other):
        talaria.add(FACT, cwd=repo)
    receipts = talaria.json("purge", "--workspace", "--yes")["receipts"]
    assert receipts[-1]["body"]["erased_count"] == 1
    assert (talaria.contents(hidden=True), talaria.contents(cwd=other)) == ([], [FACT])
    assert (
        "erased"
        in talaria.run("receipts", "show", receipts[0]["receipt_hash"][7:19]).stdout.lower()
    )
    talaria.add(FACT)
    assert talaria.contents() == [FACT]


def test_reset_erases_everything_and_leaves_a_working_home(install):
    talaria = install().set_up()
    talaria.run("add", "--global", FACT)
    assert FACT in talaria.opening(cwd=talaria.new_repo())
    closure = talaria.run("reset", "--yes", "--json").stdout
    talaria.run("receipts", "verify", "-", stdin=closure)
    assert not Examiner(talaria.home.state).find(FACT)
    talaria.add("A fresh start.")
    talaria.restart()
    assert talaria.contents(hidden=True) == ["A fresh start."]
