"""Reads a turn for its gist: whether it asks for something, what is done and what remains."""

import re

_PART_CHARACTERS = 400
# Shorter than this, a text may be a mere nod such as "yes, do it" or "You're welcome!".
FEW_WORDS = 4
_NOD = re.compile(
    r"^\S*$|\b(?:yes|yeah|yep|no|ok|okay|sure|thanks?|good|great|go|it|that|again|hi|hello|lgtm)\b",
    re.IGNORECASE,
)
# Longer than this, a prompt that asks to continue also says with what.
_CONTINUE_WORDS = 6
_CONTINUE = re.compile(
    r"^\W{0,4}(?:(?:ok|okay|so|hi|hey|please|let'?s|can (?:you|we))\W{1,3}){0,3}"
    r"(?:continue|resume|carry on|keep going|go on|pick (?:it |this )?(?:back )?up)"
    r"(?:\W{0,4}$|\W{1,3}(?:please|with|on|the (?:work|task)|work|from|where|what|our|yesterday))"
    r"|\bwhere (?:was i|were we|did (?:i|we) (?:leave|stop|get))|\b(?:i|we|you) left off"
    r"|\bwhat (?:was i|were we) (?:doing|working on)|\bcatch me up",
    re.IGNORECASE,
)
_PENDING = re.compile(
    r"\b(?:next\b|remain(?:s|ing)\b|still (?:need|to|fail|open|missing|ha)|not yet|to ?do\b|pending"
    r"|left to|follow-up|outstanding|blocked|haven't|have not)",
    re.IGNORECASE,
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +")
_HEADING = re.compile(r"^#|^\*\*.{1,80}\*\*$|:\*{0,2}$")
_LIST_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]) ")


def asks_to_continue(prompt: str) -> bool:
    return bool(_CONTINUE.search(prompt[:_PART_CHARACTERS]))


def is_request(text: str) -> bool:
    words = len(text.split())
    if asks_to_continue(text):
        return words > _CONTINUE_WORDS
    return words >= FEW_WORDS or not _NOD.search(text)


def done_and_remaining(reply: str) -> tuple[str, str]:
    done: list[str] = []
    remaining: list[str] = []
    # The items under a heading such as "Next steps:" belong with it.
    under_heading = False
    for line in filter(None, map(str.strip, reply.splitlines())):
        if under_heading and _LIST_ITEM.match(line):
            remaining.append(line)
            continue
        for sentence in _SENTENCE_BREAK.split(line):
            (remaining if _PENDING.search(sentence) else done).append(sentence)
        under_heading = bool(_PENDING.search(sentence) and _HEADING.search(line))
    return shortened(" ".join(done)), shortened(" ".join(remaining))


def shortened(text: str) -> str:
    text = " ".join(text[: _PART_CHARACTERS * 4].split())
    if len(text) <= _PART_CHARACTERS:
        return text
    return text[:_PART_CHARACTERS].rsplit(" ", 1)[0] + "…"
