"""A route, declared once. Its handler's types give both its validation and its OpenAPI entry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_type_hints

from talaria_daemon.http.shomei.wire import BODY_CAP


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    access: Literal["public", "data", "admin"]
    # Takes a `Call` and, if the route has any input, a Struct named `body` or `query`.
    handler: Callable[..., object]
    # Statuses besides those that every route of its access can give.
    errors: tuple[int, ...] = ()
    shows_content: bool = False
    # The setting that must be on for the route to exist.
    switch: str | None = None
    body_cap: int = BODY_CAP
    idempotent: bool = False

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    @cached_property
    def _parts(self) -> list[str]:
        return self.path.split("/")

    def match(self, parts: list[str]) -> str | None:
        """The path's one variable part, or "" if it has none. None if it is another path."""
        if len(parts) != len(self._parts):
            return None
        variable = ""
        for ours, theirs in zip(self._parts, parts, strict=True):
            if ours.startswith("{") and theirs:
                variable = theirs
            elif ours != theirs:
                return None
        return variable
