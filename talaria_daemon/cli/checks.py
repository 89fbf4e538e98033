"""Runs an installed hook command as an agent would, to see that it reaches the daemon."""

import json
import subprocess
from typing import Any

from shomei_engine.errors import Unavailable
from talaria_daemon.launch import SELF_CHECK

_SECONDS = 10


def run_hook(command: str, event: dict[str, Any]) -> dict[str, Any]:
    """With an empty environment, since an agent may give it no more."""
    done = subprocess.run(
        ["/bin/sh", "-c", command],
        input=json.dumps(event).encode(),
        capture_output=True,
        env={},
        timeout=_SECONDS,
        check=False,
    )
    output: dict[str, Any] = json.loads(done.stdout or b"{}")
    return output


def check_hook(command: str) -> None:
    output = run_hook(
        command, {"session_id": SELF_CHECK, "hook_event_name": "SessionStart", "cwd": "/"}
    )
    if output.get("systemMessage") != SELF_CHECK:
        advice = output.get("systemMessage") or "Run `talaria setup` again."
        raise Unavailable(f"The installed hook does not reach the daemon. {advice}")
