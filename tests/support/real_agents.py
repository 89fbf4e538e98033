"""Run the real Codex and Claude Code against the mock model, cut off from everything else.

    box = Sandbox(tmp_path)  # skips the test if the agents or network namespaces are missing
    run = box.run("codex", "Run the tests.", [Shell("make test"), Say("They pass.")])
    assert "make test" in run.sent

Every run has an empty environment apart from `box.env`, a scratch home, and a network namespace
of its own that holds only loopback and the mock. Unix sockets outside it can still be reached.
"""

import fcntl
import functools
import json
import os
import pickle
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.mock_model import CODE_MODE_MODEL, MockModel

REPO = Path(__file__).resolve().parents[2]
BINARIES = Path(os.environ.get("TALARIA_TEST_AGENTS", REPO / ".agents")) / "node_modules" / ".bin"

# Any port will do, since each run has a namespace to itself.
MOCK_PORT = 8900
MOCK_URL = f"http://127.0.0.1:{MOCK_PORT}"

_UNSHARE = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
_CODEX_CONFIG = f"""\
model = "{CODE_MODE_MODEL}"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.apps = false
features.remote_plugin = false

[model_providers.mock]
name = "mock"
base_url = "{MOCK_URL}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


@dataclass(frozen=True)
class Run:
    returncode: int
    stdout: str
    stderr: str
    requests: list[dict]

    @property
    def sent(self):
        """All that reached the model, as JSON text to search in."""
        return json.dumps(self.requests, ensure_ascii=False)


class Sandbox:
    """A scratch home and project folder under `root`, with both agents pointed at the mock."""

    def __init__(self, root, home_name="home"):
        if reason := _missing():
            pytest.skip(reason)
        self.home, self.project, temporary = root / home_name, root / "project", root / "tmp"
        self.codex_home, self.claude_home = self.home / ".codex", self.home / ".claude"
        for folder in (self.codex_home, self.claude_home, self.project, temporary):
            folder.mkdir(parents=True, exist_ok=True)
        (self.codex_home / "config.toml").write_text(_CODEX_CONFIG)
        self.env = {
            "HOME": str(self.home),
            "CODEX_HOME": str(self.codex_home),
            "CLAUDE_CONFIG_DIR": str(self.claude_home),
            "TMPDIR": str(temporary),
            "PATH": f"{BINARIES}:{Path(shutil.which('node')).parent}:/usr/bin:/bin",
            "MOCK_API_KEY": "unused",
            "ANTHROPIC_API_KEY": "unused",
            "ANTHROPIC_BASE_URL": MOCK_URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def run(self, agent, prompt, steps=(), *, args=(), resume=False, cwd=None):
        """One turn of "codex" or "claude", which must succeed. Codex's hook trust applies."""
        if agent == "codex":
            argv = ["codex", "exec", "--skip-git-repo-check", *args]
            argv += ["resume", "--last", "-"] if resume else ["-"]
        else:
            argv = ["claude", "-p", "--allowedTools=Bash,mcp__talaria", *args]
            argv += ["--continue"] if resume else []
        run = self.run_command(argv, steps, stdin=prompt, cwd=cwd)
        assert run.returncode == 0, run.stdout + run.stderr
        return run

    def run_command(self, argv, steps=(), *, stdin="", env=None, cwd=None, timeout=120):
        """Run any command beside the mock at `MOCK_URL`. `env` adds to `self.env`."""
        job = (argv, list(steps), stdin, self.env | (env or {}), cwd or self.project, timeout)
        runner = subprocess.run(
            [*_UNSHARE, sys.executable, "-c", f"import {__name__} as m; m._run_job()"],
            input=pickle.dumps(job),
            capture_output=True,
            cwd=REPO,
            env={"PATH": self.env["PATH"], "HOME": str(self.home)},
            check=False,
        )
        assert runner.returncode == 0, runner.stderr.decode()
        return pickle.loads(runner.stdout)


@functools.cache
def _missing():
    for name in ("codex", "claude"):
        if not (BINARIES / name).exists():
            return f"{name} is not installed in {BINARIES}"
    for name in ("node", "unshare"):
        if not shutil.which(name):
            return f"{name} is not on PATH"
    if subprocess.run([*_UNSHARE, "true"], capture_output=True, check=False).returncode:
        return "this system does not allow a network namespace"
    return None


def _run_job():
    """The part that runs inside the namespace."""
    argv, steps, stdin, env, cwd, timeout = pickle.load(sys.stdin.buffer)
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sh22x", b"lo", up))
    # Files rather than pipes: a daemon that the command leaves behind may keep them open.
    with (
        MockModel(steps, MOCK_PORT) as model,
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        child = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=out, stderr=err, env=env, cwd=cwd, process_group=0
        )
        try:
            child.communicate(stdin.encode(), timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            err.write(f"\nKilled after {timeout} s.")
        out.seek(0)
        err.seek(0)
        run = Run(child.returncode, out.read(), err.read(), model.requests)
    pickle.dump(run, sys.stdout.buffer)
