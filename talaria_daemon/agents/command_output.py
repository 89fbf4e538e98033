"""Cut a failed command's output down to the lines that say what went wrong."""

import re
from collections.abc import Iterable

from talaria_daemon.memories.screening import without_private

# Enough for the first errors and the closing summary of a compiler or a test runner.
MAX_CHARACTERS = 2000
# No single line, such as a minified bundle, may crowd out the rest.
_MAX_LINE = 300
# The first errors are looked for this far in, which bounds the cost of a huge log.
_SEARCHED = 2**17

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_TROUBLE = re.compile(r"error|fail|fatal|panic|exception|denied|not found|no such|cannot|err!")
# The body of a private key, which the secret scanner would not know without its first line.
_ENCODED = re.compile(r"(?:^|\s)[A-Za-z0-9+/]{60,}={0,2}$")


def what_matters(output: str) -> str:
    """All of a short output; of a long one, the first error lines and the last lines."""
    text = without_private(_COLOUR.sub("", output)).strip()  # The cut could take a tag away.
    if len(text) <= MAX_CHARACTERS:
        return text
    # The slice may start inside a line, so its first line stays with the earlier part.
    ending = text[-MAX_CHARACTERS:].partition("\n")[2]
    earlier = text[: min(len(text) - len(ending), _SEARCHED)].splitlines()
    errors = _fitting(
        (line for line in earlier if _TROUBLE.search(line.lower())), MAX_CHARACTERS // 2
    ) or _fitting(earlier, _MAX_LINE + 1)
    head = "\n".join([*errors, "…"])
    last = _fitting(reversed(ending.splitlines()), MAX_CHARACTERS - len(head))
    return "\n".join([head, *reversed(last)])


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if len(line) > _MAX_LINE:
            # Cut between words: half of a credential would get past the scanner.
            line = line[:_MAX_LINE].rpartition(" ")[0]
        if line and not _ENCODED.search(line):
            room -= len(line) + 1
            if room < 0:
                break
            kept.append(line)
    return kept
