"""Keep any text intact inside a Markdown file.

The few characters that reading would drop or take for structure are written as character
references, which Markdown viewers show as the characters themselves.
"""

import re

from talaria_daemon.formats.rows import refuse

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)

_FRAGILE = re.compile(
    r"""
      \r | \A\s | \s\Z | [^\S\n]$     # line ends are unified and edges trimmed
    | &(?=\#x[0-9a-f]{4};)            # text that looks like a reference already
    | ^<(?=<{6}|!--[ \t]*/?talaria)   # conflict markers, and an export's own
    | ^>(?=>{6})
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_REFERENCE = re.compile(r"&#x([0-9A-F]{4});")


def reference(character: str) -> str:
    return f"&#x{ord(character):04X};"


def escape(text: str) -> str:
    return _FRAGILE.sub(lambda found: reference(found[0]), text)


def trim(text: str) -> str:
    """Editors add and remove spaces at line ends, which must not count as an edit."""
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))


def unescape(text: str) -> str:
    """Trim the text and undo `escape`. References that we never write stay as they are."""
    return _REFERENCE.sub(_restore, trim(text))


def _restore(found: re.Match[str]) -> str:
    character = chr(int(found[1], 16))
    return character if character.isspace() or character in "&<>#" else found[0]


def refuse_conflicts(text: str, name: str, line: int = 1) -> None:
    if marker := _CONFLICT_MARKER.search(text):
        line += text.count("\n", 0, marker.start())
        refuse(f"{name} line {line}", "this is a merge-conflict marker. Resolve the conflict.")
