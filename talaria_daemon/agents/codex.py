"""Codex: where its hooks, MCP servers and transcripts are, and how it records approval."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from talaria_daemon.agents.agent import (
    MCP_NAME,
    Agent,
    Installation,
    check_name_is_free,
    is_our_server,
)
from talaria_daemon.agents.codex_transcript import CodexParser
from talaria_daemon.agents.edit import Edit
from talaria_daemon.agents.hook_settings import (
    Hook,
    add_hooks,
    find_hooks,
    installed_commands,
    remove_hooks,
)
from talaria_daemon.agents.json_file import JsonFile
from talaria_daemon.agents.toml_file import TomlFile

_SERVER = ("mcp_servers", MCP_NAME)
# Codex ignores a matcher on these events, and leaves it out of the hash.
_UNMATCHED_EVENTS = ("UserPromptSubmit", "Stop")


class Codex(Agent):
    name = "codex"
    label = "Codex"
    folder_variable = "CODEX_HOME"
    transcript_folders = ("sessions", "archived_sessions")
    parser = CodexParser

    def plan_install(
        self, hook_command: Callable[[str], str], mcp_argv: list[str], *, trust: bool
    ) -> list[Edit]:
        hooks, config = self._files()
        check_name_is_free(config.table_at(*_SERVER), config.path)
        config.update(_SERVER, {"command": mcp_argv[0], "args": mcp_argv[1:]})
        before = find_hooks(hooks)
        add_hooks(hooks, hook_command)
        after = find_hooks(hooks)
        self._move_approvals(config, before, after)
        for hook in after:
            if trust and hook.ours:
                config.update(self._approval(hook), {"trusted_hash": _hash(hook)})
        return hooks.edits() + config.edits()

    def plan_remove(self) -> list[Edit]:
        hooks, config = self._files()
        before = find_hooks(hooks)
        remove_hooks(hooks)
        self._move_approvals(config, before, find_hooks(hooks))
        if is_our_server(config.table_at(*_SERVER)):
            config.remove(_SERVER)
        return hooks.edits() + config.edits()

    def inspect(self) -> Installation:
        hooks, config = self._files()
        states = [(h, config.table_at(*self._approval(h))) for h in find_hooks(hooks) if h.ours]
        approved = all(state.get("trusted_hash") == _hash(hook) for hook, state in states)
        disabled = _why_no_hook_runs(hooks, config)
        if off := [hook.event for hook, state in states if state.get("enabled") is False]:
            disabled = disabled or f"{', '.join(off)} switched off in Codex; see /hooks there"
        mcp = is_our_server(config.table_at(*_SERVER))
        return Installation(installed_commands(hooks), bool(states) and approved, mcp, disabled)

    def _is_session(self, relative: Path) -> bool:
        # A subagent's file looks like any other from outside, so the parser leaves it out.
        return relative.suffix == ".jsonl"

    def _files(self) -> tuple[JsonFile, TomlFile]:
        return JsonFile(self.folder() / "hooks.json"), TomlFile(self.folder() / "config.toml")

    def _approval(self, hook: Hook) -> tuple[str, ...]:
        """The table in config.toml that holds the approval of the hook in this place."""
        # Codex follows links in CODEX_HOME, but not in its default folder.
        folder = self.folder().resolve() if self._chosen_folder() else self.folder()
        place = f"{_snake_case(hook.event)}:{hook.group}:{hook.position}"
        return "hooks", "state", f"{folder / 'hooks.json'}:{place}"

    def _move_approvals(self, config: TomlFile, before: list[Hook], after: list[Hook]) -> None:
        """Approval goes by place: drop that of our removed hooks, and let the rest follow."""
        moved = []
        left = list(after)
        for hook in before:
            old = self._approval(hook)
            # Hooks keep their order, so the first one left of the same kind is the same hook.
            now = next((h for h in left if (h.event, h.ours) == (hook.event, hook.ours)), None)
            if now:
                left.remove(now)
            if now is None or now.keys != hook.keys:
                if now:
                    moved.append((self._approval(now), config.table_at(*old)))
                config.remove(old)
        for table, values in moved:
            config.update(table, values)


def _hash(hook: Hook) -> str:
    handler = {"async": False} | {
        key: value
        for key, value in hook.handler.items()
        if key in ("type", "command", "timeout", "async", "statusMessage")
    }
    definition: dict[str, object] = {"event_name": _snake_case(hook.event), "hooks": [handler]}
    if hook.matcher is not None and hook.event not in _UNMATCHED_EVENTS:
        definition["matcher"] = hook.matcher
    text = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _snake_case(event: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()


def _why_no_hook_runs(hooks: JsonFile, config: TomlFile) -> str | None:
    features = config.table_at("features")
    for name in ("hooks", "codex_hooks"):
        if features.get(name) is False:
            return f"features.{name} is false in {config.path}; remove it"
    ignored = f"Codex ignores all of {hooks.path}, because it"
    if hooks.bom:
        return f"{ignored} starts with a byte order mark; save it as plain UTF-8"
    if hooks.object_at().keys() - {"hooks", "description"}:
        return f'{ignored} has a top-level key other than "hooks" and "description"; remove that'
    if any(hook.handler.get("type") == "http" for hook in find_hooks(hooks)):
        return f'{ignored} has a hook of type "http"; remove that'
    return None
