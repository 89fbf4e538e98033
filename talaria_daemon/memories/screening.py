"""Keeps secrets and private text out of the store."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from shomei_engine.errors import SecretRefused

if TYPE_CHECKING:  # The transcript readers, and so the command line, need only `without_private`.
    from shomei_engine.tenant import Tenant
    from talaria_daemon.formats.rows import Row
    from talaria_daemon.parts import Part
    from talaria_daemon.scanner import Scanner

_PRIVATE_TAG = re.compile(r"<(/?)private\s{0,8}>", re.IGNORECASE)


def without_private(text: str) -> str:
    """Drop what stands in `<private>` tags. One that is never closed runs to the end."""
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if not depth:
                kept.append(text[start : tag.start()])
            depth += 1
        elif depth:
            depth, start = depth - 1, tag.end()
    return "".join(kept) + ("" if depth else text[start:])


class Screen:
    def __init__(self, scanner: Part[Scanner], tenant: Tenant) -> None:
        self._scanner, self._tenant = scanner, tenant

    @property
    def fault(self) -> str | None:
        """Why the scanner last failed to load. Asking does not load it."""
        return self._scanner.fault

    def redact(self, text: str) -> str:
        """For captured text, which the user did not mean to store."""
        return self._scanner.get().redact(without_private(text).replace("\0", ""))

    def exemptions(self, values: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._tenant.fingerprint("not a secret", value) for value in values)

    def check(self, row: Row, exempt: Collection[str] = ()) -> tuple[str, ...]:
        """For an explicit write. Gives the exemptions that the row needed."""
        needed = []
        for name, text in (
            ("content", row.content),
            ("title", row.title),
            ("tags", "\n".join(row.tags)),
        ):
            for finding in self._scanner.get().find(text) if text else ():
                (fingerprint,) = self.exemptions([text[finding.start : finding.end]])
                if fingerprint not in exempt:
                    place = f"{row.where}: " if row.where else ""
                    raise SecretRefused(
                        f"{place}Not stored: characters {finding.start + 1} to {finding.end} of "
                        f"the {name} look like a secret ({finding.rule}). Say where it is kept "
                        "instead. If it is harmless, pass that value to `--not-secret`."
                    )
                needed.append(fingerprint)
        return tuple(needed)
