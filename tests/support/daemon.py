"""A Talaria home under a temporary folder, driven as its users drive it."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
import uuid
from functools import cache
from pathlib import Path

from shomei_engine.retrieval.model import fetch_model
from talaria_daemon.client import Client
from talaria_daemon.home import Home

TALARIA = str(Path(sys.executable).with_name("talaria"))
# Compiling the scanner's rules takes seconds, so the homes of one test run share the result.
_SCANNER_CACHE = Path(__file__).parents[2] / ".pytest_cache" / "scanner"


@cache
def model_cache():
    return str(fetch_model().parents[2])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": os.environ["PATH"], "HOME": "/nonexistent", "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", str(folder), *identity, *map(str, arguments)]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def make_repo(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    return folder


class Installation:
    def __init__(self, root, home_name="talaria", **env):
        self.root, self.port = root, free_port()
        self.user_home = root / "user"
        self.user_home.mkdir(parents=True, exist_ok=True)
        self.home = Home.at(root / home_name)
        self.home.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        _SCANNER_CACHE.mkdir(parents=True, exist_ok=True)
        if not (self.home.state / "scanner-cache").exists():
            (self.home.state / "scanner-cache").symlink_to(_SCANNER_CACHE)
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.user_home),
            "CODEX_HOME": str(self.user_home / ".codex"),
            "CLAUDE_CONFIG_DIR": str(self.user_home / ".claude"),
            "TALARIA_HOME": str(self.home.state),
            "TALARIA_PORT": str(self.port),
            "TALARIA_KEY_CUSTODY": "file",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
            "HF_HUB_CACHE": model_cache(),
            "HF_HUB_OFFLINE": "1",
            **env,
        }
        self.repo = self.new_repo()

    def new_repo(self, name=None):
        return make_repo(self.root / "projects" / (name or uuid.uuid4().hex[:8]))

    def run(self, *arguments, cwd=None, env=None, stdin="", code=0):
        """Run the command. `code` is the exit code to insist on, or None for any."""
        done = subprocess.run(
            [TALARIA, *map(str, arguments)],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
        assert code is None or done.returncode == code, (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run("--json", *arguments, **options).stdout)

    def op(self, name, *, cwd=None, actor="user", **arguments):
        """Call an operation of a running daemon, without the cost of a process."""
        request = {"arguments": arguments, "cwd": str(cwd or self.repo), "actor": actor}
        return Client(self.home).post(f"operations/{name}", request)

    def add(self, content, *, cwd=None, **row):
        return self.op("add", cwd=cwd, row={"content": content, **row})

    def contents(self, *, cwd=None, hidden=False):
        return [item["content"] for item in self.op("list", cwd=cwd, hidden=hidden)["items"]]

    def start(self):
        self.run("daemon", "start")
        return self

    def stop(self):
        Client(self.home).stop()

    def restart(self):
        self.stop()
        self.start()

    def set_up(self, *more):
        self.run("setup", "--agent", "codex", "--agent", "claude", "--yes", *more)
        return self

    @property
    def pid(self):
        return Client(self.home).pid()

    def settle(self, seconds=120):
        deadline = time.monotonic() + seconds
        while self.op("status")["pending_jobs"]:
            assert time.monotonic() < deadline, "the queue did not drain"
            time.sleep(0.02)

    def hook_command(self, event, agent="codex"):
        path = {"codex": ".codex/hooks.json", "claude": ".claude/settings.json"}[agent]
        groups = json.loads((self.user_home / path).read_text("utf-8-sig"))["hooks"][event]
        commands = (hook["command"] for group in groups for hook in group["hooks"])
        return next(command for command in commands if "talaria_hook.py" in command)

    def hook(self, event, *, session=None, cwd=None, agent="codex", **fields):
        """Run the installed hook with an empty environment, and give what it printed."""
        payload = {
            "session_id": session or uuid.uuid4().hex,
            "hook_event_name": event,
            "cwd": str(cwd or self.repo),
            "transcript_path": str(self.user_home / "no-such-transcript.jsonl"),
            **fields,
        }
        done = subprocess.run(
            ["/bin/sh", "-c", self.hook_command(event, agent)],
            input=json.dumps(payload).encode(),
            env={},
            capture_output=True,
            timeout=20,
            check=True,
        )
        return json.loads(done.stdout) if done.stdout else {}

    def opening(self, **options):
        return context_of(self.hook("SessionStart", **{"source": "startup", **options}))

    def prompt(self, text, **options):
        return context_of(self.hook("UserPromptSubmit", prompt=text, **options))

    def http(self, method, path, body=None, headers=None, *, port=None):
        """A request to the TCP port, with the control token unless `headers` says otherwise."""
        sent = {"Authorization": f"Bearer {Client(self.home).token()}", **(headers or {})}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", port or self.port, timeout=60)
        try:
            connection.request(method, path, data, {k: v for k, v in sent.items() if v is not None})
            response = connection.getresponse()
            return response.status, json.loads(response.read() or b"null")
        finally:
            connection.close()

    def files_holding(self, text):
        """Every file of ours in which the text can be read."""
        files = (path for path in self.home.state.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]


def context_of(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")
