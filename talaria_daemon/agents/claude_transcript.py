"""Read the lines of a Claude Code transcript."""

import re
from datetime import datetime
from typing import NamedTuple

import msgspec

from talaria_daemon.agents.events import Event, SessionInfo
from talaria_daemon.agents.transcript import Parser, put_bounded
from talaria_daemon.agents.typed import typed_text

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
# Anchored, because a file or a command's output can quote the same words.
_REJECTION = re.compile(
    r"(?:The user doesn't want to (?:proceed|take)|Permission for this tool use was denied)"
    r".{0,300}?the user said:",
    re.DOTALL,
)
# What the client adds to a rejection, after the person's words.
_REJECTION_NOTE = "\n\nNote: The user's next message may contain"
_NO_ANSWER = "[No preference]"
_NULL = msgspec.Raw(b"null")


class _Origin(msgspec.Struct, frozen=True):
    kind: str = "human"


class _Block(msgspec.Struct, frozen=True):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: msgspec.Raw = _NULL
    tool_use_id: str = ""
    is_error: bool | None = None
    content: msgspec.Raw = _NULL


class _Message(msgspec.Struct, frozen=True):
    content: str | tuple[_Block, ...] = ""
    model: str | None = None


class _Attachment(msgspec.Struct, frozen=True, rename="camel"):
    type: str = ""
    prompt: str | tuple[_Block, ...] = ""
    command_mode: str = "prompt"
    is_meta: bool | None = None
    origin: _Origin | None = None


class _Line(msgspec.Struct, frozen=True, rename="camel"):
    type: str
    timestamp: datetime | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    origin: _Origin | None = None
    prompt_source: str | None = None
    message: _Message = _Message()
    tool_use_result: msgspec.Raw = _NULL
    attachment: _Attachment = _Attachment()
    operation: str = ""
    reason: str | None = None
    content: str | tuple[_Block, ...] | None = None


class _ShellInput(msgspec.Struct, frozen=True):
    command: str = ""
    run_in_background: bool | None = None


class _ShellResult(msgspec.Struct, frozen=True, rename="camel"):
    background_task_id: str | None = None
    interrupted: bool = False


class _Annotation(msgspec.Struct, frozen=True):
    notes: str = ""
    unanswered: str | None = None


class _Answers(msgspec.Struct, frozen=True):
    answers: dict[str, str] = {}
    annotations: dict[str, _Annotation] = {}
    response: str = ""


class _Call(NamedTuple):
    offset: int
    # None for a question to the person.
    command: str | None


class _Queued(NamedTuple):
    offset: int
    at: float
    text: str


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_content = msgspec.json.Decoder(str | tuple[_Block, ...] | None).decode
_decode_shell_input = msgspec.json.Decoder(_ShellInput).decode
_decode_shell_result = msgspec.json.Decoder(_ShellResult | str | None).decode
_decode_answers = msgspec.json.Decoder(_Answers).decode


