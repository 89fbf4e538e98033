import msgspec
import pytest
from msgspec.structs import replace

from shomei_engine.inference.admission import admit, from_proposal
from shomei_engine.inference.claims import Claim
from shomei_engine.inference.extractor import extract


def facts(text):
    return [(c.subject, c.predicate, c.value, c.stance) for c in extract(text, "u")]


def test_a_move_ends_one_fact_and_starts_another():
    assert facts("I moved from Lund to Malta.") == [
        ("u", "lives_in", "Lund", "ends"),
        ("u", "lives_in", "Malta", "starts"),
    ]


def test_each_turn_has_its_own_speaker():
    assert facts("Ann: I use Git and Nix.\nuser: I still live in Ulm.") == [
        ("Ann", "uses", "Git", "asserts"),
        ("Ann", "uses", "Nix", "asserts"),
        ("u", "lives_in", "Ulm", "continues"),
    ]


def test_bounds_stay_as_written_and_claims_survive_encoding():
    text = "İ😀. I have worked at Acme since May 2020. I live in Ulm until June."
    claims = extract(text, None)
    assert [(c.since, c.until) for c in claims] == [("May 2020", None), (None, "June")]
    assert all(text[slice(*c.span)] == c.quote for c in claims)
    assert msgspec.json.decode(msgspec.json.encode(claims), type=list[Claim]) == claims


@pytest.mark.parametrize(
    "text",
    ["I live in Ulm?", "I don't live in Ulm.", "Maybe I live in Ulm.", "I will live in Ulm."],
)
def test_what_is_not_stated_is_refused_whoever_proposes_it(text):
    assert facts(text) == []
    assert from_proposal(text, "u", "I", "lives_in", "Ulm", "live in Ulm") is None


def test_code_and_endless_lines_hold_no_claims():
    assert facts("```\nI use Git.\n```\n" + "I use " * 200_000) == []


def test_a_proposal_must_be_grounded_in_the_text():
    text = "I quit fencing at Google."
    claim = from_proposal(text, "u", "I", "Plays sport", "fencing", "I quit fencing")
    assert (claim.subject, claim.predicate, claim.stance) == ("u", "plays_sport", "ends")
    assert not admit(text, replace(claim, span=(1, 15)))
    assert from_proposal(text, "u", "Bob", "plays", "fencing", "fencing") is None
    assert from_proposal(text, "u", "I", "uses", "Go", "at Google") is None
    assert from_proposal(text, "u", "I", "plays", "chess", "I play chess") is None
