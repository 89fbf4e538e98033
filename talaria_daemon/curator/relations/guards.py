"""Rules that veto dropping or retiring a memory where the wording shows a fact would go with it."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations, pairwise

from talaria_daemon.curator.relations.features import contested, edits, flipped, is_value, within
from talaria_daemon.curator.relations.text import Statement, Term

# Stems of small words: those that change nothing, and those that say who does what to whom.
_IDLE = frozenset(["a", "an", "the", "our", "we", "i", "pleas", "alway", "just", "here"])
_LINKS = frozenset(["to", "from", "by", "on", "in", "with", "and", "or", "under", "unless", "if"])
# Whether these are there shows in which terms are rejected, or does not matter.
_MANNER = frozenset(["never", "not", "do", "ever", "pleas", "the"])
# With this share of its words unchanged, a sentence was edited and not said afresh.
_VERBATIM = 0.6
# A paraphrase may spend a word or two more than the original. More than that is news.
_SPARE_TERMS = 2


def says_the_same(old: Statement, new: Statement) -> bool:
    """Whether only the manner differs, as in "never push to main" and "don't push to main"."""
    words = [[word for word in side.wording if word not in _MANNER] for side in (old, new)]
    stances = [[term.rejected for term in side.terms] for side in (old, new)]
    return words[0] == words[1] and stances[0] == stances[1] and adds_nothing(old, new)


def adds_nothing(old: Statement, new: Statement) -> bool:
    """Whether the wording allows that `new` only says `old` again."""
    gone, added = old.beyond(new), new.beyond(old)
    # A rejected alternative, as in "tabs, not spaces", adds nothing to "tabs".
    fresh = added if old.negates else _claims(added, new)
    joins = Counter(new.wording) - Counter(old.wording)
    return not (
        any(is_value(term) or term.kind == "name" or within(term, "scopes") for term in fresh)
        or any(term.kind in ("number", "code") for term in added)
        or any(within(term, "scopes") and term.in_qualifier for term in gone)
        or any(term.kind == "code" or within(term, "rivals") for term in _claims(gone, old))
        or len(fresh) > len(gone) + _SPARE_TERMS
        or (added and (joins["and"] or joins["or"]))
        or (new.cues - old.cues) & {"additions", "changes", "restrictions"}
        or contested(old, new, "kinds")
        or _loses_a_degree(old, new)
        or _stance_differs(old, new)
        or _one_edit_apart(old, new)
        or _reordered(old, new)
        or _recounted(old, new)
        or _modifier_swapped(old, new)
        or _unanswered(new, old)
        or _foreign(gone + added)
    )


def answers_all(old: Statement, new: Statement) -> bool:
    """Whether `new` speaks of everything that `old` does, and as widely."""
    gone, added = _claims(old.beyond(new), old), _claims(new.beyond(old), new)
    rivals, flips = contested(old, new, "rivals"), flipped(old, new)
    return not (
        "additions" in new.cues
        or (rivals and "inclusions" in old.cues | new.cues)
        or (rivals and not contested(old, new, "rivals_sole") and not old.keys & new.keys)
        or any(within(term, "scopes") and not is_value(term) for term in added)
        or any(within(term, "scopes") and (term.in_subject or term.in_qualifier) for term in gone)
        or contested(old, new, "kinds")
        or (_names_subject(gone) and _names_subject(added))
        or (any(map(is_value, gone)) and not added and not flips)
        or (_one_edit_apart(old, new) and not conflicts(old, new))
        or (old.negates and new.negates and not flips and any(t.rejected for t in gone + added))
        or _is_twin(old, new)
        or _recounted(old, new)
        or _is_exception(old, new)
        or _unanswered(old, new)
        or _foreign(gone + added)
    )


def conflicts(old: Statement, new: Statement) -> bool:
    """Whether something in the wording itself says that both cannot hold."""
    gone, added = _accepted(old.beyond(new)), _accepted(new.beyond(old))
    return bool(
        contested(old, new, "rivals")
        or contested(old, new, "opposites")
        or flipped(old, new)
        or ({term.kind for term in gone} & {term.kind for term in added}) - {"word"}
        or ("changes" in new.cues and any(is_value(t) or t.kind == "name" for t in gone))
    )


def _accepted(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if not term.rejected]


def _claims(terms: list[Term], statement: Statement) -> list[Term]:
    """Leave out rejected terms, unless the statement is about rejecting them."""
    return terms if statement.terms[0].rejected else _accepted(terms)


def _foreign(terms: list[Term]) -> bool:
    """The model reads English: to it, any two sentences in another script are much the same."""
    return any(letter.isalpha() and not letter.isascii() for term in terms for letter in term.text)


def _loses_a_degree(old: Statement, new: Statement) -> bool:
    """Whether `new` lacks a number or a word like "off", so may say otherwise in unknown words."""
    anchored = any(term.kind in ("number", "code") and term.key in new.keys for term in old.terms)
    return any(
        (term.kind == "number" and term.key != "1")
        or within(term, "opposites.switch")
        or (within(term, "opposites") and not within(term, "opposites.order") and not anchored)
        for term in _claims(old.beyond(new), old)
    )


def _stance_differs(old: Statement, new: Statement) -> bool:
    """Naming a rejected alternative is no change of stance, but allowing is not requiring."""
    agreed = {t.key for t in _accepted(old.terms)} & {t.key for t in _accepted(new.terms)}
    return bool(
        flipped(old, new)
        or (old.negates != new.negates and not agreed)
        or ("permissions" in old.cues) != ("permissions" in new.cues)
    )


def _names_subject(own: list[Term]) -> bool:
    """Whether a label or a tool picks out the subject: "shard 2", "service B", "in Go, ..."."""
    values = [term for term in own if is_value(term)]
    return any(
        (term.kind != "word" and (term.in_subject or (term.text.isalpha() and len(term.text) == 1)))
        or (is_value(term) and len(values) > 1 and (term.in_subject or term.in_qualifier))
        for term in own
    )


def _is_exception(old: Statement, new: Statement) -> bool:
    """Whether `new` holds only somewhere, and `old` everywhere."""
    old_groups = {group for term in old.terms for group in term.groups}
    return not any(term.in_qualifier for term in old.terms) and any(
        term.in_qualifier and term.kind != "number" and not term.groups & old_groups
        for term in new.beyond(old)
    )


def _one_edit_apart(old: Statement, new: Statement) -> bool:
    """Someone who repeats a sentence but for one place means what they put there."""
    before, after = _busy_words(old), _busy_words(new)
    gone, added = set(before) - set(after), set(after) - set(before)
    telling = (gone | added) & (old.keys | new.keys) or (gone & _LINKS and added & _LINKS)
    kept = sum(word in after for word in before) / len(before) if before else 1
    return bool(telling) and kept >= _VERBATIM and edits(before, after) == 1


def _is_twin(old: Statement, new: Statement) -> bool:
    """Whether one sentence was filled in with another subject as well as another value."""
    before, after = _busy_words(old), _busy_words(new)
    swaps = {(a, b) for a, b in zip(before, after, strict=False) if a != b}
    plain = {term.key for term in old.beyond(new) + new.beyond(old) if not is_value(term)}
    verbs = {term.key for term in old.terms + new.terms if term.text.endswith("ed")}
    return (
        len(before) == len(after)
        and 1 < len(swaps) <= len(before) / 2
        and any(set(swap) <= plain - verbs for swap in swaps)
    )


def _busy_words(statement: Statement) -> list[str]:
    return [word for word in statement.wording if word not in _IDLE]


def _reordered(old: Statement, new: Statement) -> bool:
    """Whether terms have traded places, as in "lint, then test" and "test, then lint"."""
    before, after = ([term.key for term in side.terms] for side in (old, new))
    if before == after:
        return False
    # "A calls B" is not "B calls A", but it is "B is called by A".
    same_links = _LINKS.intersection(old.wording) == _LINKS.intersection(new.wording)
    if sorted(_busy_words(old)) == sorted(_busy_words(new)) or (
        same_links and len(before) > 2 and before == after[::-1]
    ):
        return True
    places = {key: at for at, key in enumerate(after)}
    ordered = "sequence" in old.cues | new.cues or all(
        {"from", "to"} <= set(side.wording) for side in (old, new)
    )
    return any(
        places[first.key] > places[second.key] and (ordered or _alike(first, second))
        for first, second in combinations((term for term in old.terms if term.key in places), 2)
    )


def _recounted(old: Statement, new: Statement) -> bool:
    """Whether the bare numbers count different things: "10 characters" and "one digit"."""
    before, after = (
        {word for number, word in pairwise(side.wording) if number.isdigit() and word in side.keys}
        for side in (old, new)
    )
    shared = old.keys & new.keys
    return bool(before and after and not before & after and (before | after) - shared)


def _modifier_swapped(old: Statement, new: Statement) -> bool:
    """Whether one noun has another word before it: "square corners" and "rounded corners"."""
    before, after = (
        {noun: word for word, noun in pairwise(side.wording) if {word, noun} <= side.keys}
        for side in (old, new)
    )
    return any(
        before[noun] not in new.keys and (after[noun] not in old.keys or noun == old.terms[-1].key)
        for noun in before.keys() & after.keys()
    )


def _alike(first: Term, second: Term) -> bool:
    return first.rejected == second.rejected and (
        bool(first.groups & second.groups) or first.kind == second.kind != "word"
    )


def _unanswered(statement: Statement, other: Statement) -> bool:
    """Whether a statement has several parts or values, and the other is silent on one of them."""
    parts: dict[int, list[Term]] = {}
    for term in statement.terms:
        parts.setdefault(term.part, []).append(term)
    keys = other.keys
    groups = {group for term in other.terms for group in term.groups}
    values = [term for term in _accepted(statement.terms) if is_value(term)]
    silent = any(not any(t.key in keys or t.groups & groups for t in ts) for ts in parts.values())
    return (len(parts) > 1 and silent) or (
        max(len(parts), len(values)) > 1 and not all(_answered(v, statement, other) for v in values)
    )


def _answered(value: Term, statement: Statement, other: Statement) -> bool:
    """Whether the other statement repeats this value or has one for each of its kind."""
    ours, theirs = (
        sum(_alike(value, term) for term in own)
        for own in (statement.beyond(other), other.beyond(statement))
    )
    return value.key in other.keys or 0 < ours <= theirs
