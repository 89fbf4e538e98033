"""Describes, as named numbers, how two statements differ in wording."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from talaria_daemon.curator.relations.text import Statement, Term

Features = dict[str, float]

_DURATIONS = ("millisecond", "second", "minute", "hour", "day", "week", "month", "year")


def contested(old: Statement, new: Statement, table: str) -> set[str]:
    """The lists of one vocabulary table from which the two statements choose differently."""
    before, after = _choices(old, table), _choices(new, table)
    return {
        group
        for group in before.keys() & after.keys()
        if before[group] - after[group] and after[group] - before[group]
    }


def flipped(old: Statement, new: Statement) -> set[str]:
    """The terms that one statement only accepts and the other only rejects."""
    (old_yes, old_no), (new_yes, new_no) = _stances(old), _stances(new)
    return (old_yes - old_no) & (new_no - new_yes) | (old_no - old_yes) & (new_yes - new_no)


def edits(before: Sequence[str], after: Sequence[str]) -> int:
    """In how many places two sequences differ."""
    return sum(edit[0] != "equal" for edit in SequenceMatcher(None, before, after).get_opcodes())


def wording_features(old: Statement, new: Statement) -> Features:
    """What can be told without the embedding model."""
    shared = old.keys & new.keys
    gone, added = old.beyond(new), new.beyond(old)
    flips = flipped(old, new)
    rivals = contested(old, new, "rivals")
    plain = {t.key for t in old.terms if t.key in shared and not is_value(t)}
    order = [[t.key for t in side.terms] for side in (old, new)]
    shapes = [{_shape(t) for t in own if t.kind in ("number", "code")} for own in (gone, added)]
    features: Features = {
        "overlap": len(shared) / max(len(old.keys | new.keys), 1),
        "shared": min(len(shared), 6),
        "shared_plain": min(len(plain), 4),
        "edits": min(edits(*order), 4),
        "rivals": bool(rivals),
        "opposites": bool(contested(old, new, "opposites")),
        "scopes": bool(contested(old, new, "scopes")),
        "kinds": bool(contested(old, new, "kinds")),
        "sole_rivals": bool(contested(old, new, "rivals_sole")),
        "languages": "rivals_shared.language" in rivals,
        "flipped": len(flips) / max(len(shared), 1),
        "flipped_value": any(t.key in flips and is_value(t) for t in old.terms),
        "shared_value": any(t.key in shared - flips and is_value(t) for t in old.terms),
        "anchored": any(t.key in shared - flips and _is_anchor(t) for t in old.terms),
        "shared_number": any(t.key in shared and t.kind == "number" for t in old.terms),
        "shared_scope": any(t.key in shared and within(t, "scopes") for t in old.terms),
        "one_negates": old.negates != new.negates,
        "both_negate": old.negates and new.negates,
        "change_cue": "changes" in new.cues,
        "addition_cue": "additions" in new.cues,
        "permits": ("permissions" in new.cues and old.negates)
        or ("permissions" in old.cues and new.negates),
        "other_roles": not rivals and all(_any_within(own, "rivals") for own in (gone, added)),
        "other_subjects": all(_subject(own) for own in (gone, added)),
        "other_qualifiers": all(_qualifier(own) for own in (gone, added)),
        "same_shape": bool(shapes[0] & shapes[1]),
        "other_shapes": all(shapes) and not shapes[0] & shapes[1],
        "same_size": bool(_sizes(gone) & _sizes(added)),
        "one_obliges": ("obligations" in old.cues) != ("obligations" in new.cues),
        "both_oblige": "obligations" in old.cues & new.cues,
        "both_personal": "personal" in old.cues & new.cues,
        "same_lead_in": bool(_lead_ins(old, gone) & _lead_ins(new, added)),
    }
    for kind in ("number", "code", "name"):
        sides = [any(t.kind == kind and not t.rejected for t in own) for own in (gone, added)]
        features |= {f"{kind}_changed": all(sides), f"{kind}_one_side": sides[0] != sides[1]}
    for name, side, own in (("old", old, gone), ("new", new, added)):
        subject = _subject(side.terms)
        features |= {
            f"{name}_own": len(own) / max(len(side.terms), 1),
            f"{name}_own_plain": min(sum(not is_value(t) for t in own), 5),
            f"{name}_own_value": any(is_value(t) and not t.rejected for t in own),
            f"{name}_own_scope": _any_within(own, "scopes"),
            f"{name}_own_subject": len(_subject(own)) / max(len(subject), 1),
            f"{name}_own_qualifier": bool(_qualifier(own)),
            f"{name}_own_first": bool(own) and own[0] is side.terms[0],
            f"{name}_own_last": bool(own) and own[-1] is side.terms[-1],
            f"{name}_own_modifier": _modifies(side, shared),
        }
    return features


def is_value(term: Term) -> bool:
    """Whether the term is the sort of thing that a later statement changes."""
    return term.kind in ("number", "code") or within(term, "rivals") or within(term, "opposites")


def within(term: Term, table: str) -> bool:
    return any(group.startswith(table) for group in term.groups)


def _is_anchor(term: Term) -> bool:
    """Whether repeating this term shows that the value has stayed."""
    return term.kind != "word" or within(term, "rivals")


def _any_within(terms: Iterable[Term], table: str) -> bool:
    return any(within(term, table) and not term.rejected for term in terms)


def _choices(statement: Statement, table: str) -> dict[str, set[str]]:
    choices: dict[str, set[str]] = {}
    for term in statement.terms:
        for group in term.groups:
            if group.startswith(table) and (table in ("scopes", "kinds") or not term.rejected):
                choices.setdefault(group, set()).add(term.key)
    return choices


def _stances(statement: Statement) -> tuple[set[str], set[str]]:
    terms = statement.terms
    return {t.key for t in terms if not t.rejected}, {t.key for t in terms if t.rejected}


def _subject(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if term.in_subject and not is_value(term)]


def _qualifier(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if term.in_qualifier and not is_value(term)]


def _shape(term: Term) -> str:
    """Equal for two durations, two versions, two paths, two addresses and so on."""
    number, _, unit = term.key.partition(" ")
    if unit:
        return "duration" if unit in _DURATIONS else unit[1:]
    return next(
        (mark for mark in ("://", "@", "/", "#", ":", "_", ".") if mark in number), term.kind
    )


def _sizes(terms: Iterable[Term]) -> set[int]:
    """How many digits each number has: two ports agree, and a port and a count do not."""
    return {len(term.key.partition(" ")[0]) for term in terms if term.kind == "number"}


def _lead_ins(statement: Statement, own: list[Term]) -> set[str]:
    """The words just before the last term of its own, which is most often the value."""
    words = statement.wording
    return {words[at - 1] for at in range(1, len(words)) if own and words[at] == own[-1].key}


def _modifies(statement: Statement, shared: set[str]) -> bool:
    """Whether a word of its own narrows a shared one, as "billing" does in "billing service"."""
    return any(
        first.key not in shared and not is_value(first) and second.key in shared
        for first, second in zip(statement.terms, statement.terms[1:], strict=False)
    )
