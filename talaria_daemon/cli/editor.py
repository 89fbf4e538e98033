"""Opens a text in the user's editor."""

import os
from pathlib import Path

from shomei_engine.errors import InvalidInput

# An editor needs a file. Where the system has a disk in memory, the text touches no other.
_IN_MEMORY = "/dev/shm"


def edit_text(text: str, interactive: bool) -> str:
    import shlex
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if interactive else "")
    if not editor:
        raise InvalidInput("Give the new text, or set EDITOR.")
    # A folder of its own, so that the editor's swap and backup files go with it.
    with tempfile.TemporaryDirectory(
        dir=_IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else None
    ) as folder:
        path = Path(folder, "memory.md")
        path.write_text(text + "\n", "utf-8")
        if subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True):
            raise InvalidInput("The editor failed, so nothing was changed.")
        return path.read_text("utf-8-sig", "surrogateescape").strip()
