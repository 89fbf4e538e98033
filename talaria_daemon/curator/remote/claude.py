"""The back end that runs `claude -p`, with the user's provider and login and nothing else."""

import json
import tempfile
from pathlib import Path

import msgspec

from talaria_daemon.curator.remote import process
from talaria_daemon.curator.remote.exchange import Question, Reply
from talaria_daemon.curator.remote.settings import CuratorSettings

_FLAGS = (
    "--print",
    # No hooks, MCP servers, plugins or CLAUDE.md. `--bare` would rule out a subscription's login.
    "--safe-mode",
    "--strict-mcp-config",
    "--tools=",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--output-format=json",
    # The answer is a tool call. This allows one correction, and bounds what a bad run costs.
    "--max-turns=3",
)
_ENVIRONMENT = {
    # Otherwise `@path` in the text makes it send that file, which nobody has redacted.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


class _Usage(msgspec.Struct, frozen=True):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Result(msgspec.Struct, frozen=True):
    is_error: bool = False
    result: str = ""
    structured_output: object = None
    usage: _Usage = _Usage()


async def ask_claude(settings: CuratorSettings, question: Question) -> Reply:
    env = process.environment(settings, "ANTHROPIC_API_KEY") | _ENVIRONMENT
    argv = [settings.command or "claude", *_FLAGS, f"--system-prompt={question.instructions}"]
    argv += [f"--json-schema={json.dumps(question.schema)}"]
    argv += [f"--model={settings.model}"] if settings.model else []
    with tempfile.TemporaryDirectory(prefix="talaria-curator-") as folder:
        output = await process.run([*argv, *settings.extra_args], question.text, env, Path(folder))
    return _reply(output)


def _reply(output: bytes) -> Reply:
    try:
        # With `verbose` in the user's settings, the result ends a list of every message.
        printed = msgspec.json.decode(output, type=_Result | list[_Result])
        result = printed[-1] if isinstance(printed, list) else printed
    except ValueError, IndexError:
        result = _Result(is_error=True, result=output.decode(errors="replace"))
    tokens = sum(msgspec.structs.astuple(result.usage))
    if result.is_error and not tokens:
        raise process.failure("Claude Code", "claude auth login", result.result)
    return Reply(json.dumps(result.structured_output), tokens)
