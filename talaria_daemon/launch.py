"""Installs the hook beside the socket, with all that it needs to start a daemon."""

import json
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from shomei_engine.storage.files import private_folder, write_private
from talaria_daemon.home import Home
from talaria_daemon.resources import SHIPPED

# Agents name folders in UTF-8, whatever the locale of the shell that started the daemon.
DAEMON = [sys.executable, "-P", "-X", "utf8", "-m", "talaria_daemon"]

# The daemon answers a session of this name with the same word, and does nothing else.
SELF_CHECK = "talaria-self-check"

_SCRIPTS = ("talaria_hook.py", "talaria_rescue.py")
_LAUNCH = "launch.json"
# They say where things are. None of them is a secret.
_PLACES = (
    "HOME",
    "TALARIA_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
)
_CHOICES = ("TALARIA_PORT", "TALARIA_KEY_CUSTODY", "TALARIA_MODEL_DIR", "PYTHON_KEYRING_BACKEND")
# How `keyring` finds the desktop's. They can change at each login, so a hook's own come first.
_SESSION = ("DBUS_SESSION_BUS_ADDRESS", "XDG_CURRENT_DESKTOP")
# These hold paths, and the daemon does not run in the folder that they may be relative to.
_PATHS = ("TALARIA_HOME", "TALARIA_MODEL_DIR", "SHOMEI_TLS_CERT", "SHOMEI_TLS_KEY")


def daemon_environment(home: Home) -> dict[str, str]:
    """Ours, over what `setup` saw, so that a daemon is the same whoever starts it."""
    saved: dict[str, str] = {}
    session: dict[str, str] = {}
    with suppress(OSError, ValueError):
        launch = json.loads((home.run / _LAUNCH).read_bytes())
        saved, session = launch["env"], launch.get("session", {})
    choices = {name: saved[name] for name in _CHOICES if name in saved}
    paths = {
        n: os.path.abspath(os.path.expanduser(os.environ[n])) for n in _PATHS if os.environ.get(n)
    }
    return session | choices | dict(os.environ) | paths


def hook_command(home: Home, event: str, agent: str) -> str:
    """`|| true`, because Python exits 2 if the script is gone, and that would block a prompt."""
    script = str(home.run / _SCRIPTS[0])
    return shlex.join([sys.executable, "-I", "-S", script, event, agent]) + " || true"


def mcp_command(home: Home) -> list[str]:
    """Codex gives a server next to no environment, so the home is an argument."""
    return [sys.executable, "-P", "-m", "talaria_daemon.cli.main", "mcp", "--home", str(home.state)]


def adopt_home(folder: Path) -> Home:
    """Take on the environment in which this is the home, as the hook does for the daemon.

    `folder` is a `TALARIA_HOME`, or the state folder of a home in the platform's usual places.
    """
    home = Home.at(folder)
    with suppress(OSError, ValueError):
        for name, value in json.loads((home.run / _LAUNCH).read_bytes())["env"].items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
    if Home.find().state.resolve() != home.state.resolve():
        os.environ["TALARIA_HOME"] = str(home.state)
    return Home.find()


def write_default_config(home: Home) -> None:
    if not home.config.exists():
        home.config.parent.mkdir(parents=True, exist_ok=True)
        write_private(home.config, (SHIPPED / "config" / "default.toml").read_bytes())


def install_hook(home: Home) -> None:
    private_folder(home.state)
    private_folder(home.run)
    environment = daemon_environment(home)
    pinned = {name: environment.get(name) for name in (*_PLACES, "PYTHONPATH", "PYTHONHOME")}
    pinned |= {name: environment[name] for name in _CHOICES if name in environment}
    session = {name: environment[name] for name in _SESSION if name in environment}
    launch = {"argv": DAEMON, "env": pinned, "session": session}
    write_private(home.run / _LAUNCH, json.dumps(launch).encode())
    refresh_hook(home)


def hook_is_installed(home: Home) -> bool:
    return all((home.run / name).exists() for name in (_LAUNCH, *_SCRIPTS))


def refresh_hook(home: Home) -> None:
    """An upgrade changes the scripts, and never the command that the agents approved."""
    for name in _SCRIPTS if (home.run / _LAUNCH).exists() else ():
        script, installed = (SHIPPED / "hooks" / name).read_bytes(), home.run / name
        if not installed.exists() or installed.read_bytes() != script:
            write_private(installed, script)


def remove_hook(home: Home) -> None:
    for name in (_LAUNCH, *_SCRIPTS):
        (home.run / name).unlink(missing_ok=True)
