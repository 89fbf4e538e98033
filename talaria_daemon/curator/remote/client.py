"""Asks the configured model one question, and checks its answer against a type."""

import asyncio
import threading
from typing import Any

import msgspec

from shomei_engine.errors import Unavailable
from talaria_daemon.curator.remote.claude import ask_claude
from talaria_daemon.curator.remote.codex import ask_codex
from talaria_daemon.curator.remote.exchange import Question, Reply
from talaria_daemon.curator.remote.openai import ask_server
from talaria_daemon.curator.remote.settings import CuratorSettings

_BACKENDS = {"claude": ask_claude, "codex": ask_codex, "openai": ask_server}
# For a server that reports no usage. On the low side, so that the budget errs towards stopping.
_CHARS_PER_TOKEN = 3
_STOP_POLL_SECONDS = 0.05


class Answer[T](msgspec.Struct, frozen=True):
    value: T
    tokens: int


class WastedCall(Unavailable):
    """The model may have worked, to no use. `tokens` still counts against the budget."""

    def __init__(self, message: str, tokens: int) -> None:
        super().__init__(message)
        self.tokens = tokens


def ask[T](
    settings: CuratorSettings,
    instructions: str,
    text: str,
    schema: type[T],
    *,
    stop: threading.Event | None = None,
) -> Answer[T]:
    """Blocks, so call it off the event loop. Setting `stop` abandons the call.

    `instructions` are ours, and may pass through a file or an argument. `text` is the user's,
    already redacted, and does not. `schema` is a Struct that does not contain itself. Every
    failure is `Unavailable`, with none of the text or the reply in its message.
    """
    if settings.backend == "none":
        raise Unavailable("No model curator is set. Choose a curator.backend in config.toml.")
    question = Question(instructions, text, _strict_schema(schema))
    tokens = (len(instructions) + len(text)) // _CHARS_PER_TOKEN
    try:
        reply = asyncio.run(_call(settings, question, stop or threading.Event()))
        tokens = reply.tokens if reply.tokens > 0 else tokens + len(reply.json) // _CHARS_PER_TOKEN
        return Answer(msgspec.json.decode(reply.json, type=schema), tokens)
    except TimeoutError:
        raise WastedCall(
            f"The curator gave no answer in {settings.timeout_seconds:g} s. Check its connection, "
            "raise curator.timeout_seconds, or choose a faster curator.model.",
            tokens,
        ) from None
    except ValueError, RecursionError:
        raise WastedCall(
            "The curator did not answer in the JSON that was asked for. Check that it is logged "
            "in, and that curator.model supports structured output.",
            tokens,
        ) from None
    except OSError as error:
        raise Unavailable(
            f"The curator could not use the temporary folder ({error.strerror}). Check TMPDIR."
        ) from None


async def _call(settings: CuratorSettings, question: Question, stop: threading.Event) -> Reply:
    # `asyncio.run` cancels the task if it is left unfinished, which ends a program that it ran.
    task = asyncio.create_task(_BACKENDS[settings.backend](settings, question))
    async with asyncio.timeout(settings.timeout_seconds):
        while not task.done():
            if stop.is_set():
                raise Unavailable("The curator was stopped before it answered.")
            await asyncio.wait([task], timeout=_STOP_POLL_SECONDS)
    return task.result()


def _strict_schema(schema: type) -> dict[str, Any]:
    """The form that strict output demands: an object at the top, closed, every field required."""
    (root,), definitions = msgspec.json.schema_components([schema], ref_template="{name}")

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = definitions[node["$ref"]] if "$ref" in node else node
        node = {key: node[key] for key in node if key not in ("title", "description", "default")}
        if "properties" in node:
            fields = {name: strict(field) for name, field in node["properties"].items()}
            node |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in node:
            node["items"] = strict(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [strict(choice) for choice in node["anyOf"]]
        if "enum" in node and all(isinstance(choice, str) for choice in node["enum"]):
            node["type"] = "string"
        return node

    return strict(root)
