"""The verb phrases that state a relation, and what their tense says about it."""

import re
from typing import Literal

import msgspec

from shomei_engine.inference import words
from shomei_engine.inference.claims import Stance
from shomei_engine.inference.words import any_of

Form = Literal["present", "ing", "past", "passive", "starts", "ends"]


class Verb(msgspec.Struct, frozen=True):
    predicate: str
    form: Form


# These four stand for a predicate that depends on the rest of the clause.
MOVE, REPLACE, SET, IS = "<move>", "<replace>", "<set>", "<is>"

# Each verb is written as its plain, third-person, -ing and past forms, then its particles.
_STATES = {
    "lives_in": ["live lives living lived: in", "reside resides residing resided: in"],
    "works_at": ["work works working worked: at, for"],
    "works_as": ["work works working worked: as", "serve serves serving served: as"],
    "works_on": ["work works working worked: on"],
    "studies_at": ["study studies studying studied: at"],
    "reports_to": ["report reports reporting reported: to"],
    "comes_from": ["come comes - -: from"],
    "prefers": ["prefer prefers preferring preferred"],
    "likes": [
        "like likes liking liked",
        "love loves loving loved",
        "enjoy enjoys enjoying enjoyed",
    ],
    "dislikes": ["dislike dislikes - disliked", "hate hates - hated", "detest detests - -"],
    "uses": ["use uses using used"],
    "runs_on": ["run runs running ran: on", "listen listens listening listened: on"],
    "depends_on": ["depend depends depending depended: on", "rely relies relying relied: on"],
    "is_set_to": ["default defaults - defaulted: to"],
    "maintains": ["maintain maintains maintaining maintained"],
    "owns": ["own owns - owned"],
    "leads": ["lead leads leading led"],
    "manages": ["manage manages managing managed"],
    "speaks": ["speak speaks - -"],
}
_FIXED: dict[Form, dict[str, str]] = {
    "present": {
        "dislikes": "can't stand, cannot stand",
        IS: "is, are, am, 'm, be, been, was, became",
    },
    "passive": {
        "lives_in": "based in",
        "works_at": "employed by, employed at",
        "comes_from": "from",
        "likes": "a fan of, a big fan of, a huge fan of, fond of",
        "uses": "built with, built on, powered by, backed by",
        "runs_on": "hosted on, hosted at, deployed on, deployed to",
        "written_in": "written in, implemented in",
        "is_set_to": "set to, configured to, pinned to, capped at",
        "married_to": "married to",
        "allergic_to": "allergic to",
    },
    "starts": {
        "lives_in": "settled in",
        "works_at": "joined, rejoined, started at, hired by, hired at, a job at, a new job at",
        "works_as": "promoted to",
        "uses": "adopted, standardized on, standardised on",
        "written_in": "rewritten in, ported to",
        MOVE: "moved, relocated, switched, migrated, upgraded, downgraded, transitioned",
        REPLACE: "replaced, swapped",
        SET: "set, changed, raised, lowered, increased, decreased, reduced, bumped, updated",
    },
    "ends": {
        "lives_in": "moved out of, moved away from",
        "works_at": "left, quit, resigned from, retired from, quit my job at, left my job at",
        "uses": "dropped, ditched, abandoned, gave up on, moved off, migrated off",
    },
}
# The simple past of these tells of a period. "I used grep" and "I liked it" tell of one occasion.
_LASTING = ("lives_in", "works_at", "works_as", "studies_at", "reports_to", "runs_on")


def _table() -> dict[str, Verb]:
    table = {
        phrase: Verb(predicate, form)
        for form, entries in _FIXED.items()
        for predicate, phrases in entries.items()
        for phrase in phrases.split(", ")
    }
    forms: tuple[Form, ...] = ("present", "present", "ing", "past")
    for predicate, verbs in _STATES.items():
        for verb in verbs:
            spellings, _, particles = verb.partition(": ")
            for spelling, form in zip(spellings.split(), forms, strict=True):
                for particle in particles.split(", ") if spelling != "-" else ():
                    table[f"{spelling} {particle}".strip()] = Verb(predicate, form)
    return table


VERBS = _table()
VERB = re.compile(rf"(?:(?<!\S)|(?='m )){any_of(frozenset(VERBS))}(?= )")
_AUXILIARIES = words.BE | words.WAS | words.HAVE | words.ADVERBS
_AUXILIARIES |= {"no longer", "used to", "do", "does", "don't", "doesn't", "not", "isn't", "aren't"}
_AUXILIARIES |= {
    "stopped",
    "quit",
    "started",
    "began",
    "got",
    "took",
    "continues to",
    "continue to",
}
# The auxiliary verbs and adverbs that end the words before a verb.
AUXILIARIES = re.compile(rf"(?:(?:(?<!\S)|(?=')){any_of(_AUXILIARIES)} )*$")
_NEGATED = re.compile(r"\bnot\b|n't\b")


def stance_of(verb: Verb, auxiliaries: str, clause: str) -> Stance | None:
    """What the tense says of the fact, or None if it does not state one. Texts are folded."""
    said = set(auxiliaries.split())
    be, was, have = (bool(said & forms) for forms in (words.BE, words.WAS, words.HAVE))
    begun, stopped = bool(said & {"started", "began"}), bool(said & {"stopped", "quit"})
    if verb.form in ("ing", "passive") and not (be or was or begun or stopped):
        return None
    if _NEGATED.search(auxiliaries):
        return "ends" if words.ANYMORE.search(clause) else None
    if stopped or "no longer" in auxiliaries or "used to" in auxiliaries:
        return "ends" if verb.form not in ("starts", "ends") else None
    if verb.form in ("starts", "ends"):
        return "starts" if verb.form == "starts" else "ends"
    if begun or (was and verb.predicate == "is_set_to"):
        return "starts"
    if verb.form == "past" and (have or "'s" in said):
        return "continues" if re.search(r"\b(?:since|for|always)\b", clause) else None
    if verb.form == "past" and (be or was):
        return None
    if verb.form == "past" or (was and verb.predicate != "written_in"):
        over = re.search(r"\b(?:until|till|previously|formerly)\b", clause)
        return "ends" if over or (verb.predicate in _LASTING and not was) else None
    return "continues" if "been" in said else "asserts"
