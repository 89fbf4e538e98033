import json

FOREIGN = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_setting_up_twice_and_removing_leaves_all_as_it_was(install):
    talaria = install()
    codex, claude = talaria.user_home / ".codex", talaria.user_home / ".claude"
    codex.mkdir(), claude.mkdir()
    (codex / "hooks.json").write_text(json.dumps(FOREIGN, indent=4))
    (codex / "config.toml").write_text('# mine\nmodel = "x"\n')
    (dotfile := talaria.user_home / "dotfile.json").write_text("\ufeff" + json.dumps(FOREIGN))
    dotfile.chmod(0o640)
    (claude / "settings.json").symlink_to(dotfile)
    before = snapshot(talaria.user_home)

    assert "talaria_hook.py" in talaria.run("setup", "--dry-run").stdout
    assert "--yes" in talaria.run("setup", code=2).stderr
    assert snapshot(talaria.user_home) == before and talaria.pid is None
    assert "approve" in talaria.run("setup", "--yes").stdout
    assert "trusted_hash" not in (codex / "config.toml").read_text()
    assert "not approved" in talaria.run("doctor", code=6).stdout

    installed = snapshot(talaria.set_up("--trust-hooks").user_home)
    assert snapshot(talaria.set_up().user_home) == installed
    assert talaria.run("doctor").stdout.count("not yet seen to fire") == 2
    talaria.hook("SessionStart", agent="claude")
    talaria.settle()
    assert "Claude Code: hooks installed, last seen" in talaria.run("doctor").stdout

    talaria.run("setup", "--remove", "--yes")
    assert snapshot(talaria.user_home) == before and talaria.pid is None
    assert (claude / "settings.json").is_symlink() and dotfile.stat().st_mode & 0o777 == 0o640


def test_one_invalid_file_stops_every_edit(install):
    talaria = install()
    (talaria.user_home / ".claude").mkdir()
    (talaria.user_home / ".claude" / "settings.json").write_text('{"hooks": ')
    before = snapshot(talaria.user_home)
    done = talaria.run("setup", "--agent", "codex", "--agent", "claude", "--yes", code=2)
    assert "settings.json" in done.stderr and snapshot(talaria.user_home) == before


def test_status_and_doctor_do_not_start_the_daemon(install):
    talaria = install()
    assert talaria.json("status")["ready"] is False
    talaria.run("doctor", code=6)
    assert talaria.pid is None


def test_the_usual_folders_work_without_talaria_home(install):
    talaria = install()
    del talaria.env["TALARIA_HOME"]
    talaria.set_up().run("add", "Releases are cut on Thursdays.")
    try:
        talaria.run("daemon", "stop")
        talaria.hook("SessionStart")
        assert "Thursdays" in talaria.run("list").stdout and "Thursdays" in talaria.opening()
    finally:
        talaria.run("daemon", "stop")
    assert not talaria.home.data.exists()
