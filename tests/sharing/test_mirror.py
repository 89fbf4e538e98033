"""The mirror, with a real daemon and real git."""

import os
import shutil
import time

import pytest

from shomei_engine.errors import Conflict, Forbidden, Held, InvalidInput
from tests.support.daemon import git

PORT = "The ledger service listens on port 7311."
NEW_PORT = "The ledger service listens on port 9400."
THEIRS = "---\nid: 0badc0de-1111\ntitle: Seeds\nkind: procedure\n---\n\nRun make seed first.\n"


def enable(talaria, **options):
    talaria.op("mirror-enable", **options)
    return options.get("cwd", talaria.repo) / ".talaria/memories"


def mirrored(talaria, content=PORT, **row):
    id = talaria.add(content, **row)["memory_id"]
    (file,) = enable(talaria).iterdir()
    return id, file


def change(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def waiting(talaria, **options):
    talaria.settle()
    return talaria.op("review", **options)["items"]


def texts(talaria, folder):
    talaria.settle()
    return sorted(file.read_text().rpartition("---\n")[2].strip() for file in folder.iterdir())


def commit(repo):
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Change")


def test_the_commands_write_only_this_workspaces_verified_active_memories(talaria):
    talaria.add(PORT, pinned=True)
    talaria.op("forget", id=talaria.add("Hidden away.")["memory_id"])
    talaria.op("add", actor="agent", row={"content": "An agent's guess."})
    talaria.op("import", rows=[{"content": "Imported words."}])
    talaria.add("Another project's.", cwd=talaria.new_repo())
    assert "plaintext" in talaria.run("mirror", "enable", "docs/memory").stdout
    folder = talaria.repo / "docs/memory"
    assert texts(talaria, folder) == [PORT]
    assert "pinned" not in next(folder.iterdir()).read_text()
    assert talaria.json("mirror", "status")["mirrored"] == 1
    assert not talaria.files_holding("docs/memory")
    talaria.run("mirror", "disable")
    talaria.add("Added while it is off.")
    assert texts(talaria, folder) == [PORT]
    talaria.run("mirror", "sync", code=7)


def test_a_file_follows_its_memory(talaria):
    id, file = mirrored(talaria)
    for verb, arguments, expected in (
        ("edit", {"content": NEW_PORT}, [NEW_PORT]),
        ("forget", {}, []),
        ("restore", {}, [NEW_PORT]),
        ("restrict", {}, []),
        ("lift", {}, [NEW_PORT]),
    ):
        talaria.op(verb, id=id, **arguments)
        assert texts(talaria, file.parent) == expected, verb
    assert not waiting(talaria)


def test_an_edit_is_noticed_unasked_and_is_one_proposal(talaria):
    id, file = mirrored(talaria)
    change(file, "7311", "94")
    deadline = time.monotonic() + 60
    while not talaria.op("review")["items"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    for old, new in (("94.", "9400."), ("9400.", "9401."), ("9401.", "9400.")):
        change(file, old, new)
        (proposal,) = waiting(talaria)
    assert (proposal["content"], proposal["reasons"]) == (NEW_PORT, ["proposal", "unverified"])
    assert "7311" in talaria.opening()
    edited = file.read_bytes()
    assert talaria.op("confirm", id=proposal["memory_id"])["memory_id"] == id
    assert not waiting(talaria) and talaria.contents() == [NEW_PORT]
    assert file.read_bytes() == edited


def test_an_unconfirmed_edit_is_neither_overwritten_nor_proposed_again(talaria):
    id, file = mirrored(talaria)
    change(file, "7311", "9400")
    talaria.op("forget", id=waiting(talaria)[0]["memory_id"])
    talaria.op("edit", id=id, content="The ledger service has no port.")
    (problem,) = talaria.op("mirror-sync")["problems"]
    assert file.name in problem and not waiting(talaria)
    talaria.op("forget", id=id)
    assert texts(talaria, file.parent) == [NEW_PORT]


def test_what_an_editor_adds_is_no_edit_and_is_kept(talaria):
    id, file = mirrored(talaria)
    change(file, "kind:", "# Ask before changing.\nowners:\n  - platform\nkind:")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
    file = file.rename(file.with_name("ports.md"))
    assert not waiting(talaria)
    talaria.op("edit", id=id, content=NEW_PORT)
    assert texts(talaria, file.parent) == [NEW_PORT]
    assert b"# Ask before changing. \r\nowners: \r\n  - platform \r\n" in file.read_bytes()


def test_additions_wait_for_review_once_each(talaria):
    _, file = mirrored(talaria)
    folder = file.parent
    (folder / "seeds.md").write_text(THEIRS)
    (folder / "same.md").write_text(f"---\nid: other\n---\n{PORT}")
    (folder / "copy.md").write_text(file.read_text().replace(PORT, "Begun from a copy."))
    (folder / "README.md").write_text("About this folder.")
    (folder / "ops").mkdir()
    (folder / "ops/byhand.md").write_text("# Deploys\n\nNever on a Friday.\n")
    assert [item["reasons"] for item in waiting(talaria)] == [["unverified"]] * 3
    (folder / "ops/byhand.md").rename(folder / "deploys.md")
    change(folder / "seeds.md", "first", "twice")
    assert sorted(item["content"] for item in waiting(talaria)) == [
        "Begun from a copy.",
        "Never on a Friday.",
        "Run make seed twice.",
    ]
    before = {path: path.read_bytes() for path in folder.rglob("*.md")}
    for item in waiting(talaria):
        talaria.op("confirm", id=item["memory_id"])
    assert not waiting(talaria)
    assert before == {path: path.read_bytes() for path in folder.rglob("*.md")}


def test_bad_files_are_named_and_the_rest_are_read(talaria):
    folder, value = enable(talaria), "q8Zr4xLm2Vt9Kp"
    (folder / "secret.md").write_text(f"Log in with DB_PASSWORD={value}")
    (folder / "conflict.md").write_text("<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    (folder / "empty.md").touch()
    (folder / "long.md").write_text("word " * 2000)
    (folder / "seeds.md").write_text(THEIRS)
    os.mkfifo(folder / "pipe.md")
    problems = talaria.op("mirror-status")["problems"]
    assert sorted(p.partition(".")[0] for p in problems) == ["conflict", "empty", "long", "secret"]
    assert value not in str(problems)
    assert talaria.contents() == ["Run make seed first."]


def test_a_deleted_file_keeps_its_memory_and_comes_back_on_request(talaria):
    _, file = mirrored(talaria)
    shutil.rmtree(talaria.repo / ".talaria")
    assert talaria.op("mirror-status")["missing"] == 1 and talaria.contents() == [PORT]
    talaria.op("mirror-sync")
    assert file.exists()


def test_switching_branches_leaves_the_tree_clean(talaria):
    repo = talaria.repo
    id, _ = mirrored(talaria)
    commit(repo)
    talaria.op("edit", id=id, content=NEW_PORT)
    talaria.settle()
    commit(repo)
    for revision in ("main~2", "main~1", "main"):
        git(repo, "checkout", "-q", revision)
        assert not waiting(talaria) and not git(repo, "status", "--porcelain")


def test_two_people_converge_through_git(talaria):
    mine, theirs = talaria.repo, talaria.root / "projects" / f"{talaria.repo.name}-clone"
    id, file = mirrored(talaria, kind="standing_instruction")
    commit(mine)
    git(mine, "clone", "-q", mine, theirs)
    talaria.op("bind", cwd=theirs)
    enable(talaria, cwd=theirs)
    (arrived,) = waiting(talaria, cwd=theirs)
    talaria.op("confirm", cwd=theirs, id=arrived["memory_id"])
    assert not waiting(talaria, cwd=theirs) and not git(theirs, "status", "--porcelain")
    talaria.op("edit", cwd=theirs, id=arrived["memory_id"], content=NEW_PORT)
    talaria.settle()
    commit(theirs)
    git(mine, "pull", "-q", theirs, "main")
    assert talaria.op("confirm", id=waiting(talaria)[0]["memory_id"])["memory_id"] == id
    assert texts(talaria, file.parent) == [NEW_PORT] and not git(mine, "status", "--porcelain")


@pytest.mark.parametrize("whole_workspace", [False, True])
def test_a_purge_removes_the_files_and_git_cannot_bring_them_back(talaria, whole_workspace):
    _, file = mirrored(talaria)
    (file.parent / "seeds.md").write_text(THEIRS)
    (file.parent / "byhand.md").write_text("Never on a Friday.")
    talaria.settle()
    commit(talaria.repo)
    change(file, PORT, f"<<<<<<< ours\n{PORT}\n=======\n{NEW_PORT}\n>>>>>>> theirs")
    if whole_workspace:
        assert "Git history" in talaria.run("purge", "--workspace", "--yes").stdout
    for item in talaria.op("list")["items"]:
        assert "Removed 1 file" in talaria.op("purge", id=item["memory_id"])["notes"][0]
    assert not list(file.parent.iterdir())
    git(talaria.repo, "checkout", "--", ".")
    assert texts(talaria, file.parent) == [] and talaria.contents(hidden=True) == []
    (file.parent / "seeds.md").write_text(THEIRS.replace("first", "last"))
    assert "purged" in talaria.op("mirror-status")["problems"][0]
    assert talaria.contents(hidden=True) == []


def test_purging_a_proposal_puts_the_verified_text_back(talaria):
    _, file = mirrored(talaria)
    change(file, "7311", "9400")
    talaria.op("purge", id=waiting(talaria)[0]["memory_id"])
    assert texts(talaria, file.parent) == [PORT]


def test_a_purge_reaches_a_disabled_mirror(talaria):
    id, file = mirrored(talaria)
    talaria.op("mirror-disable")
    talaria.op("purge", id=id)
    assert not file.exists()


def test_nothing_is_read_while_paused(talaria):
    folder = enable(talaria)
    talaria.op("pause")
    (folder / "seeds.md").write_text(THEIRS)
    assert not waiting(talaria)
    talaria.op("resume")
    assert len(waiting(talaria)) == 1


def test_links_are_not_followed(talaria, tmp_path):
    id, file = mirrored(talaria)
    (outside := tmp_path / "outside.md").write_text("Not a memory.")
    file.unlink()
    file.symlink_to(outside)
    talaria.op("edit", id=id, tags=["ports"])
    assert talaria.op("mirror-sync")["problems"] and file.is_symlink()
    shutil.rmtree(file.parent)
    file.parent.symlink_to(tmp_path)
    assert "symbolic link" in talaria.op("mirror-sync")["problems"][0]
    with pytest.raises(InvalidInput, match="link out"):
        enable(talaria)
    assert list(tmp_path.iterdir()) == [outside] and outside.read_text() == "Not a memory."
    assert talaria.contents() == [PORT]


def test_unsuitable_folders_and_agents_are_refused(talaria):
    (talaria.repo / "docs").mkdir()
    (talaria.repo / "docs/guide.md").write_text("A guide.")
    for folder in (".", "..", ".git/memory", "docs", "docs/guide.md", str(talaria.home.data)):
        with pytest.raises(InvalidInput):
            enable(talaria, folder=folder)
    with pytest.raises(Conflict):
        enable(talaria, folder=str(enable(talaria, cwd=talaria.new_repo())))
    with pytest.raises(Forbidden):
        enable(talaria, actor="agent")
    assert not talaria.op("mirror-status")["enabled"]


def test_the_mirror_moves_with_its_checkout(talaria):
    mirrored(talaria)
    old, talaria.repo = talaria.repo, talaria.repo.rename(f"{talaria.repo}-moved")
    talaria.add("Written after the move.")
    assert len(texts(talaria, talaria.repo / ".talaria/memories")) == 2 and not old.exists()


def test_downtime_a_crash_the_shomei_api_and_reset(install):
    talaria = install(SHOMEI_API_KEYS="k3y-for-the-mirror-test:local").start()
    id, file = mirrored(talaria)
    folder, key = file.parent, {"Authorization": "Bearer k3y-for-the-mirror-test"}
    doomed = talaria.add("Erased through the API.")["revision_id"].replace("-", "")
    talaria.settle()
    (other,) = set(folder.iterdir()) - {file}
    left_by_a_crash = other.read_bytes()
    assert talaria.http("DELETE", f"/v1/memories/lm_{doomed}", headers=key)[0] == 200
    assert not other.exists()

    talaria.stop()
    other.write_bytes(left_by_a_crash)
    (folder / ".talaria-draft").write_bytes(left_by_a_crash)
    change(file, "7311", "9400")
    talaria.start()
    assert texts(talaria, folder) == [NEW_PORT]
    assert [item["content"] for item in waiting(talaria)] == [NEW_PORT]

    talaria.op("hold", id=id)
    with pytest.raises(Held):
        talaria.op("reset")
    assert file.exists()
    talaria.op("release", id=id)
    assert "Removed 1 file" in talaria.run("reset", "--yes").stdout
    assert not list(folder.iterdir()) and not talaria.op("mirror-status")["enabled"]
