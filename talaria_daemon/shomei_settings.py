"""The `[shomei]` table of `config.toml`, and the environment variables that override it."""

import re
from collections.abc import Mapping
from typing import Annotated

import msgspec

from shomei_engine.errors import InvalidInput

# The first prefix wins. The second is the older name, which existing deployments still use.
_PREFIXES = ("SHOMEI_", "MOCHI_")
_SWITCH = {"1": True, "true": True, "yes": True, "on": True}
_SWITCH |= {"0": False, "false": False, "no": False, "off": False}
# Ignoring one of these would leave its owner believing in a protection that is not there.
_UNSUPPORTED = re.compile(
    r"(?:^|_)(?:KMS|SSM|S3|AWS|BEDROCK|STRIPE|BILLING|QUOTAS?|PLAN|OBJECT_LOCK|COMMIT_SECRET|CUSTODY"
    r"|KEY_PROVIDER|VECTOR|PGVECTOR|QDRANT|PINECONE|WEAVIATE|MILVUS|CHROMA)(?:_|$)"
)
TENANT_NAME = re.compile(r"[\w.@-]{1,128}")
_PAIR = re.compile(f"([!-~]+):({TENANT_NAME.pattern})")


class ShomeiSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    api_keys: str = ""
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    tls_cert: str = ""
    tls_key: str = ""
    bulk_import_enabled: bool = False
    graph_answers_api: bool = False
    self_serve_signup: bool = False
    # About a second of one core in Python.
    signup_pow_bits: Annotated[int, msgspec.Meta(ge=1, le=32)] = 20
    signup_per_minute: Annotated[int, msgspec.Meta(ge=1)] = 10
    signup_max_tenants: Annotated[int, msgspec.Meta(ge=1)] = 100
    # A long document fits, and reading its claims holds the queue for well under a second.
    max_content_bytes: Annotated[int, msgspec.Meta(ge=1, le=1 << 20)] = 65_536

    def __post_init__(self) -> None:
        # msgspec reports a ValueError like any other bad setting, with the name of the table.
        self.static_keys()
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("TLS needs both tls_cert and tls_key")
        if self.tls_cert and self.port is None:
            raise ValueError("TLS needs a listener of its own: set port (SHOMEI_PORT)")

    def __repr__(self) -> str:
        """Leaves out the keys."""
        return f"ShomeiSettings(port={self.port!r})"

    def static_keys(self) -> dict[str, str]:
        """Each configured key and its tenant."""
        keys: dict[str, str] = {}
        for pair in filter(None, map(str.strip, self.api_keys.split(","))):
            if not (match := _PAIR.fullmatch(pair)):
                raise ValueError("api_keys must have the form key:tenant[,key:tenant]")
            if keys.setdefault(match[1], match[2]) != match[2]:
                raise ValueError("api_keys gives one key to two tenants")
        return keys


def from_environment(env: Mapping[str, str]) -> dict[str, object]:
    """The fields that the environment sets. A feature that we lack is refused, never ignored."""
    defaults = msgspec.structs.asdict(ShomeiSettings())
    overrides: dict[str, object] = {}
    for prefix in reversed(_PREFIXES):
        for variable, text in env.items():
            if not variable.startswith(prefix) or not (text := text.strip()):
                continue
            name = variable.removeprefix(prefix)
            if (field := name.lower()) in defaults:
                overrides[field] = _parse(variable, text, defaults[field])
            elif _UNSUPPORTED.search(name) and _SWITCH.get(text.lower(), True):
                raise InvalidInput(
                    f"{variable} asks for something that Talaria does not have (cloud key "
                    "custody, billing, quotas or an external vector store). Unset it."
                )
    return overrides


def _parse(variable: str, text: str, default: object) -> object:
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        if text.lower() not in _SWITCH:
            raise InvalidInput(f"{variable} must be 1 or 0.")
        return _SWITCH[text.lower()]
    if not re.fullmatch(r"[0-9]{1,10}", text):
        raise InvalidInput(f"{variable} must be a whole number.")
    return int(text)
