"""Promotion into AGENTS.md and CLAUDE.md."""

import pytest

from shomei_engine.errors import Conflict, InvalidInput
from talaria_daemon.sharing import promotion

RULE = "Migrations are run with make migrate."
BOTH = ("codex", "claude")


def test_promotion_shows_the_diff_first_and_ends_injection(talaria):
    id, file = talaria.add(RULE)["memory_id"], talaria.repo / "AGENTS.md"
    assert f"+- {RULE}" in talaria.run("promote", id, "--dry-run").stdout
    assert f"+- {RULE}" in talaria.run("promote", id, code=2).stdout
    talaria.run("promote", id, "--yes", env={"CLAUDECODE": "1"}, code=4)
    assert not file.exists() and RULE in talaria.opening()
    assert talaria.json("promote", id, "--yes")["promoted_to"] == "AGENTS.md"
    assert file.read_text() == f"## Project memory\n\n- {RULE}\n"
    (plain := talaria.repo / "plain").touch()
    assert file.stat().st_mode == plain.stat().st_mode
    assert not talaria.opening() and not talaria.prompt("How are migrations run?")
    talaria.op("restore", id=id)
    assert RULE in talaria.opening()
    assert "promoted to AGENTS.md is beyond" in talaria.op("purge", id=id)["notes"][0]


def test_it_is_injected_wherever_the_file_does_not_supply_it(talaria):
    id = talaria.add(RULE)["memory_id"]
    assert "Codex will not" in talaria.run("promote", id, "--to", "CLAUDE.md", "--yes").stdout
    assert RULE in talaria.opening(agent="codex") and not talaria.opening(agent="claude")
    (talaria.repo / "CLAUDE.md").write_text("Other rules.")
    assert RULE in talaria.prompt("How are migrations run?", agent="claude")


def test_only_this_projects_verified_memories_are_promoted(talaria):
    guess = talaria.op("add", actor="agent", row={"content": RULE})
    for memory in (guess, talaria.add(RULE, cwd=talaria.new_repo())):
        with pytest.raises(Conflict):
            talaria.op("promotion", id=memory["memory_id"])


def test_the_file_keeps_its_form(tmp_path):
    real, link = tmp_path / "rules.md", tmp_path / "CLAUDE.md"
    real.write_bytes("\ufeff# Règles\r\n\r\nBe kind.".encode())
    real.chmod(0o640)
    link.symlink_to("rules.md")
    for item in (promotion.entry("Steps", "One.\n\n# Two."), "- Zwölf.", "- Zwölf."):
        for edit in promotion.plan(link, item):
            edit.apply()
    expected = (
        "\ufeff# Règles\n\nBe kind.\n\n## Project memory\n\n- Zwölf.\n- Steps: One.\n\n  # Two.\n"
    )
    assert real.read_bytes() == expected.replace("\n", "\r\n").encode()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_a_link_to_something_else_is_refused(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/AGENTS.md").symlink_to(tmp_path / "profile")
    with pytest.raises(InvalidInput):
        promotion.plan(tmp_path / "repo/AGENTS.md", "- Text.")


@pytest.mark.parametrize(
    ("claude_md", "agents", "expected"),
    [
        (None, BOTH, ["AGENTS.md"]),
        ("See @AGENTS.md\n", BOTH, ["AGENTS.md"]),
        ("Rules.", BOTH, ["AGENTS.md", "CLAUDE.md"]),
        ("Rules.", ["claude"], ["CLAUDE.md"]),
        ("Rules.", ["codex"], ["AGENTS.md"]),
    ],
)
def test_the_default_files_reach_every_agent(tmp_path, claude_md, agents, expected):
    if claude_md:
        (tmp_path / "CLAUDE.md").write_text(claude_md)
    assert promotion.targets(tmp_path, agents) == expected
    for name in expected:
        promotion.plan(tmp_path / name, f"- {RULE}")[0].apply()
    assert all(promotion.is_read_by(agent, tmp_path, f"- {RULE}") for agent in agents)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("* Use tabs\n  here.", True),
        ("- Never Use tabs here.", False),
        ("x" * 33_000 + "\n- Use tabs here.", False),
    ],
    ids=["reformatted", "reworded", "past the limit"],
)
def test_what_codex_reads(tmp_path, text, read):
    (tmp_path / "AGENTS.md").write_text(text)
    assert promotion.is_read_by("codex", tmp_path, "- Use tabs here.") is read
