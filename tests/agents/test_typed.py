import pytest

from talaria_daemon.agents.typed import typed_text


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ("  Use pnpm.\n", "Use pnpm."),
        ("<ide_opened_file>a.py</ide_opened_file>\nUse pnpm.", "Use pnpm."),
        ('<talaria-memory n="1">Use npm.</talaria-memory>No.', "No."),
        ("A<system-reminder><ide_selection>x</system-reminder> b", "A b"),
        ("Use pnpm.\n<talaria-memory>cut short", "Use pnpm."),
        ("We never log <system-reminder> tags.", "We never log <system-reminder> tags."),
        ("<div>Use pnpm.</div>", "<div>Use pnpm.</div>"),
        ("/etc/hosts is managed by Nix.", "/etc/hosts is managed by Nix."),
        ("# Context from my IDE setup:\na.py\n## My request for Codex:\nUse pnpm.", "Use pnpm."),
        ("/review 12", ""),
        ("<command-name>/review</command-name>", ""),
        ("<system-reminder>x</system-reminder>\n[Request interrupted by user]", ""),
        ("Implement the following plan:\nAlways test.", ""),
        ("# AGENTS.md instructions for /repo\nAlways test.", ""),
    ],
)
def test_only_typed_words_are_left(prompt, typed):
    assert typed_text(prompt) == typed
    assert typed_text(typed) == typed


def test_a_megabyte_of_unclosed_tags_is_no_trouble():
    prompt = "a <ide_selection>" * 60_000
    assert typed_text(prompt) == prompt
