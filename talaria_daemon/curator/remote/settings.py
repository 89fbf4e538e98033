"""The `[curator]` table of `config.toml`."""

import os
from typing import Annotated, Literal

import msgspec

from shomei_engine.errors import Unavailable


class CuratorSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Which model to ask. No API key is used unless `api_key` or `api_key_env` gives it."""

    backend: Literal["none", "codex", "claude", "openai"] = "none"
    model: str = ""
    base_url: Annotated[str, msgspec.Meta(pattern=r"^$|^https?://[^\s/@]+(/\S*)?$")] = ""
    api_key_env: Annotated[str, msgspec.Meta(pattern=r"^\w*$")] = ""
    api_key: str = ""
    command: str = ""
    extra_args: tuple[str, ...] = ()
    # Room for about a hundred small jobs.
    daily_tokens: Annotated[int, msgspec.Meta(ge=0)] = 200_000
    # A local model may have to be loaded first.
    timeout_seconds: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 120

    def __post_init__(self) -> None:
        # msgspec reports a ValueError like any other bad setting, with the name of the table.
        if self.backend == "openai" and not (self.base_url and self.model):
            raise ValueError("the openai back end needs base_url and model")
        # Ignoring it would send the text somewhere other than where the user said.
        if self.backend in ("codex", "claude") and self.base_url:
            raise ValueError("base_url is for the openai back end; an agent uses its own provider")

    def __repr__(self) -> str:
        """Leaves out whatever could hold a key."""
        return f"CuratorSettings(backend={self.backend!r}, model={self.model!r})"

    def key(self) -> str:
        """The API key that the user named, or an empty string."""
        key = (self.api_key or os.environ.get(self.api_key_env, "")).strip()
        if self.api_key_env and not key:
            raise Unavailable(
                "The variable that curator.api_key_env names is not set for the daemon. Restart "
                "the daemon from a shell that has it, or set curator.api_key."
            )
        if not (key.isascii() and key.isprintable()):
            raise Unavailable("The curator's API key holds a stray character. Copy it again.")
        return key
