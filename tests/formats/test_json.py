import json
import os
from pathlib import Path

import pytest

from shomei_engine.errors import InvalidInput, NotFound, TooLarge
from talaria_daemon.formats import reading, text_files
from talaria_daemon.formats.reading import read
from talaria_daemon.formats.writing import write

ROW = {"content": "Сборка: 使用 pnpm", "kind": "standing_instruction", "tags": ["a", "b"]}
LINE = json.dumps(ROW, ensure_ascii=False) + "\n"
NEW_YEAR = 1767225600


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LINE + "\ufeff" + LINE,
        (LINE * 2).replace("\n", "\r\n"),
        (LINE * 2).replace("\n", "\r"),
        f"\n  \n{LINE}\n// a comment\n{LINE.strip()}",
        json.dumps(ROW, indent=2) * 2,
        json.dumps([ROW, ROW]),
        '{"Content":"Сборка: 使用 pnpm","KIND":"Standing Instruction","Tags":"a, b"}\n' * 2,
        (json.dumps(ROW | {"id": 7, "trust": "verified", "title": None}) + "\n") * 2,
    ],
)
@pytest.mark.parametrize("name", ["notes.JSONL", "notes"])
def test_files_as_people_save_them(save, name, text):
    assert write(read(save(name, text)).rows, "jsonl") == LINE * 2


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"content": "private"', "not valid JSON"),
        ("private", "not valid JSON"),
        ('{"content": "private", }', "(?i:trailing comma)"),
        ('"private"', "expected an object"),
        ('{"title": "private"}', 'no "content"'),
        ('{"content": 5}', "must be text"),
        ('{"content": "private", "content": "b"}', "twice"),
        ('{"content": "private", "Content": "b"}', "twice"),
        ('{"content": "private\\ud800"}', "surrogate"),
        ('{"content": "x", "kind": "private"}', "kind"),
        ('{"content": "x", "pinned": "private"}', "true or false"),
        ('{"content": "x", "tags": [["private"]]}', "list of text"),
        ('{"content": "x", "created_at": "01/02/2026"}', "not a time"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_row_is_named_by_line(save, bad, cause):
    with pytest.raises(InvalidInput, match=f"^notes.jsonl line 3: .*{cause}") as caught:
        read(save("notes.jsonl", f"{LINE}\n{bad}\n{LINE}"))
    assert "private" not in str(caught.value)


@pytest.mark.parametrize(
    "time", [NEW_YEAR, NEW_YEAR * 1000, "2026-01-01", "20260101", "2026-01-01T01:00:00+01:00"]
)
def test_times(save, time):
    (row,) = read(save("a.jsonl", json.dumps({"content": "x", "createdAt": time}))).rows
    assert row.created_at == NEW_YEAR


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.md"])
def test_other_encodings_are_named(save, name, encoding):
    with pytest.raises(InvalidInput, match=r"line 1: .*Save it as UTF-8"):
        read(save(name, '{"content": "café"}'.encode(encoding)))


def test_limits(save, monkeypatch):
    huge = save("huge.jsonl", "")
    os.truncate(huge, text_files.MAX_FILE_BYTES + 1)
    with pytest.raises(TooLarge, match="256 MiB"):
        read(huge)
    monkeypatch.setattr(reading, "MAX_ROWS", 2)
    assert len(read(save("a.jsonl", LINE * 2)).rows) == 2
    with pytest.raises(TooLarge, match="over 2 memories"):
        read(save("a.jsonl", LINE * 3))


def test_wrong_paths_and_formats(save, tmp_path):
    with pytest.raises(NotFound):
        read(tmp_path / "absent.jsonl")
    with pytest.raises(InvalidInput, match="--format"):
        read(save("a.csv", "content,kind\nx,state\n"))
    with pytest.raises(InvalidInput, match="Unpack"):
        read(save("export.zip", b"PK\x03\x04"))
    assert read(save("a.log", LINE), "JSONL").format == "jsonl"


def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, LINE.encode())
    os.close(writer)
    with open(reader):
        assert write(read(Path(f"/dev/fd/{reader}")).rows, "jsonl") == LINE


RECORD = {"id": "1", "memory": "Prefers tabs", "categories": ["style"], "created_at": NEW_YEAR}
OPEN_MEMORY = {"content": "Prefers tabs", "state": "active", "created_at": "2026-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    "export",
    [
        RECORD,
        [RECORD],
        {"results": [RECORD], "relations": []},
        {"count": 1, "next": None, "results": [RECORD]},
        [{"results": []}, {"results": [RECORD]}],
        {"status": "success", "data": {"results": [RECORD]}},
        {"results": [RECORD, {"id": "2", "memory": "Prefers spaces", "event": "DELETE"}]},
        [{"payload": {"data": "Prefers tabs", "categories": "style", "createdAt": NEW_YEAR}}],
        OPEN_MEMORY | {"categories": ["style"]},
        {
            "categories": [{"id": "c", "name": "style"}],
            "memories": [OPEN_MEMORY | {"category_ids": ["c"]}, OPEN_MEMORY | {"state": "deleted"}],
        },
    ],
)
def test_mem0_shapes(save, export):
    parsed = read(save("export.json", json.dumps(export, indent=1)))
    assert parsed.format == "mem0"
    found = [(row.content, row.tags, row.created_at) for row in parsed.rows]
    assert found == [("Prefers tabs", ("style",), NEW_YEAR)]


def test_mem0_users_and_pages(save):
    records = [{"memory": f"Note {user}", "user_id": user} for user in "ab"]
    path = save("export.json", json.dumps({"results": records, "next": "?page=2"}))
    assert [row.tags for row in read(path).rows] == [("user:a",), ("user:b",)]
    assert [row.content for row in read(path, project="b").rows] == ["Note b"]
    assert "further pages" in read(path).skipped[0]


def test_a_bad_mem0_record_is_named(save):
    with pytest.raises(InvalidInput, match="line 1, record 2"):
        read(save("export.json", json.dumps({"results": [RECORD, {"id": "2"}]})))