class ClaudeParser(Parser):
    def __init__(self, session: SessionInfo, now: float) -> None:
        super().__init__(session, now)
        self._calls: dict[str, _Call] = {}
        # Messages typed while the agent was busy, oldest first, by their offset.
        self._queue: dict[str, _Queued] = {}
        # Those that were reported from the queue, and so must not be from a later line.
        self._reported: dict[str, _Queued] = {}

    def feed(self, line: bytes, offset: int) -> None:
        row = _decode_line(line)
        if row.is_sidechain:
            return
        self.set_time(row.timestamp)
        if row.cwd:
            branch = row.git_branch if row.git_branch not in ("", "HEAD") else None
            if row.cwd != self.session.cwd or branch != self.session.branch:
                self.session = SessionInfo(self.session.id, row.cwd, branch)
        if row.type == "assistant":
            self._assistant(row.message, offset)
        elif row.type == "user":
            self._user(row)
        elif row.type == "queue-operation":
            self._queue_operation(row, offset)
        elif row.attachment.type == "queued_command":
            sent = row.attachment
            by_person = sent.command_mode == "prompt" and not sent.is_meta and _human(sent.origin)
            self._delivered(_text(sent.prompt), by_person)

    def waiting(self) -> list[int]:
        held = (self._calls, self._queue, self._reported)
        return [entry.offset for entries in held for entry in entries.values()]

    def take(self) -> list[Event]:
        # The session may have been killed with messages still queued. Only the very first
        # prompt can wait, since no line has named the folder yet.
        if self.session.cwd:
            for key in list(self._queue):
                self._report(self._queue.pop(key))
        return super().take()

    def _assistant(self, message: _Message, offset: int) -> None:
        # The client writes its own notices, such as an API error, under this name.
        if message.model == "<synthetic>":
            return
        self.add_reply(_text(message.content))
        for block in _blocks(message.content, "tool_use"):
            if block.name == "Bash":
                given = _decode_shell_input(block.input)
                if not given.run_in_background:
                    put_bounded(self._calls, block.id, _Call(offset, given.command))
            elif block.name == "AskUserQuestion":
                put_bounded(self._calls, block.id, _Call(offset, None))

    def _user(self, row: _Line) -> None:
        results = _blocks(row.message.content, "tool_result")
        for block in results:
            self._tool_result(block, row.tool_use_result)
        if not results:
            by_client = row.is_meta or row.is_compact_summary or row.prompt_source == "system"
            self._delivered(_text(row.message.content), not by_client and _human(row.origin))

    def _tool_result(self, block: _Block, details: msgspec.Raw) -> None:
        call = self._calls.pop(block.tool_use_id, None)
        if block.is_error:
            text = _text(_decode_content(block.content))
            if rejection := _REJECTION.match(text):
                self.add_message(typed_text(text[rejection.end() :].partition(_REJECTION_NOTE)[0]))
            elif call and call.command and (failure := _EXIT_CODE.match(text)):
                self.add_command(call.command, int(failure[1]), text[failure.end() :])
        elif call and call.command is None:
            self._answers(_decode_answers(details))
        elif call and call.command:
            result = _decode_shell_result(details)
            if not (
                isinstance(result, _ShellResult)
                and (result.background_task_id or result.interrupted)
            ):
                self.add_command(call.command, 0, "")

    def _answers(self, result: _Answers) -> None:
        for question, answer in result.answers.items():
            annotation = result.annotations.get(question, _Annotation())
            if answer != _NO_ANSWER and not annotation.unanswered:
                # An answer means little without its question, which was shown like a reply.
                self.add_reply(question)
                self.add_message(typed_text(f"{answer}\n{annotation.notes}"))
        self.add_message(typed_text(result.response))

    def _queue_operation(self, row: _Line, offset: int) -> None:
        text = typed_text(_text(row.content))
        if row.operation == "enqueue":
            self._reported.pop(text, None)
            put_bounded(self._queue, str(offset), _Queued(offset, self.now, text))
        elif row.operation == "popAll":
            # The person took the messages back into the editor.
            self._queue.clear()
        else:
            queued = self._leave_queue(text if row.content else None)
            # A dequeued message gets a user line, and one removed with a reason an attachment.
            # Older clients give no reason, and write nothing more.
            if queued and row.operation == "remove" and not row.reason:
                self._report(queued)

    def _leave_queue(self, text: str | None) -> _Queued | None:
        """Take out the message with this text or, given none, the oldest."""
        for key, queued in self._queue.items():
            if text is None or queued.text == text:
                return self._queue.pop(key)
        return None

    def _report(self, queued: _Queued) -> None:
        if queued.text:
            self.add_message(queued.text, queued.at)
            put_bounded(self._reported, queued.text, queued)

    def _delivered(self, prompt: str, by_person: bool) -> None:
        if text := typed_text(prompt):
            self._leave_queue(text)
            if self._reported.pop(text, None) is None and by_person:
                self.add_message(text)


def _human(origin: _Origin | None) -> bool:
    return origin is None or origin.kind == "human"


def _blocks(content: str | tuple[_Block, ...], kind: str) -> list[_Block]:
    return [] if isinstance(content, str) else [block for block in content if block.type == kind]


def _text(content: str | tuple[_Block, ...] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join([block.text for block in content if block.type == "text"])
