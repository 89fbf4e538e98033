"""Requests that mean little once, and are a preference when made in session after session."""

import re

import Stemmer

from talaria_daemon.curator.sentences import own_sentences

# A habit is named in a few words. A longer clause describes the task at hand.
_MOST_WORDS = 14
# Bounds the evidence that one message can add.
_MOST_REQUESTS = 5
# Paraphrases with the same key words are mostly above the first cosine. Above the second, one
# request may have a key word that the other lacks.
_SAME_WORDS_COSINE = 0.45
_EXTRA_WORD_COSINE = 0.75


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_VERBS = _vocabulary(
    """add amend answer ask avoid branch build bump check cite commit create explain follow format
    include keep label leave link lint list make mark mention merge name open prefix push put
    rebase regenerate reply rerun respond run show sign skip sort squash start stop summarize
    summarise tag tell test typecheck update use verify wait write"""
)
# A request is about the way of working, and not about one task, only if it names one of these.
_PRACTICES = _vocabulary(
    """draft lint fmt format typecheck mypy pyright tsc ruff eslint prettier clippy gofmt vet
    changelog changeset squash rebase amend signoff conventional coauthor author trailer attribution
    worktree subagent tdd regression coverage docstring comment emoji readme docs description
    reviewer label concise brief short bullet plan diff english race verbose separate atomic force
    npm pnpm yarn bun uv poetry pip make mise just docker venv virtualenv gh rg hint annotation
    ticket template before first"""
)
_FILLER = _vocabulary(
    """a an the it its this that these them those to as for of in on with and me my our your you we
    i is are be do please pls now again too also then up all any some new one sure so thanks
    change code everything run open create make use add write put keep mode"""
)
_SYNONYMS = {
    "linter": "lint",
    "formatter": "format",
    "fmt": "format",
    "documentation": "docs",
    "brief": "short",
    "concise": "short",
    "reply": "answer",
    "response": "answer",
    "mr": "pr",
    **dict.fromkeys(("dont", "never", "no", "without", "skip", "avoid", "stop"), "not"),
}
# Requests that differ in one of these ask for different things, however alike they read.
_CONTRASTS = _vocabulary("not after")

_JOINT = re.compile(
    rf"[,;:]\s+|\s-\s|\s(?:and then|and|then|but)\s(?=(?:don['’]?t|{'|'.join(sorted(_VERBS))})\b)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:(?:ok(?:ay)?|yes|yeah|great|now|and|then|also|but|please|pls|just|let['’]?s|go ahead and"
    r"|(?:can|could|would) (?:you|we)|(?:make sure|remember|be sure) (?:to|you))\s+){0,5}",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?: (?:please|pls|again|too|thanks|for me))?[.!?]{0,4}$", re.IGNORECASE)
_NEGATION = re.compile(r"(?:don['’]?t|do not|never|always) ", re.IGNORECASE)
_ONE_OFF = re.compile(
    r"\b(?:for now|this time|this once|today|yet|here|for this|line \d)|#\d|://|\[redacted]",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w./-]*\w")


def standing_request(message: str) -> list[str]:
    """The clauses of a message that ask for a way of working, such as "open it as a draft PR"."""
    parts = (part for sentence in own_sentences(message) for part in _JOINT.split(sentence.text))
    requests = (_bare(part) for part in parts)
    return list(dict.fromkeys(filter(_is_reusable, requests)))[:_MOST_REQUESTS]


def same_request(a: str, b: str, cosine: float) -> bool:
    """Whether two standing requests ask for the same thing, given their embeddings' cosine."""
    first, second = _key_words(a), _key_words(b)
    if first == second:
        return cosine >= _SAME_WORDS_COSINE
    extra = first ^ second
    if len(extra) > 1 or extra & _CONTRASTS:
        return False
    return cosine >= _EXTRA_WORD_COSINE and bool(first & second & _stems(_PRACTICES))


def _bare(clause: str) -> str:
    courtesy = _COURTESY.match(clause)
    return _CLOSING.sub("", clause[courtesy.end() if courtesy else 0 :], count=1).strip()


def _is_reusable(clause: str) -> bool:
    words = _WORD.findall(clause.lower())
    if not 1 < len(words) <= _MOST_WORDS or _ONE_OFF.search(clause):
        return False
    if words[0] not in _VERBS and not _NEGATION.match(clause):
        return False
    # "make" is a tool only when it is not the verb.
    named = _key_words(clause) | ({"make"} & set(words[1:2]))
    return (
        bool(named & _stems(_PRACTICES)) or {"not", "commit"} <= named or {"not", "push"} <= named
    )


def _key_words(request: str) -> frozenset[str]:
    plain = re.sub("['’`]", "", request.lower()).replace("pull request", "pr")
    plain = plain.replace("type check", "typecheck").replace("co-author", "coauthor")
    found = (_SYNONYMS.get(word, word) for word in _WORD.findall(plain))
    return _stems(frozenset(found)) - _stems(_FILLER)


def _stems(words: frozenset[str]) -> frozenset[str]:
    # A stemmer is cheap to make, and one must not be shared between threads.
    return frozenset(Stemmer.Stemmer("english").stemWords(list(words)))
