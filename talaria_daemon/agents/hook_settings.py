"""Find, add and remove our hooks in the `hooks` object, which has one shape in both agents."""

from collections.abc import Callable
from typing import NamedTuple

from talaria_daemon.agents.json_file import JsonFile

# Seconds. The forwarder gives up sooner by itself. Codex allows SessionEnd no more than 3.
TIMEOUTS = {"SessionStart": 5, "UserPromptSubmit": 5, "Stop": 5, "PreCompact": 5, "SessionEnd": 3}

_FORWARDER = "talaria_hook.py"


class Hook(NamedTuple):
    """One handler, ours or not, and its place in the file."""

    event: str
    group: int
    position: int
    matcher: object
    handler: dict[str, object]

    @property
    def command(self) -> str:
        return str(self.handler.get("command", ""))

    @property
    def ours(self) -> bool:
        return _FORWARDER in self.command

    @property
    def keys(self) -> tuple[str | int, ...]:
        return "hooks", self.event, self.group, "hooks", self.position


def find_hooks(file: JsonFile) -> list[Hook]:
    """Every handler, in the file's order."""
    hooks = []
    for event, groups in file.object_at("hooks").items():
        # Other keys, such as a "$comment", are not ours to judge.
        if event not in TIMEOUTS and not isinstance(groups, list):
            continue
        for group in range(len(file.array_at("hooks", event))):
            matcher = file.object_at("hooks", event, group).get("matcher")
            for position in range(len(file.array_at("hooks", event, group, "hooks"))):
                handler = file.object_at("hooks", event, group, "hooks", position)
                hooks.append(Hook(event, group, position, matcher, handler))
    return hooks


def installed_commands(file: JsonFile) -> dict[str, str]:
    return {hook.event: hook.command for hook in find_hooks(file) if hook.ours}


def add_hooks(file: JsonFile, hook_command: Callable[[str], str]) -> None:
    """Leave exactly one hook of ours for each event. New ones go last, so that no other moves."""
    ours = [hook for hook in find_hooks(file) if hook.ours]
    for event, timeout in TIMEOUTS.items():
        handler = {"type": "command", "command": hook_command(event), "timeout": timeout}
        if existing := next((hook for hook in ours if hook.event == event), None):
            file.set(existing.keys, handler)
            ours.remove(existing)
        else:
            file.set(("hooks", event, len(file.array_at("hooks", event))), {"hooks": [handler]})
    _remove(file, ours)


def remove_hooks(file: JsonFile) -> None:
    _remove(file, [hook for hook in find_hooks(file) if hook.ours])


def _remove(file: JsonFile, hooks: list[Hook]) -> None:
    # Last first, so that the places of the others stay true.
    for hook in reversed(hooks):
        alone = len(file.array_at(*hook.keys[:-1])) == 1
        file.remove(hook.keys[:3] if alone else hook.keys)
