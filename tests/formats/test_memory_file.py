import pytest

from shomei_engine.errors import InvalidInput
from talaria_daemon.formats.memory_file import file_name, parse
from talaria_daemon.formats.rows import Row


def test_a_plain_file_needs_no_front_matter():
    assert parse(b"Use pnpm.\n", "a.md") == (None, Row("Use pnpm.", where="a.md"))
    assert parse(b"# Tools\n\nUse pnpm.", "a.md") == (None, Row("Use pnpm.", "Tools", where="a.md"))


@pytest.mark.parametrize("tags", ["[ci, 1.10]", "ci, 1.10", "\n- ci\n- 1.10", "\n\t- ci\n\t- 1.10"])
def test_front_matter_as_people_write_it(tags):
    text = (
        f"\ufeff\n--- \nID: lm_1\n\nKind: Failure # why\nResolved: Yes\nTags: {tags}\n---\nx\ny\n"
    )
    row = Row("x\ny", kind="failure", tags=("ci", "1.10"), resolved=True, where="a.md")
    assert parse(text.replace("\n", "\r\n").encode(), "a.md") == ("lm_1", row)


@pytest.mark.parametrize(
    "title",
    [
        "no",
        "null",
        "1.10",
        "Fix #12",
        "CI: flaky",
        "[WIP] x",
        '"a" or "b"',
        "!!python/name:os.system",
    ],
)
def test_a_title_stays_text(title):
    assert parse(f"---\ntitle: {title}\n---\nx".encode(), "a.md")[1].title == title


@pytest.mark.parametrize("written", ["'a b'", ">\n  a\n  b", "a\n  b", '"a b" # note'])
def test_a_title_may_be_yaml(written):
    assert parse(f"---\ntitle: {written}\n---\nx".encode(), "a.md")[1].title == "a b"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\n<<<<<<< HEAD\ntitle: a\n=======\n>>>>>>> b\n---\nx", "line 2: .*merge-conflict"),
        ("---\nid: lm_1\nUse pnpm.", "line 1: the front matter"),
        ("---\nkind: state\nKind: failure\n---\nx", "line 3: .*twice"),
        ("---\nid: ../../x\n---\nx", "id is malformed"),
        ("---\ntags: [a\n---\nx", "line 2: the tags"),
        ("---\nid: lm_1\n---\n\n", "blank"),
        pytest.param("---\ntags: " + "[" * 5000 + "\n---\nx", "nested", id="deep"),
        pytest.param("x" * (2**20 + 1), "1 MiB", id="huge"),
    ],
)
def test_a_broken_file_names_the_cause(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse(text.encode(), "a.md")


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Déjà vu: CI/CD?", "deja-vu-ci-cd"),
        ("../..", "memory"),
        ("部署", "memory"),
        ("CON.", "con"),
    ],
)
def test_file_names(title, slug):
    assert file_name(title, "lm_0a") == f"{slug}-lm_0a.md"
