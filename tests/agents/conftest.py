import pytest


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """The same folders as those of a `Sandbox` in `tmp_path`."""
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    for variable, name in (("CODEX_HOME", ".codex"), ("CLAUDE_CONFIG_DIR", ".claude")):
        (home / name).mkdir(parents=True)
        monkeypatch.setenv(variable, str(home / name))
    return home
