import sqlite3
from contextlib import closing

import pytest

from shomei_engine.errors import InvalidInput
from talaria_daemon.formats.reading import read


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def contents(parsed):
    return [row.content for row in parsed.rows]


def test_claude_code_memory(tmp_path):
    lay_out(
        tmp_path / "projects",
        {
            "-src-shop/memory/MEMORY.md": "# Memory Index\n- [DB](db.md) — hook\n- CI is slow.",
            "-src-shop/memory/db.md": "---\nname: db\ndescription: Tests: use a real database\n"
            "metadata:\n  type: feedback\n---\n\nNo mocks.\n\n**Why:** they hid a bug.\n",
            "-src-blog/memory/MEMORY.md": "Posts are in Markdown.",
        },
    )
    parsed = read(tmp_path / "projects/-src-shop/memory")
    assert (parsed.format, parsed.skipped) == ("claude-code", [])
    assert contents(parsed) == ["CI is slow.", "No mocks.\n\n**Why:** they hid a bug."]
    assert (parsed.rows[1].title, parsed.rows[1].tags) == (
        "Tests: use a real database",
        ("feedback",),
    )
    assert read(tmp_path, project="Shop") == read(tmp_path / "projects/-src-shop") == parsed
    with pytest.raises(InvalidInput, match="'-src-blog', '-src-shop'"):
        read(tmp_path)


HANDBOOK = """\
# Task Group: shop checkout
scope: payments
applies_to: cwd=/src/shop; reuse_rule=this checkout

## Task 1: fix totals, success
### rollout_summary_files
- rollout_summaries/a.md (cwd=/src/shop)
### keywords
- totals, cents

## Reusable knowledge
- Prices are in cents. [Task 1]

## Failures and how to do differently
- Floats broke the totals. [Task 1][Task 2]

# Task Group: blog
applies_to: cwd=/src/blog; reuse_rule=any

## Reusable knowledge
- Posts are in Markdown.
"""


def test_codex_memory(tmp_path):
    lay_out(
        tmp_path / "memories",
        {
            "MEMORY.md": HANDBOOK,
            "memory_summary.md": "v1\n\n## User preferences\n- Short answers.\n\n"
            "## What's in Memory\n### shop\n- totals",
            "raw_memories.md": "Raw.",
            "skills/ship/SKILL.md": "---\nname: ship\n---\nRun make ship.",
            "extensions/ad_hoc/notes/a.md": "Use British spelling.",
        },
    )
    parsed = read(tmp_path, project="shop")
    assert [(row.kind, row.resolved, row.content) for row in parsed.rows] == [
        ("state", False, "shop checkout: Prices are in cents."),
        (
            "failure",
            True,
            "shop checkout > Failures and how to do differently: Floats broke the totals.",
        ),
        ("state", False, "User preferences: Short answers."),
        ("procedure", False, "Run make ship."),
        ("state", False, "Use British spelling."),
    ]
    (blog,) = read(tmp_path / "memories/MEMORY.md", project="/src/blog").rows
    assert blog.where == "MEMORY.md line 21"
    with pytest.raises(InvalidInput, match="'/src/blog', '/src/shop'"):
        read(tmp_path / "memories")


def test_a_folder_of_markdown_does_not_follow_links(tmp_path):
    lay_out(
        tmp_path,
        {
            "private": "Private.",
            "team/a.md": "---\nkind: failure\n---\nA.\n\nB.",
            "team/x/b.md": "C.",
        },
    )
    (tmp_path / "team/link.md").symlink_to(tmp_path / "private")
    parsed = read(tmp_path / "team")
    assert contents(parsed) == ["A.\n\nB."]
    assert parsed.skipped == ["x: a subfolder", "link.md: a symbolic link"]


@pytest.fixture
def claude_mem(tmp_path):
    """A database that is open, with its rows still in the write-ahead log."""
    with closing(sqlite3.connect(tmp_path / "claude-mem.db")) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE observations (project, merged_into_project, type, title, narrative,
                facts, concepts, created_at_epoch);
            CREATE TABLE session_summaries (project, request, learned, created_at_epoch);
            INSERT INTO observations VALUES
                ('shop/fix', 'shop', 'bugfix', 'Totals', 'Floats broke totals.', '["Use cents"]',
                    '["gotcha"]', 1767225600000),
                ('blog', NULL, 'discovery', 'Posts', printf('%.9000c', 'x'), 'bare', NULL, 1);
            INSERT INTO session_summaries VALUES
                ('shop', 'Speed up CI', 'The cache was off.', 1), ('shop', 'Hello', NULL, 1);
        """)
        yield database


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".db-shm"}


@pytest.mark.parametrize("running", [True, False])
def test_claude_mem_is_read_without_being_changed(tmp_path, claude_mem, running):
    if not running:
        claude_mem.close()
    before = snapshot(tmp_path)
    parsed = read(tmp_path, project="shop")
    assert contents(parsed) == ["Floats broke totals.\n\n- Use cents", "The cache was off."]
    fix = parsed.rows[0]
    assert (fix.title, fix.kind, fix.resolved) == ("Totals", "failure", True)
    assert (fix.tags, fix.created_at) == (("bugfix", "gotcha"), 1767225600)
    assert len(parsed.skipped) == 1
    assert snapshot(tmp_path) == before


def test_claude_mem_projects(tmp_path, claude_mem):
    path = tmp_path / "claude-mem.db"
    for project, cause in ((None, "several projects"), ("other", "no project")):
        with pytest.raises(InvalidInput, match=f"{cause}.*'blog', 'shop'"):
            read(path, project=project)
    assert "".join(contents(read(path, project="BLOG"))) == "x" * 9000 + "\n\n- bare"
    assert len(read(path, project="*").rows) == 4


def test_other_databases_are_refused(tmp_path, save):
    with closing(sqlite3.connect(tmp_path / "a #1?.db")) as database:
        database.execute("CREATE TABLE history (id)")
    with pytest.raises(InvalidInput, match="no observations table"):
        read(tmp_path / "a #1?.db")
    with pytest.raises(InvalidInput, match="cannot be read as a claude-mem database"):
        read(save("cut.db", b"SQLite format 3\0" + b"x" * 200))
