"""Claude Code: where its hooks, MCP servers and transcripts are."""

from collections.abc import Callable
from pathlib import Path

from talaria_daemon.agents.agent import (
    MCP_NAME,
    Agent,
    Installation,
    check_name_is_free,
    is_our_server,
)
from talaria_daemon.agents.claude_transcript import ClaudeParser
from talaria_daemon.agents.edit import Edit
from talaria_daemon.agents.hook_settings import add_hooks, installed_commands, remove_hooks
from talaria_daemon.agents.json_file import JsonFile

_SERVER = ("mcpServers", MCP_NAME)


class Claude(Agent):
    name = "claude"
    label = "Claude Code"
    folder_variable = "CLAUDE_CONFIG_DIR"
    transcript_folders = ("projects",)
    parser = ClaudeParser

    def plan_install(
        self, hook_command: Callable[[str], str], mcp_argv: list[str], *, trust: bool
    ) -> list[Edit]:
        settings, state = self._files()
        add_hooks(settings, hook_command)
        server = _server(state)
        check_name_is_free(server, state.path)
        state.set(_SERVER, server | {"type": "stdio", "command": mcp_argv[0], "args": mcp_argv[1:]})
        return settings.edits() + state.edits()

    def plan_remove(self) -> list[Edit]:
        settings, state = self._files()
        remove_hooks(settings)
        if is_our_server(_server(state)):
            state.remove(_SERVER)
        return settings.edits() + state.edits()

    def inspect(self) -> Installation:
        settings, state = self._files()
        commands = installed_commands(settings)
        disabled = None
        if settings.object_at().get("disableAllHooks") is True:
            disabled = f'"disableAllHooks" is true in {settings.path}; remove it'
        return Installation(commands, bool(commands), is_our_server(_server(state)), disabled)

    def _is_session(self, relative: Path) -> bool:
        # Subagents are in deeper folders or, for older clients, beside the sessions.
        is_subagent = len(relative.parts) > 2 or relative.name.startswith("agent-")
        return relative.suffix == ".jsonl" and not is_subagent

    def _files(self) -> tuple[JsonFile, JsonFile]:
        # By default this one is beside the folder, not in it.
        state = (self._chosen_folder() or Path.home()) / ".claude.json"
        return JsonFile(self.folder() / "settings.json"), JsonFile(state)


def _server(state: JsonFile) -> dict[str, object]:
    return state.object_at(*_SERVER) if state.object_at("mcpServers") else {}
