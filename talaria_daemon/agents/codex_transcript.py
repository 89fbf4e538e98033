"""Read the lines of a Codex transcript, in paginated or legacy history mode."""

import re
import shlex
from datetime import datetime
from typing import NamedTuple

import msgspec

from talaria_daemon.agents.events import SessionInfo
from talaria_daemon.agents.transcript import Parser, put_bounded
from talaria_daemon.agents.typed import typed_text

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
# Both are looked for above "Output:" only, since a command can print anything.
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_SCRIPT_COMMAND = re.compile(r"""\bcmd["']?\s{0,8}:\s{0,8}("(?:[^"\\]|\\.)*+")""")
_NULL = msgspec.Raw(b"null")


class _Part(msgspec.Struct, frozen=True):
    text: str = ""


class _Item(msgspec.Struct, frozen=True):
    type: str = ""
    id: str = ""
    content: tuple[_Part, ...] = ()
    command: str | tuple[str, ...] = ""
    status: str | None = None
    exit_code: int | None = None
    aggregated_output: msgspec.Raw = _NULL


class _Git(msgspec.Struct, frozen=True):
    branch: str | None = None


class _Payload(msgspec.Struct, frozen=True):
    """The fields that we read, of all kinds of line."""

    type: str = ""
    id: str | None = None
    cwd: str | None = None
    git: _Git | None = None
    source: str | dict[str, object] | None = None
    thread_source: str | None = None
    item: _Item = _Item()
    message: str = ""
    name: str | None = None
    call_id: str = ""
    arguments: str = ""
    input: str = ""
    output: msgspec.Raw = _NULL


class _Line(msgspec.Struct, frozen=True):
    type: str
    payload: _Payload
    timestamp: datetime | None = None


class _Arguments(msgspec.Struct, frozen=True):
    cmd: str = ""
    command: str | tuple[str, ...] = ""
    session_id: int | None = None


class _Status(msgspec.Struct, frozen=True):
    exit_code: int | None = None


class _JsonResult(_Status, frozen=True):
    output: str = ""
    metadata: _Status | None = None


class _Call(NamedTuple):
    id: str
    command: str
    # The call's line and, once it is running in the background, the line that says so.
    offsets: tuple[int, ...]
    in_script: bool = False


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_arguments = msgspec.json.Decoder(_Arguments).decode
_decode_output = msgspec.json.Decoder(str | tuple[_Part, ...] | None).decode
_decode_json_result = msgspec.json.Decoder(_JsonResult).decode


class CodexParser(Parser):
    def __init__(self, session: SessionInfo, now: float) -> None:
        super().__init__(session, now)
        self._header_offset: int | None = None
        self._by_person = True
        self._calls: dict[str, _Call] = {}
        self._running: dict[str, _Call] = {}
        # A command can be recorded both as an item and as a call's output, in either order.
        self._finished: dict[str, None] = {}

    def feed(self, line: bytes, offset: int) -> None:
        if not self._by_person:
            return
        row = _decode_line(line)
        payload = row.payload
        self.set_time(row.timestamp)
        if row.type == "event_msg":
            self._event(payload)
        elif row.type == "response_item":
            # Its messages are never read: the user role there also carries AGENTS.md and more.
            if payload.type in ("function_call", "custom_tool_call"):
                self._call(payload, offset)
            elif call := self._calls.pop(payload.call_id, None):
                self._output(call, payload.output, offset)
        elif row.type == "turn_context":
            if payload.cwd and payload.cwd != self.session.cwd:
                self.session = SessionInfo(self.session.id, payload.cwd, None)
        elif row.type == "session_meta" and self._header_offset is None:
            self._header(payload, offset)

    def waiting(self) -> list[int]:
        calls = [*self._calls.values(), *self._running.values()]
        header = [] if self._header_offset is None else [self._header_offset]
        return header + [offset for call in calls for offset in call.offsets]

    def _header(self, header: _Payload, offset: int) -> None:
        self._header_offset = offset
        # A person's client is a plain name, or {"custom": name}; other objects are Codex's own.
        internal = isinstance(header.source, dict) and "custom" not in header.source
        self._by_person = not internal and header.thread_source in (None, "user")
        branch = header.git.branch if header.git else None
        self.session = SessionInfo(header.id or self.session.id, header.cwd or "", branch)

    def _event(self, payload: _Payload) -> None:
        item = payload.item
        if payload.type == "user_message":
            self.add_message(typed_text(payload.message))
        elif payload.type == "agent_message":
            self.add_reply(payload.message)
        elif payload.type != "item_completed":
            return
        elif item.type == "UserMessage":
            self.add_message(typed_text(_text(item.content)))
        elif item.type == "AgentMessage":
            self.add_reply(_text(item.content))
        elif item.type == "CommandExecution":
            # With items to go by, what a script prints would only repeat them.
            self._calls = {key: call for key, call in self._calls.items() if not call.in_script}
            exit_code = None if item.status == "declined" else item.exit_code
            output = _text(_decode_output(item.aggregated_output)) if exit_code else ""
            self._finish(_Call(item.id, _command_line(item.command), ()), exit_code, output)

    def _call(self, payload: _Payload, offset: int) -> None:
        call = None
        if payload.name in _SHELL_TOOLS:
            given = _decode_arguments(payload.arguments)
            call = _Call(payload.call_id, given.cmd or _command_line(given.command), (offset,))
        elif payload.name == "write_stdin":
            process = str(_decode_arguments(payload.arguments).session_id)
            if started := self._running.get(process):
                call = started._replace(offsets=(*started.offsets, offset))
        elif payload.name == "exec":
            # A session recorded in legacy mode, even if migrated since, has only the script and
            # what it printed. One with a single literal command can be matched to an exit code.
            commands = _SCRIPT_COMMAND.findall(payload.input)
            if len(commands) == 1:
                call = _Call(payload.call_id, msgspec.json.decode(commands[0]), (offset,), True)
        if call:
            put_bounded(self._calls, payload.call_id, call)

    def _output(self, call: _Call, raw: msgspec.Raw, offset: int) -> None:
        output = _decode_output(raw)
        text = _text(output[-1:] if isinstance(output, tuple) else output)
        if text.startswith("{"):
            result = _decode_json_result(text)
            self._finish(call, (result.metadata or result).exit_code, result.output)
            return
        status, _, printed = text.partition("Output:\n")
        if exited := _EXITED.search(status):
            self._finish(call, int(exited[1]), printed)
        elif (running := _RUNNING.search(status)) and running[1] not in self._running:
            put_bounded(self._running, running[1], call._replace(offsets=(*call.offsets, offset)))

    def _finish(self, call: _Call, exit_code: int | None, output: str) -> None:
        if call.id and call.id in self._finished:
            return
        put_bounded(self._finished, call.id, None)
        for calls in (self._calls, self._running):
            for key in [key for key, other in calls.items() if other.id == call.id]:
                del calls[key]
        if exit_code is not None:
            self.add_command(call.command, exit_code, output)


def _text(content: str | tuple[_Part, ...] | None) -> str:
    if isinstance(content, tuple):
        return "\n".join([part.text for part in content if part.text])
    return content or ""


def _command_line(command: str | tuple[str, ...]) -> str:
    if isinstance(command, str):
        return command
    if len(command) == 3 and command[0].endswith("sh") and command[1] in ("-lc", "-c"):
        return command[2]
    return shlex.join(command)
