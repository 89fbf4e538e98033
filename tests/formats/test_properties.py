import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from shomei_engine.errors import InvalidInput
from talaria_daemon.formats import memory_file
from talaria_daemon.formats.reading import read
from talaria_daemon.formats.rows import KINDS, LAST_TIME, Row, check, is_blank
from talaria_daemon.formats.writing import EXPORT_FORMATS, write

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

SYNTAX = [
    *"\n\n\n\r\t \x85\u2028\ufeff\"'\\[]{}:,#&*|>!%@",
    *("\n\n", "---\n", "## ", "# ", "- ", "1. ", "    ", "```", "~~~", "|---|\n", "===\n", "**"),
    *("<!-- talaria {} -->\n", "<!-- /talaria -->\n", "<!--", "-->", "<<<<<<< ", ">>>>>>> "),
    *("&#x000D;", "&#x0026", "id: ", "title: ", "tags: ", "name: ", "type: ", "null", "word"),
]


def texts(size):
    parts = st.sampled_from(SYNTAX) | st.characters(codec="utf-8", exclude_characters="\0")
    return st.lists(parts, max_size=30).map(lambda found: "".join(found)[:size])


def visible(size):
    return texts(size).map(lambda text: "x" if is_blank(text) else text)


rows = st.builds(
    Row,
    content=visible(8192),
    title=texts(256),
    kind=st.sampled_from(KINDS),
    tags=st.lists(visible(64), max_size=3).map(tuple),
    pinned=st.booleans(),
    resolved=st.booleans(),
    created_at=st.none() | st.floats(0, LAST_TIME - 1),
)


@pytest.mark.parametrize("format", EXPORT_FORMATS)
@seeded
@given(written=st.lists(rows, max_size=3), line_end=st.sampled_from(["\n", "\r\n", " \n"]))
def test_an_export_reads_back_exactly(save, format, written, line_end):
    path = save("export", write(written, format).replace("\n", line_end))
    assert [replace(row, where="") for row in read(path).rows] == written


@seeded
@given(rows)
def test_a_mirror_file_reads_back_exactly(row):
    text = memory_file.render(row, "lm_1")
    assert memory_file.parse(text.encode(), "") == ("lm_1", row)
    assert yaml.safe_load(text.split("\n---\n")[0]).get("title", "") == row.title
    assert re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,60}\.md", memory_file.file_name(row.title, "lm_1"))


KEYS = ["content", "memory", "results", "data", "payload", "tags", "categories", "created_at"]
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(SYNTAX),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
).map(json.dumps)
front_matter = st.builds(
    "---\ntitle: {}\ntags: {}\n---\n{}".format, texts(30), texts(30), texts(99)
)


@pytest.mark.parametrize("format", [None, "markdown", "mem0", "codex"])
@seeded
@given(text=texts(2000) | documents | front_matter)
def test_any_file_gives_valid_rows_or_a_refusal_that_names_it(save, format, text):
    try:
        for row in read(save("fuzzed", text), format).rows:
            check(row)
    except InvalidInput as error:
        assert str(error).startswith("fuzzed")


STARTS = ["", "", "\n", "- ", "  - ", "1. ", "2. ", "> ", "    ", "```\n", "|a|\n|-|\n|", "## H\n"]


@seeded
@given(st.lists(st.tuples(st.sampled_from(STARTS), st.sampled_from([1, 9, 900]), st.booleans())))
def test_splitting_notes_loses_no_word(save, lines):
    text = "".join(
        start + " ".join(f"w{number}x{word}" for word in range(count)) + ":" * colon + "\n"
        for number, (start, count, colon) in enumerate(lines)
    )
    kept = " ".join(row.content for row in read(save("a.md", text)).rows)
    assert set(re.findall(r"w\d+x\d+", kept)) == set(re.findall(r"w\d+x\d+", text))
