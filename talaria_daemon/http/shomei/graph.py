"""Answers from the temporal graph of a tenant's claims."""

import time
from typing import Literal, TypedDict, cast

from msgspec.structs import asdict

from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Request
from talaria_daemon.http.shomei.wire import Json


class GraphRequest(Request, frozen=True):
    subject: str | None = None
    predicate: str | None = None
    user_id: str | None = None
    as_of: float | None = None
    include_history: bool = False
    limit: int = 50
    cursor: str | None = None


class Answers(TypedDict):
    schema: Literal["shomei.graph_answers_response.v1"]
    as_of: float
    groups: list[Json]
    next_cursor: str | None
    function_versions: Json
    engine_flags: dict[str, bool]


def graph_answers(call: Call, body: GraphRequest) -> Answers:
    """Say what was true of a subject, when, and on whose words. Calls no model."""
    with call.vault.graph.use() as graph:
        return cast(Answers, graph.answers(now=time.time(), **asdict(body)))
