"""Runs an agent's command once, with its input on a pipe and no key that the user did not name."""

import asyncio
import contextlib
import os
import re
import signal
from pathlib import Path

from shomei_engine.errors import Unavailable
from talaria_daemon.curator.remote.exchange import read_reply
from talaria_daemon.curator.remote.settings import CuratorSettings

# Either agent prefers a key in its environment to the user's subscription, and that is billed.
_KEY = re.compile(r"API_?KEY|BEARER_TOKEN|_KEYS?$|_TOKEN$|_SECRET$", re.IGNORECASE)
_SUBSCRIPTION_LOGIN = "CLAUDE_CODE_OAUTH_TOKEN"
# A daemon that a hook started inherits these, and the run would pass for part of that session.
_PARENT_SESSION = re.compile(
    r"CLAUDECODE|CLAUDE_(CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT)|ENV_FILE|PROJECT_DIR)"
    r"|CODEX_(THREAD_ID|SANDBOX.*)"
)


def environment(settings: CuratorSettings, key_variable: str) -> dict[str, str]:
    """Ours, less keys. The named key goes in its own variable, or else in `key_variable`."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == _SUBSCRIPTION_LOGIN or not (_KEY.search(name) or _PARENT_SESSION.fullmatch(name))
    }
    if key := settings.key():
        kept[settings.api_key_env or key_variable] = key
    # An administrator's hooks run whatever we ask for. This tells Talaria's own to do nothing.
    return kept | {"TALARIA_CURATOR": "1"}


async def run(argv: list[str], text: str, env: dict[str, str], folder: Path) -> bytes:
    """The command's output. Nothing that it started outlives this call."""
    try:
        child = await asyncio.create_subprocess_exec(
            os.path.expanduser(argv[0]),
            *argv[1:],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,  # It can quote the text.
            env=env | {"PWD": str(folder)},
            cwd=folder,
            start_new_session=True,
        )
    except OSError as error:
        raise Unavailable(
            f"Could not start the curator ({error.strerror}). Set curator.command to the full "
            "path of the agent's program."
        ) from None
    assert child.stdin and child.stdout
    try:
        child.stdin.write(text.encode(errors="replace"))
        child.stdin.close()
        output = await read_reply(child.stdout)
        await child.wait()
        return output
    finally:
        # macOS refuses to signal a group in which only zombies are left.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        await child.stdout.read()  # `wait` returns only once the pipe is drained.
        await child.wait()


def failure(agent: str, login: str, notice: str) -> Unavailable:
    """Explain a failed run in our words: the agent's notice may quote the text or a key."""
    if re.search(r"log ?in|logged|sign in|authenticat|unauthori|api.key|\b40[13]\b", notice, re.I):
        cause = f"is not logged in. Run `{login}`, or name its key in curator.api_key_env"
    elif "environment variable" in notice:
        cause = "needs its provider's key. Name that variable in curator.api_key_env"
    elif re.search(r"limit|quota|credit|\b429\b", notice, re.I):
        cause = "has reached a usage limit. Wait, or choose another curator.backend"
    else:
        cause = "failed. Check that it is current and works, and curator.model and extra_args"
    return Unavailable(f"The curator, {agent}, {cause}.")
