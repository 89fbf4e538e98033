"""Read one clause: a subject, a verb, and the facts that the rest of it states."""

import re

import msgspec

from shomei_engine.inference import words
from shomei_engine.inference.claims import Stance
from shomei_engine.inference.phrases import (
    is_literal,
    is_name,
    subject_of,
    value_of,
    without_opening,
)
from shomei_engine.inference.sentences import fold
from shomei_engine.inference.verbs import (
    AUXILIARIES,
    IS,
    MOVE,
    REPLACE,
    SET,
    VERB,
    VERBS,
    stance_of,
)

CODEWORD = "declares_codeword"

_CHANGE = re.compile(
    r"(?:(?P<thing>.+?) )??(?:back |over )?(?:from (?P<old>.+?) )?(?:over )?to (?P<new>.+)"
)
_SWAP = re.compile(r"(?P<old>.+?) (?:with|for|by) (?P<new>.+)")
_SUCCESSOR = re.compile(r" (?:in favou?r of|for(?= [A-Z])) (.+)")
_EMPLOYER = re.compile(r" (?:at|for(?= [A-Z])) (.+)")
_ROLE = re.compile(r" as (an? .+)")
_ATTRIBUTE_OF = re.compile(r"[Tt]he (.+?) (?:of|for) (.+)")
_COPULA_CUE = re.compile(r"(?:(?:still|now|currently|no longer|actually|also|called|named) )*")
_CALL_ME = re.compile(r"(?:[Pp]lease |[Yy]ou can |[Jj]ust )?[Cc]all me (.+)")
# After these verbs an ordinary noun is seldom an employer or a tool: "left the room".
_NEEDS_NAME = {"left", "quit", "joined", "rejoined", "dropped", "adopted", "abandoned", "from"}
_NEEDS_NAME |= {"started at", "come from", "comes from", "settled in", "moved out of"}
_OF_PEOPLE = {"lives_in", "works_at", "works_as", "works_on", "comes_from"}
_PLACES_IN_WORK = ("branch", "tab", "window", "folder", "directory", "file", "task")
_TASTES = {"prefers", "likes", "dislikes"}
_CLOCK = re.compile(r"[\d:]+ ?(?:[ap]m)?")
_ORIGIN = re.compile(r" from (.+)")
_ROLE_OF = re.compile(r"(?:my|our|[A-Z]\w*['’]s) .+")


class Fact(msgspec.Struct, frozen=True):
    subject: str
    predicate: str
    value: str
    stance: Stance


class Reading(msgspec.Struct, frozen=True):
    """A clause's grammatical subject, for later clauses to borrow, and its facts."""

    subject: str
    facts: list[Fact]


def read_clause(
    clause: str, speaker: str, previous: str | None, implied: str | None
) -> Reading | None:
    """`previous` is what "she" means, and `implied` the subject of a clause that has none."""
    if (called := _CALL_ME.match(clause)) and is_name(name := value_of(called[1]) or ""):
        return Reading(speaker, [Fact(speaker, "name", name, "asserts")])
    folded, reading = fold(clause), None
    for found in VERB.finditer(folded):
        auxiliaries = AUXILIARIES.search(folded, 0, found.start())
        lead = auxiliaries.start() if auxiliaries else found.start()
        phrase = without_opening(clause[:lead].strip())
        if of := _ATTRIBUTE_OF.fullmatch(phrase):
            phrase = f"{of[2]}'s {of[1]}"
        subject = subject_of(phrase, speaker, previous) if phrase else implied
        if subject is None:
            continue
        stance = stance_of(VERBS[found[0]], folded[lead : found.start()], folded)
        rest = clause[found.end() :].strip()
        facts = _facts(subject, found[0], rest, stance, speaker) if stance else []
        reading = Reading(subject, facts) if facts or reading is None else reading
        if facts:
            break
    return reading


def _facts(subject: str, verb: str, rest: str, stance: Stance, speaker: str) -> list[Fact]:
    predicate = VERBS[verb].predicate
    if predicate == IS:
        return _copula(subject, verb, rest, stance, speaker)
    if predicate in (MOVE, SET, REPLACE):
        return _change(subject, verb, rest, speaker)
    value = value_of(rest.removeprefix("to ") if predicate in _TASTES else rest)
    if value is None or not _is_plausible(subject, verb, value, speaker):
        return []
    if predicate == "is_set_to":
        return [_setting(subject, value, stance)]
    facts = [Fact(subject, predicate, value, stance)]
    if predicate == "works_at":
        facts += _also(_ROLE, rest, subject, "works_as", stance)
    elif predicate == "works_as":
        facts += _also(_EMPLOYER, rest, subject, "works_at", stance)
    elif predicate == "uses" and VERBS[verb].form == "ends":
        facts += _also(_SUCCESSOR, rest, subject, "uses", "starts")
    return facts


def _is_plausible(subject: str, verb: str, value: str, speaker: str) -> bool:
    """Rule out a verb's other senses: "the fix works as expected", "sounds like a plan"."""
    predicate = VERBS[verb].predicate
    if verb in _NEEDS_NAME and not _is_proper(value):
        return False
    if verb == "like" and subject != speaker and not _is_person(subject.partition("'s ")[2]):
        return False
    # A user name has no capital, so a named place or employer is evidence enough.
    someone = (
        subject == speaker or _is_person(subject) or (is_name(value) and not _is_time(subject))
    )
    if (predicate in _OF_PEOPLE and not someone) or value.startswith("too "):
        return False
    if predicate == "works_at":
        return not (_is_time(value) or value == "home" or _CLOCK.fullmatch(value))
    return predicate != "works_as" or not value.endswith("ed")


