import pytest

from shomei_engine.errors import InvalidInput
from talaria_daemon.formats.reading import read

NOTES = """\
# CLAUDE.md

This file provides guidance to Claude Code when working with code in this repository.

@docs/style.md

- [Never](#never)

## Stack
- React 19
- Vite
- Postgres

## Never
- Push to main without a review.
- Edit generated files:
  - `api/client.ts`
  - `db/schema.rb`

<!-- ask about
this later -->

Release
-------

Cut a release like so:

1. Bump the version.
2. Tag it:

   ```sh
   # not a heading
   git tag v1
   ```

This takes an hour.

### Ports in C#
| Service | Port |
|---|---|
| api | 8080 |

## 部署 ##
周五不要部署。

Staging is reset
every night.
"""
MEMORIES = [
    "Stack:\n- React 19\n- Vite\n- Postgres",
    "Never: Push to main without a review.",
    "Never: Edit generated files:\n  - `api/client.ts`\n  - `db/schema.rb`",
    "Release: Cut a release like so:\n1. Bump the version.\n2. Tag it:\n\n"
    "   ```sh\n   # not a heading\n   git tag v1\n   ```\n\nThis takes an hour.",
    "Release > Ports in C#:\n| Service | Port |\n|---|---|\n| api | 8080 |",
    "部署: 周五不要部署。",
    "部署: Staging is reset\nevery night.",
]


@pytest.fixture
def split(save):
    return lambda text: [row.content for row in read(save("CLAUDE.MD", text)).rows]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "  \n"])
@pytest.mark.parametrize("start", ["", "\ufeff", "\n\n"])
def test_notes_become_memories_that_stand_alone(split, start, line_end):
    assert split(start + NOTES.replace("\n", line_end)) == MEMORIES


def test_places_kinds_and_what_was_left_out(save):
    parsed = read(save("CLAUDE.md", NOTES))
    assert [row.kind for row in parsed.rows].index("procedure") == 3
    assert parsed.rows[1].where == "CLAUDE.md line 15"
    assert [note.split(":")[0].split()[-1] for note in parsed.skipped] == ["3", "5", "7", "20"]


@pytest.mark.parametrize("lead_in", ["Do not:", "**Forbidden**", "Avoid"])
def test_a_long_list_repeats_its_lead_in(split, lead_in):
    items = [f"- touch the table number {n} by hand in production" for n in range(20)]
    assert split("\n".join([lead_in, *items])) == [f"{lead_in}\n{item}" for item in items]


def test_a_lead_in_of_two_paragraphs_is_repeated_whole(split):
    items = [f"- touch the table number {n} by hand in production" for n in range(20)]
    lead_in = "**Never**\n\nOn Fridays:"
    assert split("\n".join([lead_in, *items])) == [f"{lead_in}\n{item}" for item in items]


@pytest.mark.parametrize(
    ("head", "line", "tail"),
    [
        ("Ports:\n\n| a | b |\n|---|---|\n", "| service {} | 80 |", ""),
        ("Run:\n\n```sh\n", "echo {}", "\n```"),
        ("Hosts:\n", "  - host {}", ""),
    ],
)
def test_long_blocks_repeat_their_heads(split, head, line, tail):
    lines = [line.format(n) for n in range(2000)]
    bullet = "- " if line.startswith(" ") else ""
    pieces = split(bullet + head + "\n".join(lines) + tail)
    assert len(pieces) > 1
    assert all(piece.startswith(head) and piece.endswith(tail) for piece in pieces)
    bodies = [piece.removeprefix(head).removesuffix(tail) for piece in pieces]
    assert "\n".join(bodies).split("\n") == lines


@pytest.mark.parametrize("sentence", ["One more sentence here. ", "这是一句话。"])
def test_long_prose_is_split_between_sentences(split, sentence):
    pieces = split(sentence * 2000)
    assert sum(piece.count(sentence.strip()) for piece in pieces) == 2000


def test_front_matter_gives_context_and_tags(save):
    text = "---\nTitle: API rules\nglobs: *.ts\ntags:\n  - api\n---\n- Validate every input.\n"
    (row,) = read(save("api.mdc", text)).rows
    assert (row.content, row.tags) == ("API rules (for *.ts): Validate every input.", ("api",))
    assert row.where == "api.mdc line 7"


def test_rules_and_unclosed_comments_hide_nothing(split):
    assert split("---\nUse pnpm here.\n\n---\n<!-- open\n\nUse uv.") == [
        "Use pnpm here.",
        "<!-- open",
        "Use uv.",
    ]
    assert split("<!-- a --> Use uv.") == ["Use uv."]


def test_a_heading_with_nothing_under_it_is_reported(save):
    parsed = read(save("a.md", "## Later\n## Build\nUse make."))
    assert parsed.skipped == ["a.md line 1: a heading with nothing under it"]


def test_conflict_markers_are_refused_outside_code(split):
    conflict = "<<<<<<< HEAD\nUse npm.\n=======\nUse pnpm.\n>>>>>>> main\n"
    with pytest.raises(InvalidInput, match="line 2: this is a merge-conflict"):
        split("# Build\n" + conflict)
    assert split(f"```\n{conflict}```") == [f"```\n{conflict}```"]


def test_an_export_can_be_edited_by_hand(split):
    exported = '<!-- talaria {"kind": "state"} -->\n\nUse uv.\n\n<!-- /talaria -->\n'
    assert split(exported + "## CI\n- Runs on every push.") == [
        "Use uv.",
        "CI: Runs on every push.",
    ]
    with pytest.raises(InvalidInput, match="line 6: this memory is not closed"):
        split(exported + exported.replace("<!-- /talaria -->", "") + exported)
    with pytest.raises(InvalidInput, match="line 6: the kind is unknown"):
        split(exported + exported.replace("state", "other"))
