"""`talaria backup`, through the real command and daemon."""

import os
import pty
import shutil
import subprocess

import pytest

from tests.support.daemon import TALARIA, Installation, git
from tests.support.examiner import Examiner

PASSPHRASE = "pässe phrase 合言葉"
WITH_PASSPHRASE = {"env": {"TALARIA_BACKUP_PASSPHRASE": PASSPHRASE}}
KEPT, PURGED = "Deploys go out on Tuesdays", "The merger with Halcyon closes in March"


@pytest.fixture
def machines(tmp_path):
    made = []

    def make():
        made.append(Installation(tmp_path / f"machine-{len(made)}"))
        git(made[-1].repo, "remote", "add", "origin", "https://example.com/team/shop.git")
        return made[-1]

    yield make
    for machine in made:
        machine.stop()


def test_it_moves_to_a_new_machine_and_never_undoes_a_purge(machines, tmp_path):
    old, new, file = machines().start(), machines(), tmp_path / "talaria.backup"
    old.add(KEPT)
    purged = old.add(PURGED)
    made = old.run("backup", "create", file, **WITH_PASSPHRASE).stdout
    assert "2 memories" in made and "before a purge still holds" in made
    assert file.stat().st_mode & 0o077 == 0

    # The passphrase as an editor on another system would have saved it.
    (tmp_path / "passphrase").write_text(PASSPHRASE + "\r\n", "utf-8-sig")
    restored = new.json("backup", "restore", file, "--passphrase-file", tmp_path / "passphrase")
    assert (restored["brought_back"], sorted(new.contents())) == (2, [KEPT, PURGED])
    assert new.json("search", "when do deploys go out")["items"][0]["content"] == KEPT
    assert new.op("signer-key") == old.op("signer-key")

    before = shutil.copytree(old.home.data, tmp_path / "before")
    old.op("purge", id=purged["memory_id"])
    old.add("Added since")
    said = old.run("backup", "restore", file, stdin=PASSPHRASE + "\n").stdout
    assert "purged them since: 1" in said
    assert sorted(old.contents()) == ["Added since", KEPT]
    examiner = Examiner(old.home.state, before)
    assert examiner.find(KEPT) and not examiner.find(PURGED, PASSPHRASE)


def test_it_rescues_a_store_that_will_not_open(machines, tmp_path):
    machine, file = machines().start(), tmp_path / "talaria.backup"
    machine.add(KEPT)
    machine.run("backup", "create", file, **WITH_PASSPHRASE)
    machine.add("Added since")
    machine.stop()
    shutil.rmtree(machine.home.data)
    assert "restore a backup" in machine.run("list", code=6).stderr
    refusal = machine.run("backup", "restore", file, code=3, **WITH_PASSPHRASE)
    assert "--accept-loss" in refusal.stderr
    machine.run("backup", "restore", file, "--accept-loss", **WITH_PASSPHRASE)
    assert machine.contents() == [KEPT] and machine.op("status")["ready"]


def test_bad_input_is_explained_and_changes_nothing(machines, tmp_path):
    machine, file, cut = machines().start(), tmp_path / "talaria.backup", tmp_path / "cut"
    machine.add(KEPT)
    machine.run("backup", "create", file, "--passphrase-file", "-", stdin=PASSPHRASE)
    cut.write_bytes(file.read_bytes()[:-100])
    for arguments, stdin, code, message in [
        (("create", file), PASSPHRASE, 3, "already exists"),
        (("create", tmp_path / "new"), "", 2, "Give a passphrase"),
        (("create", tmp_path / "new"), "short", 2, "at least 8"),
        (("create", tmp_path / "no" / "folder"), PASSPHRASE, 2, "no folder"),
        (("restore", file), "not the right one", 4, "not the passphrase"),
        (("restore", cut), PASSPHRASE, 2, "cut short"),
        (("restore", machine.home.token), PASSPHRASE, 2, "not a backup"),
        (("restore", tmp_path / "new"), PASSPHRASE, 2, "no file"),
    ]:
        assert message in machine.run("backup", *arguments, stdin=stdin, code=code).stderr
    machine.run("backup", "restore", file, stdin=PASSPHRASE, env={"CLAUDECODE": "1"}, code=4)
    assert machine.contents() == [KEPT]


def test_at_a_terminal_it_asks_twice_and_shows_nothing_typed(machines, tmp_path):
    machine, file = machines().start(), tmp_path / "talaria.backup"
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [TALARIA, "backup", "create", file],
        cwd=machine.repo,
        env=machine.env,
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
    )
    os.close(terminal)
    shown = b""
    for prompt in (b"Passphrase: ", b"Once more: ", b"Backed up"):
        while prompt not in shown:
            shown += os.read(screen, 1024)
        if prompt.endswith(b": "):
            os.write(screen, PASSPHRASE.encode() + b"\n")
    assert process.wait(60) == 0 and PASSPHRASE.encode() not in shown
    os.close(screen)
    machine.run("backup", "restore", file, **WITH_PASSPHRASE)
