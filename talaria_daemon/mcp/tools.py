"""What an agent can ask for over MCP. Each class is a tool: its description and its arguments.

An agent pays for every word here in every session.
"""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct, json

from talaria_daemon.formats.rows import MAX_CONTENT, OrdinaryKind

# A sentence or two is what a person will read in the review queue.
MAX_REASON = 500

NAME = "talaria"
INSTRUCTIONS = (
    "Talaria is this project's memory across sessions. Relevant notes arrive by themselves in "
    "<talaria-memory>. Use search for an earlier decision, procedure or failure that you were not "
    "given, get for a note offered by id, remember for a lasting fact that the code does not "
    "show, and report for a note that proves wrong."
)

Id = Annotated[str, Meta(description="The memory's id attribute.")]


class Tool(Struct, frozen=True, forbid_unknown_fields=True):
    read_only: ClassVar[bool] = False


class Search(Tool, frozen=True):
    """Search this project's memory for decisions, conventions, procedures and past failures.
    Gives dated notes, best first. Those marked unconfirmed were not checked by the user."""

    read_only = True
    query: Annotated[str, Meta(description="A question or keywords.")]
    limit: Annotated[int, Meta(ge=1, le=20)] = 5


class Get(Tool, frozen=True):
    """Fetch one memory in full, such as one that was offered by title alone."""

    read_only = True
    id: Id


class Remember(Tool, frozen=True):
    """Save one lasting fact for later sessions: a decision and its reason, a procedure that worked,
    or a failure and its cause. Not for task progress, secrets or what the code already shows. It
    stays unconfirmed until the user reviews it."""

    content: Annotated[str, Meta(max_length=MAX_CONTENT, description="Must stand on its own.")]
    kind: OrdinaryKind = "state"
    title: str = ""
    tags: tuple[str, ...] = ()


class Report(Tool, frozen=True):
    """Report a memory as wrong or out of date. It is flagged and queued for the user's review,
    not changed or deleted. To record the right fact, also call remember."""

    id: Id
    reason: Annotated[str, Meta(max_length=MAX_REASON, description="What shows it to be wrong.")]


TOOLS = {tool.__name__.lower(): tool for tool in (Search, Get, Remember, Report)}


def describe_tools() -> list[dict[str, object]]:
    """The tool list, as it goes over the wire."""
    return [_describe(name, tool) for name, tool in TOOLS.items()]


def _describe(name: str, tool: type[Tool]) -> dict[str, object]:
    schema = json.schema(tool)["$defs"][tool.__name__]
    del schema["title"]
    return {
        "name": name,
        "description": " ".join(schema.pop("description").split()),
        "inputSchema": schema,
        # Without these, `codex exec` wants an approval that nobody is there to give.
        "annotations": {
            "readOnlyHint": tool.read_only,
            "destructiveHint": False,
            "idempotentHint": True,
            "openWorldHint": False,
        },
    }
