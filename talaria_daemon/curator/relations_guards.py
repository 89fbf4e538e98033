"""Rules that veto dropping or retiring a memory where the wording shows a fact would go with it."""

from itertools import combinations

from talaria_daemon.curator.relations_features import contested, flipped, is_value, within
from talaria_daemon.curator.relations_text import Statement, Term


def adds_nothing(old: Statement, new: Statement) -> bool:
    """Whether the wording allows that `new` only says `old` again."""
    gone, added = old.beyond(new), new.beyond(old)
    fresh = _accepted(added)
    return not (
        any(is_value(term) or term.kind == "name" or within(term, "scopes") for term in fresh)
        or any(term.kind in ("number", "code") for term in added)
        or flipped(old, new)
        or (old.negates != new.negates and not old.keys & new.keys & _accepted_keys(old))
        or ("permissions" in old.cues) != ("permissions" in new.cues)
        or new.cues - old.cues & {"additions", "changes"}
        or len(fresh) > len(gone) + 1
        or _one_edit_apart(old, new)
        or _reordered(old, new)
        or _unanswered(new, old)
    )


def answers_all(old: Statement, new: Statement) -> bool:
    """Whether `new` speaks of everything that `old` does, and as widely."""
    gone, added = _accepted(old.beyond(new)), _accepted(new.beyond(old))
    return not (
        "additions" in new.cues
        or any(within(term, "scopes") and not is_value(term) for term in added)
        or any(within(term, "scopes") and term.in_subject for term in gone)
        or (_labelled(gone) and _labelled(added))
        or (any(map(is_value, gone)) and not added and not flipped(old, new))
        or _unanswered(old, new)
    )


def conflicts(old: Statement, new: Statement) -> bool:
    """Whether something in the wording itself says that both cannot hold."""
    kinds = [{t.kind for t in _accepted(own)} for own in (old.beyond(new), new.beyond(old))]
    return bool(
        contested(old, new, "rivals")
        or contested(old, new, "opposites")
        or flipped(old, new)
        or kinds[0] & kinds[1] - {"word"}
        or "changes" in new.cues
    )


def _accepted(terms: list[Term]) -> list[Term]:
    return [term for term in terms if not term.rejected]


def _accepted_keys(statement: Statement) -> set[str]:
    return {term.key for term in statement.terms if not term.rejected}


def _labelled(terms: list[Term]) -> bool:
    """Whether the subject is told from others by a label, as in "shard 2" or "packages/api"."""
    return any(term.in_subject and term.kind != "word" for term in terms)


def _one_edit_apart(old: Statement, new: Statement) -> bool:
    """Someone who repeats a sentence but for one word means that word."""
    before, after = old.wording, new.wording
    added = {term.key for term in new.beyond(old)}
    kept = [key for key in after if key not in added]
    return bool(added) and kept == [key for key in before if key in after]


def _reordered(old: Statement, new: Statement) -> bool:
    """Whether terms have traded places, as in "lint, then test" and "test, then lint"."""
    before, after = ([term.key for term in side.terms] for side in (old, new))
    if before != after and sorted(old.wording) == sorted(new.wording):
        return True
    places = {key: at for at, key in enumerate(after)}
    shared = [term for term in old.terms if term.key in places]
    ordered = any("sequence" in side.cues for side in (old, new))
    return any(
        places[first.key] > places[second.key] and (ordered or _alike(first, second))
        for first, second in combinations(shared, 2)
        if before != after
    )


def _alike(first: Term, second: Term) -> bool:
    return first.rejected == second.rejected and (
        bool(first.groups & second.groups) or first.kind == second.kind != "word"
    )


def _unanswered(statement: Statement, other: Statement) -> bool:
    """Whether one of a statement's several parts is something that the other is silent on."""
    parts: dict[int, list[Term]] = {}
    for term in statement.terms:
        parts.setdefault(term.part, []).append(term)
    keys = other.keys
    groups = {group for term in other.terms for group in term.groups}
    return len(parts) > 1 and any(
        not any(term.key in keys or term.groups & groups for term in part)
        or any(is_value(t) and not _answered(t, statement, other) for t in _accepted(part))
        for part in parts.values()
    )


def _answered(value: Term, statement: Statement, other: Statement) -> bool:
    """Whether the other statement repeats this value or has one for each of its kind."""
    ours, theirs = (
        sum(_alike(value, term) for term in own)
        for own in (statement.beyond(other), other.beyond(statement))
    )
    return value.key in other.keys or 0 < ours <= theirs
