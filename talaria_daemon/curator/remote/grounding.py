"""Checks that a model's wording says nothing that the user's own words did not.

A model may shorten a quote and mend its grammar. It may not add or reorder a word that carries
meaning, nor drop one that changes the meaning of what it keeps: "not", "maybe", "if", or the
verb that makes a sentence a request.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import msgspec

_TOKEN = re.compile(r"[\w$@~/+#-]+(?:['’.:=]+[\w$@~/+#-]+)*|[.,;:!?\n(—]|[^\w\s\"'`’‘“”*)]")
_BREAKS = frozenset(".,;:!?\n(—") | {"but", "because", "so", "-"}
# No word of past or completed action belongs here: adding one reports a request as done.
_GRAMMAR = re.compile(
    r"an?|the|this|that|these|it|it's|its|i|we|we're|our|my|you|is|are|be|do|does|to|of|in|on|at"
    r"|for|with|and|should|must|please|use[sd]?|using|project|repo(sitory)?|here"
)
_NEGATION = re.compile(r"not?|never|cannot|dont|doesnt|\w+n't")
_QUALIFIER = re.compile(
    r"not|instead|rather|without|avoid|stop|except|if|unless|until|when|whether|maybe|might|could"
    r"|would|perhaps|probably|consider|want|need|plan|going|will|\w+'ll|let's|was|were|used|try"
)
_REQUEST = re.compile(
    r"add|build|bump|change|configure|convert|create|delete|deploy|disable|drop|enable|fix|get"
    r"|implement|install|make|merge|migrate|move|port|refactor|remove|rename|replace|rewrite|set"
    r"|switch|turn|update|upgrade|write"
)
_BEFORE_REQUEST = re.compile(r"please|you|to|and|then|now|also|just|ok|okay|let's|should")


class _Word(msgspec.Struct, frozen=True):
    form: str
    start: int
    clause: int
    governs: bool  # The rest of its clause means something else without it.
    request: bool


def is_grounded(text: str, quote: str, message: str) -> bool:
    """Whether `quote` is literally in `message`, and `text` is a faithful cut of it."""
    start = message.find(quote)
    if start < 0:
        return False
    # Words before the quote count too, or "never force-push" could be quoted as "force-push".
    source = list(_words(message))
    quoted = (word for word in source if start <= word.start < start + len(quote))
    kept = []
    for word in _words(text):
        origin = next((other for other in quoted if other.form == word.form), None)
        if origin is None or (origin.request and not word.request):
            return False
        kept.append(origin)
    last_kept = {word.clause: word.start for word in kept}
    dropped = set(source).difference(kept)
    return (
        bool(kept)
        and not any(w.governs and w.start < last_kept.get(w.clause, -1) for w in dropped)
        and not any(_moved(word, following, source) for word, following in pairwise(kept))
        and not _is_question(message, kept[-1])
    )


def _moved(word: _Word, following: _Word, source: list[_Word]) -> bool:
    """Whether a "not" lost what it applied to: "not npm, pnpm" cut to "not pnpm"."""
    return (
        word.governs
        and word.clause != following.clause
        and any(other.clause == word.clause and other.start > word.start for other in source)
    )


def _is_question(message: str, last: _Word) -> bool:
    """A question states nothing, unless it is a polite way to give a lasting rule."""
    before, after = message[: last.start], message[last.start :]
    end = re.search(r"[.!?](?=\s|$)|\n", after)
    sentence = re.split(r"[.!?]\s|\n", before)[-1] + after[: end.end() if end else None]
    lasting = re.search(r"\b(always|never|from now on|going forward)\b", sentence, re.IGNORECASE)
    return sentence.endswith("?") and not lasting


def _words(text: str) -> Iterator[_Word]:
    """The words that carry meaning, in a form that ignores case and a final "s"."""
    clause, opening = 0, True
    for match in _TOKEN.finditer(text):
        word = match[0].lower().replace("’", "'")
        if word in _BREAKS:
            clause, opening = clause + 1, True
            continue
        form = "not" if _NEGATION.fullmatch(word) else word
        request = opening and bool(_REQUEST.fullmatch(word))
        governs = request or bool(_QUALIFIER.fullmatch(form))
        opening = bool(_BEFORE_REQUEST.fullmatch(word))
        if governs or not _GRAMMAR.fullmatch(word):
            # A short word's "s" is part of its name, as in "https" and "aws".
            plain = form.isalpha() and len(form) > 3 and form != "https"
            yield _Word(
                form.removesuffix("s") if plain else form, match.start(), clause, governs, request
            )
