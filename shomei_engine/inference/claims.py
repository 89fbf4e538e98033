"""What a source says: its claims, and the normal form in which they are compared."""

import re
import unicodedata
from typing import Literal

import msgspec

Stance = Literal["asserts", "starts", "continues", "ends"]

# A hyphen that begins a word is a sign or a flag, and stays: -5 is not 5.
_SEPARATOR = re.compile(r"[_\x00-\x1f]|(?<=\w)-")

_ONE_AT_A_TIME = {"declares codeword", "lives in", "works at", "works as", "runs on", "reports to"}
_ONE_AT_A_TIME |= {"studies at", "comes from"}
_MANY_AT_A_TIME = {"allergic to", "friend", "hobby", "colleague", "child", "son", "daughter"}
_MANY_AT_A_TIME |= {"brother", "sister", "cousin", "pet", "teammate", "neighbor", "neighbour"}
_VERB_OR_PLURAL = re.compile(r"\w+[^\Wsuio]s\b")


class Claim(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One fact and the words that state it. `span` counts characters of the source's text."""

    subject: str
    predicate: str
    value: str
    quote: str
    span: tuple[int, int]
    stance: Stance = "asserts"
    # The text says that the fact holds at present: "still", "now", "since".
    ongoing: bool = False
    # Stated bounds stay as written. They are never turned into times.
    since: str | None = None
    until: str | None = None

    @property
    def is_event(self) -> bool:
        """Whether this reports a change. Any other claim is a state."""
        return self.stance in ("starts", "ends")


class Source(msgspec.Struct, frozen=True, gc=False):
    """A record that may be served, with the claims admitted from its text."""

    id: str
    user_id: str | None
    occurred_at: float
    claims: tuple[Claim, ...]
    confirmations: int = 0


def normalize(text: str) -> str:
    """Fold case, width and separators, so that `CE-ALPHA-7` is `ce alpha 7`."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return " ".join(_SEPARATOR.sub(" ", folded).split())


def is_functional(predicate: str) -> bool:
    """Whether a normalized predicate has one value at a time.

    An attribute ("manager") has. A verb ("uses") or a plural ("kids") has not, unless it is
    listed, so that a verb which a model proposes never displaces a true fact.
    """
    if predicate in _ONE_AT_A_TIME:
        return True
    return predicate not in _MANY_AT_A_TIME and not _VERB_OR_PLURAL.match(predicate)
