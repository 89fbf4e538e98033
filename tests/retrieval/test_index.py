import random

import pytest

from shomei_engine.errors import InvalidInput
from shomei_engine.retrieval.features import encode, terms_only
from shomei_engine.retrieval.index import Doc, Index
from shomei_engine.retrieval.query import parse_query


def test_an_empty_index_finds_nothing(either_shelf):
    empty = either_shelf([])
    assert empty.search("anything") == []
    assert empty.index.nearest(encode(["anything"], empty.embedder)[0].summary, 3) == []


def test_adding_a_key_again_replaces_it(either_shelf, notes):
    made = either_shelf(notes)
    made.features[4] = made.features[3]
    made.index.add([Doc(4, made.features[3].summary, 1, None)])
    assert len(made.index) == len(notes)
    assert made.served("ECONNRESET") == []
    assert made.served("integer cents")[:2] == [4, 3]


def test_removal_wipes_the_vector_and_the_terms(shelf, notes):
    made = shelf(notes)
    made.index.remove([4, 4, 99])
    assert 4 not in made.keys("ECONNRESET")
    made.index.remove(range(len(notes)))
    table = made.index._table
    assert not table.vectors.any()
    assert not any(column.any() for column in table.columns.values())
    assert not any(block.size for block in table.postings._blocks.values())


def test_any_history_gives_the_same_results_as_a_fresh_load(either_shelf, notes):
    made, chance, live = either_shelf(notes), random.Random(1), set(range(len(notes)))
    for _ in range(60):
        keys = chance.sample(range(30), 4)
        if chance.random() < 0.6:
            made.index.add([Doc(key, made.docs[key % 6].summary, 1, None) for key in keys])
            live |= set(keys)
        else:
            made.index.remove(keys)
            live -= set(keys)
        assert set(made.keys("deploy the tests", limit=30)) <= live
    worn = made.search("deploy the tests", limit=30)
    made.index = Index()
    made.index.add([Doc(key, made.docs[key % 6].summary, 1, None) for key in sorted(live)])
    assert worn == made.search("deploy the tests", limit=30)


@pytest.mark.parametrize("hidden", [20, 2000])
@pytest.mark.parametrize("filters", [{"min_tier": 1}, {"until": 500.0}])
def test_filtered_documents_have_no_influence(either_shelf, notes, hidden, filters):
    texts = [f"{notes[n % 6]} Note {n}." for n in range(96)]
    made = either_shelf(texts, at=[float(n) for n in range(96)])
    before = made.search("how do I deploy", **filters)
    made.index.add([Doc(100 + n, made.docs[2].summary, 0, 501.0) for n in range(hidden)])
    assert made.search("how do I deploy", **filters) == before


def test_until_keeps_memories_that_have_no_time(either_shelf, notes):
    assert either_shelf(notes).served("ECONNRESET", until=0.0) == [4]


def test_min_cosine_drops_distant_documents(shelf, notes):
    assert shelf(notes).keys("how do I deploy to production", min_cosine=0.4) == [2]


def test_one_document_is_found_among_many_and_long_lists_are_ordered(either_shelf, notes):
    made = either_shelf(notes)
    made.index.add([Doc(6 * n + 1, made.docs[1].summary, 1, None) for n in range(1, 10_000)])
    made.index.add([Doc(60_004, made.docs[4].summary, 1, None)])
    assert made.served("RESIZE_POOL") == [60_004, 4]
    hits = made.search("run the tests", limit=1000)
    assert len({hit.key for hit in hits}) == 1000
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_documents_without_vectors_or_details_are_still_served(shelf, notes):
    made = shelf(notes)
    bare = terms_only(made.docs[5].summary)
    assert bare == encode([notes[5]], None)[0].summary
    made.index.add([Doc(5, bare, 1, None)])
    made.details = lambda keys: [b""] * len(keys)
    first = made.search("install a dependency with npm")[0]
    assert (first.key, first.cosine, first.relevant) == (5, 0.0, True)
    assert made.served("how do I deploy to production") == [2]


def test_a_query_and_an_index_may_differ_in_having_vectors(shelf, notes):
    made = shelf(notes)
    plain = parse_query("ECONNRESET", None)
    assert made.index.search(plain, 1, details=made.details, depth=5)[0].key == 4
    made.index = Index()
    made.index.add([Doc(doc.key, terms_only(doc.summary), 1, None) for doc in made.docs])
    assert made.served("ECONNRESET") == [4]
    assert made.index.nearest(made.docs[4].summary, 1)[0].key == 4


def test_a_vector_of_another_size_changes_nothing(shelf, notes):
    made = shelf(notes)
    with pytest.raises(InvalidInput):
        made.index.add([Doc(4, made.docs[0].summary + b"\1" * 8, 1, None)])
    assert made.served("ECONNRESET") == [4]


def test_nearest_finds_a_rewording(either_shelf, notes):
    made = either_shelf(notes)
    (new,) = encode(["Install dependencies with pnpm and never with npm."], made.embedder)
    assert [hit.key for hit in made.index.nearest(new.summary, 3) if hit.relevant] == [5]
