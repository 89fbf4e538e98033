"""The back end that runs `codex exec`, with the user's provider and login and nothing else."""

import json
import tempfile
import tomllib
from pathlib import Path

import msgspec

from shomei_engine.errors import Unavailable
from talaria_daemon.curator.remote import process
from talaria_daemon.curator.remote.exchange import Question, Reply
from talaria_daemon.curator.remote.settings import CuratorSettings

_FEATURES_OFF = (
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
)
_OVERRIDES = (
    # Not `--disable`, which fails on a feature that this version of Codex does not have.
    *(f"features.{feature}=false" for feature in _FEATURES_OFF),
    "agents.enabled=false",
    'approval_policy="never"',
    'developer_instructions=""',
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",  # That program would be handed the text as an argument.
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    'web_search="disabled"',
)


class _Item(msgspec.Struct, frozen=True):
    type: str = ""
    text: str = ""


class _Usage(msgspec.Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class _Event(msgspec.Struct, frozen=True):
    type: str
    message: str = ""
    item: _Item = _Item()
    usage: _Usage = _Usage()


class _Config(msgspec.Struct, frozen=True):
    mcp_servers: dict[str, object] = {}


async def ask_codex(settings: CuratorSettings, question: Question) -> Reply:
    env = process.environment(settings, "CODEX_API_KEY")
    with tempfile.TemporaryDirectory(prefix="talaria-curator-") as name:
        folder = Path(name)
        schema, instructions, empty = folder / "schema", folder / "instructions", folder / "empty"
        schema.write_text(json.dumps(question.schema), encoding="utf-8")
        instructions.write_text(question.instructions, encoding="utf-8")
        empty.mkdir()
        overrides = (
            *_OVERRIDES,
            f"model_instructions_file={_toml_string(str(instructions))}",
            _mcp_servers_off(Path(env.get("CODEX_HOME") or Path.home() / ".codex")),
        )
        argv = [settings.command or "codex", "exec", "--json", "--ephemeral"]
        argv += ["--skip-git-repo-check", "--sandbox=read-only", f"--output-schema={schema}"]
        argv += [f"--config={override}" for override in overrides]
        argv += [f"--model={settings.model}"] if settings.model else []
        output = await process.run([*argv, *settings.extra_args, "-"], question.text, env, empty)
    return _reply(output)


def _mcp_servers_off(home: Path) -> str:
    """`--ignore-user-config` would drop the provider too, so each server is switched off."""
    names: set[str] = set()
    for path in (Path("/etc/codex/config.toml"), home / "config.toml"):
        try:
            config = tomllib.loads(path.read_text(encoding="utf-8"))
            names.update(msgspec.convert(config, _Config).mcp_servers)
        except FileNotFoundError:
            continue
        except OSError, ValueError:
            raise Unavailable(f"The curator cannot read Codex's settings. Fix {path}.") from None
    # One inline table, because a dotted path cannot spell a name that holds a dot.
    servers = ",".join(f"{_toml_string(name)}={{enabled=false}}" for name in sorted(names))
    return f"mcp_servers={{{servers}}}"


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _reply(output: bytes) -> Reply:
    try:
        events = msgspec.json.Decoder(_Event).decode_lines(output)
    except ValueError:
        raise process.failure("Codex", "codex login", output.decode(errors="replace")) from None
    answers = [event.item.text for event in events if event.item.type == "agent_message"]
    if not events or events[-1].type != "turn.completed":
        errors = [event.message for event in events if event.type == "error"]
        raise process.failure("Codex", "codex login", errors[-1] if errors else "")
    usage = events[-1].usage
    return Reply(answers[-1] if answers else "", usage.input_tokens + usage.output_tokens)