def _is_person(subject: str) -> bool:
    """Whether a subject could be someone: a name, or a word such as "sister" or "team"."""
    noun = subject.rpartition(" ")[2]
    is_kind = {fold(noun), fold(noun).removesuffix("s")} & (words.PEOPLE | words.JOBS)
    return bool(is_kind) or (is_name(noun) and not _is_time(noun))


def _copula(subject: str, verb: str, rest: str, stance: Stance, speaker: str) -> list[Fact]:
    """ "X is a nurse", "X's Y is Z" and "the Y is Z"."""
    cue = _COPULA_CUE.match(rest)
    if cue:
        stance = "ends" if "no longer" in cue[0] else stance
        rest = rest[cue.end() :]
    value = value_of(rest)
    bare_be = verb == "be" and stance != "ends"
    if value is None or bare_be or (verb == "was" and " until " not in rest):
        return []
    stance = "starts" if verb == "became" else "ends" if verb == "was" else stance
    owner, _, attribute = subject.rpartition("'s ")
    noun = fold(attribute).split()[-1]
    if fold(attribute).replace(" ", "").endswith("codeword"):
        return [Fact(owner or speaker, CODEWORD, value, stance)]
    if not owner and is_name(subject) and subject != speaker and _ROLE_OF.fullmatch(value):
        # "Grace is my manager" is "my manager is Grace".
        role = subject_of(value, speaker, None)
        return [_setting(role, subject, stance)] if role and not _is_time(subject) else []
    if rest.startswith(("a ", "an ", "the ")) and fold(value).split()[-1] in words.JOBS:
        job = Fact(subject, "works_as", value, stance)
        return [job, *_also(_EMPLOYER, rest, subject, "works_at", stance)]
    if noun in words.NOT_ATTRIBUTES or subject == speaker or VERB.match(fold(rest)):
        return []
    opener = value.split()[0]
    chosen = rest[0] in '`"' or re.match("favou?rite|preferred", fold(attribute))
    describes = opener in words.DESCRIPTIONS or re.fullmatch(r"[a-z]{2,}(?:ed|ing)", opener)
    named = is_literal(value) or noun in words.SETTINGS | words.ATTRIBUTES
    if not chosen and (describes or not named):
        return []
    if owner or noun in words.SETTINGS or "_" in subject or value[0].isdigit():
        return [_setting(subject, value, stance)]
    return []


def _change(subject: str, verb: str, rest: str, speaker: str) -> list[Fact]:
    """ "Moved [a thing] from X to Y", "set a thing to Y" and "replaced X with Y"."""
    kind = VERBS[verb].predicate
    found = (_SWAP if kind == REPLACE else _CHANGE).fullmatch(rest)
    new = value_of(found["new"]) if found else None
    if found is None or new is None:
        return []
    origin = _ORIGIN.search(found["new"])
    old = value_of(found["old"] or (origin[1] if origin else ""))
    thing = found.groupdict().get("thing")
    if thing:
        named = subject_of(thing, speaker, None)
        if named is None:
            return []
        subject = named
    changes: list[tuple[str, Stance]] = [(old, "ends")] if old else []
    changes.append((new, "starts"))
    if kind == SET and subject != speaker:
        return [_setting(subject, value, stance) for value, stance in changes]
    person = subject == speaker or (not thing and _is_person(subject))
    predicate = _moved(verb, [value for value, _ in changes], person)
    return [Fact(subject, predicate, *change) for change in changes] if predicate else []


def _moved(verb: str, values: list[str], person: bool) -> str | None:
    """What changed, going by the values: a home, an employer, a host or a tool."""
    heads = {fold(value).split()[0] for value in values}
    if (
        any(map(_is_time, values))
        or values[-1][0].isdigit()
        or values[-1].endswith(_PLACES_IN_WORK)
    ):
        return None
    if heads & words.HOSTS and not person:
        return "runs_on"
    if heads & words.EMPLOYERS and person and verb in ("moved", "switched"):
        return "works_at"
    if verb not in ("moved", "relocated"):
        return "uses"
    if heads & words.TOOLS or any(re.search(r"[a-z][A-Z]|\d", value) for value in values):
        return "uses"
    if not all(value[0].isupper() for value in values):
        return None
    return "lives_in" if person else "uses"


def _setting(subject: str, value: str, stance: Stance) -> Fact:
    owner, _, attribute = subject.rpartition("'s ")
    if not owner:
        return Fact(subject, "is_set_to", value, stance)
    predicate = "_".join(fold(attribute).removeprefix("new ").removeprefix("current ").split())
    return Fact(owner, CODEWORD if predicate == "codeword" else predicate, value, stance)


def _also(
    pattern: re.Pattern[str], rest: str, subject: str, predicate: str, stance: Stance
) -> list[Fact]:
    found = pattern.search(rest)
    value = value_of(found[1]) if found else None
    return [Fact(subject, predicate, value, stance)] if value and not _is_time(value) else []


def _is_proper(value: str) -> bool:
    return (value[0].isupper() or value in words.TOOLS) and not _is_time(value)


def _is_time(value: str) -> bool:
    return bool(words.TIMES.intersection(fold(value).split()))
