"""How the installer finds Python and links the command. The installing itself needs a registry."""

import importlib
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def installer(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return importlib.import_module("install_hooks")


@pytest.fixture
def command(tmp_path):
    path = tmp_path / "Zoé O'Neil" / "talaria"
    path.parent.mkdir()
    path.write_text('#!/bin/sh\nprintf "%s|%s" "$TALARIA_HOME" "$1"\n')
    path.chmod(0o755)
    return path


def test_the_command_keeps_to_the_home_that_it_was_installed_in(installer, command, tmp_path):
    installer.put_on_path(command)
    installer.put_on_path(installer.tied_to(command.parent, command))

    def run(**env):
        return subprocess.check_output([tmp_path / ".local/bin/talaria", "a b"], env=env).decode()

    assert run() == f"{command.parent}|a b"
    assert run(TALARIA_HOME="/other") == "/other|a b"


def test_another_python_finds_the_right_one_or_says_how_to_get_it(installer, command, monkeypatch):
    environment = importlib.import_module("environment")
    monkeypatch.setattr(environment, "PYTHON", "3.99")
    monkeypatch.setenv("PATH", str(command.parent))
    with pytest.raises(SystemExit, match=r"uv python install 3\.99"):
        environment.interpreter()
    right = command.rename(command.with_name("python3.99"))
    assert environment.interpreter() == str(right)


def test_a_dead_link_is_replaced_and_another_program_is_not(installer, command, tmp_path):
    link = tmp_path / ".local/bin/talaria"
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "deleted")
    installer.put_on_path(command)
    assert link.resolve() == command
    assert "left alone" in installer.put_on_path(tmp_path / "another")
    assert link.resolve() == command
