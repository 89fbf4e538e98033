"""Requests that mean little once, and are a preference when made in session after session."""

import re
from collections.abc import Callable, Iterable

import Stemmer

from talaria_daemon.curator.sentences import own_sentences
from talaria_daemon.curator.wording import is_temporary

# A habit is named in a few words. A longer clause describes the task at hand.
_MOST_WORDS = 14
# Bounds the evidence that one message can add.
_MOST_REQUESTS = 5
# Equal key words nearly settle it: "PR" and "pull request" alone can pull the cosine this low.
_SAME_WORDS_COSINE = 0.3
# Above this, one request may have a key word that the other lacks.
_EXTRA_WORD_COSINE = 0.7


def _stems(words: Iterable[str]) -> list[str]:
    # A stemmer is cheap to make, and one must not be shared between threads.
    return list(Stemmer.Stemmer("english").stemWords(list(words)))


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(_stems(words.split()))


_VERB = """add|amend|answer|ask|assign|avoid|branch|build|bump|check|cite|commit|create|draft
    |explain|follow|format|include|install|keep|label|leave|link|lint|make|mark|mention|merge|name
    |open|prefix|push|put|rebase|regenerate|reply|rerun|respond|run|show|sign|skip|sort|squash
    |start|stop|tag|target|tell|test|typecheck|update|use|verify|wait|write
    |don['’]?t|do[ ]not|never|always|no|be"""
# A request is about the way of working, and not about one task, if it names one of these,
_PRACTICES = _vocabulary(
    """draft lint format typecheck mypy pyright tsc ruff eslint prettier clippy gofmt vet changelog
    changeset squash rebase signoff conventional coauthor trailer attribution worktree subagent tdd
    regression coverage docstring emoji readme docs reviewer short bullet indentation atomic npm
    pnpm yarn bun uv poetry mise venv virtualenv gh rg"""
)
# or if it says how, when or with what, beyond these everyday words.
_EVERYDAY = _vocabulary(
    """pr test commit push fix check review comment diff show tell look file branch main first
    second last other same both what how why problem need thing way work go
    about ask try start not before after anything else"""
)
_MANNER = re.compile(
    r"^(?:use|don['’]?t|do not|never|always|avoid|(?:answer|reply|respond|write \w+) in)\b"
    r"|\b(?:with|without|using|before|instead of|first$)|\s--?[a-z]"
    r"|^run (?!the |all |it |this |that )",
    re.IGNORECASE,
)
_HELD_BACK = re.compile(r"(?:don['’]?t|do not|never) (?:commit|push|merge)\b", re.IGNORECASE)
_FILLER = _vocabulary(
    """a an the it its this that these them those to as for of in on with and me my our your you we
    i is are be do please pls now again too also then up all any some new one sure so thanks always
    change code everything run open create make use add write put keep mode update entry"""
)
_SYNONYMS = {
    "linter": "lint",
    "formatter": "format",
    "fmt": "format",
    "documentation": "docs",
    "brief": "short",
    "concise": "short",
    "reply": "answer",
    "respond": "answer",
    "response": "answer",
    "mr": "pr",
    **dict.fromkeys(("dont", "never", "no", "without", "skip", "avoid", "stop", "instead"), "not"),
}
# What follows one of these is opposed to what precedes it, so the order of words matters.
_PIVOTS = _vocabulary("not before after")

_JOINT = re.compile(
    rf"(?:[,;:]|\s-|\s(?:and[ ]then|and|then|but)(?=\s(?:{_VERB})\b))\s", re.IGNORECASE | re.VERBOSE
)
_REQUEST = re.compile(rf"(?:{_VERB})\b", re.IGNORECASE | re.VERBOSE)
_COURTESY = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|great|now|and|then|also|but|please|pls|just|let['’]?s|go ahead and"
    r"|(?:can|could|would) (?:you|we)|(?:make sure|remember|be sure|don['’]?t forget) (?:to|you))"
    r"\s){1,5}",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(r"(?: (?:please|pls|again|too|thanks|for me))?[.!?]{0,4}$", re.IGNORECASE)
_PARTICULAR = re.compile(
    r"\b(?:yet|t?here|for this|you just|line \d)\b|#\d|://|\[redacted]", re.IGNORECASE
)
# These open like requests and ask for no way of working.
_IDIOM = re.compile(
    r"(?:never|don['’]?t|do not|always) (?:mind|know|think|understand|see|care|like|get|have|need"
    r"|forget|stop|worry|bother|overthink|happens|fails|returns|works)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+(?:[./-]\w+)*")


def standing_request(message: str) -> list[str]:
    """The clauses of a message that ask for a way of working, such as "open it as a draft PR"."""
    requests = (
        _SIGN_OFF.sub("", clause)
        for sentence in own_sentences(message)
        for part in _JOINT.split(sentence.text)
        if _REQUEST.match(clause := _COURTESY.sub("", part.strip()))
        and not is_temporary(sentence.text)
    )
    return list(dict.fromkeys(filter(_is_reusable, requests)))[:_MOST_REQUESTS]


def same_request(first: set[str], second: set[str], cosine: Callable[[], float]) -> bool:
    """Whether two requests ask for the same thing, by their key words and then their embeddings."""
    extra = first ^ second
    if not extra:
        return cosine() >= _SAME_WORDS_COSINE
    # A word after a pivot holds a space, so a negation or an order is never the extra word.
    harmless = len(extra) == 1 and " " not in min(extra)
    return harmless and bool(first & second & _PRACTICES) and cosine() >= _EXTRA_WORD_COSINE


def _is_reusable(clause: str) -> bool:
    if _IDIOM.match(clause) or _PARTICULAR.search(clause):
        return False
    if not 1 < len(clause.split()) <= _MOST_WORDS:
        return False
    named = {word.split()[-1] for word in key_words(clause)}
    if named & _PRACTICES or _HELD_BACK.match(clause):
        return True
    return bool(_MANNER.search(clause) and (named - _EVERYDAY or "before" in clause))


def key_words(request: str) -> set[str]:
    """Stems without filler. Each that follows a pivot is marked with it, as in "not npm"."""
    plain = re.sub("['’]", "", request.lower()).replace("pull request", "pr")
    plain = plain.replace("type check", "typecheck").replace("co-author", "coauthor")
    found = set()
    pivot = ""
    for word in _stems(_SYNONYMS.get(word, word) for word in _WORD.findall(plain)):
        if word in _PIVOTS:
            pivot += f"{word} "
        elif word not in _FILLER:
            found.add(pivot + word)
    return found
