"""The contract's three routes that read memories. They give verified ones alone."""

import re
import uuid
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.record import Flag, Purpose
from talaria_daemon.http.guard import validated
from talaria_daemon.http.hooks import Id
from talaria_daemon.memories.memory import Memory, Trust, as_hex, as_uuid
from talaria_daemon.operations.views import explanation, timestamp
from talaria_daemon.recall.search import search_memories
from talaria_daemon.service import Core
from talaria_daemon.workspaces.registry import GLOBAL

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_MISSING = "There is no such memory in that workspace."


class _Search(msgspec.Struct, forbid_unknown_fields=True):
    query: Annotated[str, Meta(min_length=1, max_length=1024)]
    workspace_id: Id
    session_id: Id
    limit: Annotated[int, Meta(ge=1, le=20)] = 10


def search(core: Core, body: dict[str, Any]) -> dict[str, Any]:
    request = validated(body, _Search)
    workspace = core.workspaces.get(request.workspace_id)
    found: list[tuple[Memory, float]] = []
    omitted = 0
    if workspace or request.workspace_id == GLOBAL:
        place = core.workspaces.place_of(workspace) if workspace else None
        found, omitted = search_memories(
            core.library, request.workspace_id, place, request.query, request.limit, Trust.VERIFIED
        )
    return {
        "version": "talaria.memory-search.v1",
        "items": [memory.item() | {"score": score} for memory, score in found],
        "included": len(found),
        "omitted": omitted,
        "receipt_id": str(uuid.uuid4()),
    }


def get(core: Core, memory_id: str, workspace_id: str) -> dict[str, Any]:
    if not 1 <= len(workspace_id) <= 256:
        raise InvalidInput("The query needs a `workspace_id` of 1 to 256 characters.")
    memory = core.library.get(_family(memory_id), Purpose.RECALL)
    if not (memory and memory.verified and memory.workspace_id in (workspace_id, GLOBAL)):
        raise NotFound(_MISSING)
    return memory.item()


def explain(core: Core, memory_id: str) -> dict[str, Any]:
    family = _family(memory_id)
    if memory := core.library.get(family):
        return explanation(memory)
    stubs = core.vault.records.stubs_of_families([family], Purpose.AUDIT)
    if not stubs or not stubs[-1].has(Flag.ERASED):
        raise NotFound(_MISSING)
    return {
        "memory_id": as_uuid(family),
        "revision_id": as_uuid(stubs[-1].id),
        "trust": "verified" if stubs[-1].tier == Trust.VERIFIED else "unverified",
        "lifecycle": "purged",
        "pinned": False,
        "created_at": timestamp(stubs[0].created_at),
        "updated_at": timestamp(stubs[-1].erased_at or 0.0),
    }


def _family(memory_id: str) -> str:
    if not _UUID.fullmatch(memory_id):
        raise NotFound(_MISSING)
    return as_hex(memory_id)
