"""Declares operations. A function's signature is its request schema, so types are stated once."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_type_hints

import msgspec

from shomei_engine.errors import Forbidden, InvalidInput, NotFound
from talaria_daemon.memories.library import NO_SUCH_MEMORY, Library
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.service import Core, Talaria
from talaria_daemon.workspaces.registry import GLOBAL, Place

Reply = dict[str, Any]


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The workspace is named by its id, or else by a folder in it."""

    arguments: dict[str, Any] = {}
    cwd: str | None = None
    workspace_id: str | None = None
    actor: Literal["user", "agent"] = "user"


class Call:
    """Who is asking, and from where."""

    def __init__(self, talaria: Talaria, request: Request) -> None:
        self.talaria, self._request = talaria, request
        self.by_user = request.actor == "user"
        # What their writes are worth, and the least trusted memories that they may see.
        self.trust = Trust.VERIFIED if self.by_user else Trust.GENERATED
        self.sees = Trust.UNVERIFIED if self.by_user else Trust.GENERATED

    @cached_property
    def core(self) -> Core:
        return self.talaria.core

    @property
    def library(self) -> Library:
        return self.core.library

    @cached_property
    def place(self) -> Place | None:
        """None for the global workspace."""
        request, workspaces = self._request, self.core.workspaces
        if request.workspace_id == GLOBAL:
            return None
        if request.workspace_id:
            return workspaces.place_of(workspaces.named(request.workspace_id))
        return workspaces.locate(request.cwd or "")

    @property
    def project(self) -> Place:
        if self.place is None:
            raise InvalidInput("This needs a project's workspace, not the global one.")
        return self.place

    @property
    def workspace_id(self) -> str:
        return self.place.id if self.place else GLOBAL

    def memory(self, id: str, *, to_change: bool = False) -> Memory:
        """An agent reaches only what could be served to it here."""
        memory = self.library.find(id, self.sees)
        if not self.by_user and not (
            memory.active and memory.workspace_id in (self.workspace_id, GLOBAL)
        ):
            raise NotFound(NO_SUCH_MEMORY)
        if to_change and memory.trust > self.trust:
            raise Forbidden("Only the user can change a verified memory. Ask them to.")
        return memory


class Operation(NamedTuple):
    function: Callable[..., Reply]
    arguments: type[msgspec.Struct]
    user_only: bool

    def run(self, talaria: Talaria, request: Request) -> Reply:
        if self.user_only and request.actor != "user":
            raise Forbidden("Only the user can do this, from their own terminal. Ask them to.")
        try:
            arguments = msgspec.convert(request.arguments, self.arguments)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"Bad arguments: {error}.") from None
        return self.function(Call(talaria, request), **msgspec.structs.asdict(arguments))


OPERATIONS: dict[str, Operation] = {}


def operation[F: Callable[..., Reply]](name: str, *, user_only: bool = False) -> Callable[[F], F]:
    """Serve a function as `POST /control/v1/operations/NAME`. Its first parameter is the `Call`."""

    def register(function: F) -> F:
        types = get_type_hints(function, include_extras=True)
        _, *parameters = inspect.signature(function).parameters.values()
        fields: list[Any] = [
            (p.name, types[p.name], *([] if p.default is p.empty else [p.default]))
            for p in parameters
        ]
        arguments = msgspec.defstruct(name, fields, forbid_unknown_fields=True, kw_only=True)
        OPERATIONS[name] = Operation(function, arguments, user_only)
        return function

    return register
