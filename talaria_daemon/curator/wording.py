"""Making a quoted statement stand alone, in the user's wording."""

import re
from collections.abc import Sequence
from itertools import takewhile

from talaria_daemon.curator.features import FUNCTION_WORDS, words
from talaria_daemon.formats.rows import OrdinaryKind

# What the user points at is in the reply's conclusion, and this bounds the search for it.
_REPLY_TAIL = 2000

_LEAD_IN = re.compile(
    r"(?:(?:(?:no|(?:no )?wait|nope|yes|yeah|ok|okay|well|right|actually|again|remember|note)[,:]"
    r"|(?:just so you know|for your information|for the record|heads up|by the way)[,:]?"
    r"|nah|oh|ah|hmm?|um|ugh|btw,?|fyi[,:]?|also,?|and|but|so(?! far)|please|pls)\s+){1,4}",
    re.IGNORECASE,
)
_POINTER = re.compile(
    r"\b(?:that|this|those|these|the other) (?:(?P<path>file|folder|directory|script)"
    r"|one|way|library|dependency|function|helper|method|flag|command|table|column|endpoint"
    r"|class|tool|pattern|approach|test|field|setting)s?\b"
    r"|^(?:it|they|that|those)\b"
    r"|\b(?:do|doing|use|touch|edit|run|change) (?:that|this|it)\b(?! \w{4})",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`\s]{1,100}`")
_PROPER_NAME = re.compile(r"(?<=\w )(?!I\b)[A-Z]\w")
# With fewer other content words than this, a statement that points elsewhere says nothing alone.
_SELF_EXPLAINING = 4

_TEMPORARY = re.compile(
    r"\b(?:for (?:now|today|the moment|(?:the )?time being)|this (?:time|once)(?! ?zone)"
    r"|(?:for|in|during) this (?:task|session|pr|run|change|ticket|conversation)|temporarily)\b"
    r"(?!,? but )",
    re.IGNORECASE,
)
_DECLARED_RULE = re.compile(
    r"^(?:\w{2,4},? )?we always\b|\bfrom now on\b(?! it)|\bgoing forward\b(?! with)", re.IGNORECASE
)
_PERSONAL = re.compile(r"\b(?:I|me|my|we|us|our|you|your|please|let['’]?s)\b", re.IGNORECASE)
# People do type one or two short formal sentences, and seldom more.
_PROSE_WORDS = 20
_FAILURE = re.compile(
    r"\b(?:fails?|breaks?|crash(?:es)?|hangs?|deadlocks?|segfaults?|silently|times out|flaky"
    r"|gotcha|(?:doesn|don|won)['’]?t work)\b",
    re.IGNORECASE,
)
_PROCEDURE = re.compile(
    r"^(?:use|run|keep|put|prefer|avoid|stop|ask|write|when(?:ever)?|before|after|to|only|no)\b"
    r"|\b(?:always|never|must|don['’]?t|do not|ha(?:ve|s) to|needs? to|should|from now on"
    r"|going forward|I (?:prefer|want|like))\b",
    re.IGNORECASE,
)


def standing_alone(quote: str, previous_reply: str) -> str | None:
    """The quote without its lead-in, or None if it depends on something that cannot be named."""
    text = " ".join(quote.split()).rstrip(",;:-–— ")
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    content = [word for word in words(text) if word not in FUNCTION_WORDS]
    pointer = _POINTER.search(text)
    if not pointer or "<name>" in content or _PROPER_NAME.search(text):
        return text if content else None
    if name := _pointed_at(pointer, previous_reply):
        return f"{text[: pointer.end()]} ({name}){text[pointer.end() :]}"
    return text if len(set(content) - set(words(pointer.group()))) >= _SELF_EXPLAINING else None


def points_elsewhere(text: str) -> bool:
    """Whether a message may need the reply before it to be understood."""
    return bool(_POINTER.search(text))


def is_temporary(text: str) -> bool:
    """Whether the user limited what they said to the present."""
    return bool(_TEMPORARY.search(text))


def is_declared_rule(sentence: str) -> bool:
    """Whether the user said in so many words that it holds beyond this task."""
    return bool(_DECLARED_RULE.search(sentence)) and not sentence.endswith("?")


def is_edited_prose(sentences: Sequence[str], index: int) -> bool:
    """Whether a sentence is in a run of formal, impersonal ones, as an unmarked paste would be."""

    def is_formal(sentence: str) -> bool:
        return sentence[-1] == "." and not (sentence[0].islower() or _PERSONAL.search(sentence))

    if not (run := list(takewhile(is_formal, sentences[index:]))):
        return False
    run += takewhile(is_formal, reversed(sentences[:index]))
    return len(run) > 1 and len(" ".join(run).split()) >= _PROSE_WORDS


def kind_of(text: str) -> OrdinaryKind:
    """A gotcha is a failure, a rule is a procedure, and any other fact is state."""
    rule = text.partition(" because ")[0]  # A rule stays one when its reason is a failure.
    if _FAILURE.search(rule if _PROCEDURE.search(rule) else text):
        return "failure"
    return "procedure" if _PROCEDURE.search(text) else "state"


def _pointed_at(pointer: re.Match[str], reply: str) -> str | None:
    """The name that "that file" or the like stands for, if the reply offers only one."""
    phrase = pointer.group().lower()
    if "other" in phrase or phrase.endswith("way") or " " not in phrase:
        return None
    names = set(_CODE.findall(reply[-_REPLY_TAIL:]))
    if pointer["path"]:
        names = {name for name in names if "/" in name or "." in name}
    return names.pop() if len(names) == 1 else None
