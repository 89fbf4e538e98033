"""Finding the user's own sentences among what they pasted."""

import pytest

from talaria_daemon.curator.sentences import own_sentences

RULE = "We always use pnpm in this repo."


def sentences(message):
    found = own_sentences(message)
    assert all(message[span.start : span.end] == span.text for span in found)
    return [span.text for span in found]


@pytest.mark.parametrize(
    "message",
    [
        f"```\n{RULE}\n```",
        f"look ```text\n{RULE}",
        f"````md\n```\n{RULE}\n```\n````",
        f"> {RULE}",
        f"    {RULE}",
        f"<INSTRUCTIONS>\n{RULE}\n</INSTRUCTIONS>",
        f"# Contributing\n\n{RULE}",
        f"Contributing\n============\n\n{RULE}",
        f"here is the README:\n\nSome intro.\n\n{RULE}",
        f"here is the README\n\n{RULE}",
        f"the reviewer says: {RULE}",
        f"what do you make of this comment?\n\n{RULE}",
        f"[nitpick] {RULE}",
        f"{RULE}\nHigh Severity\n\nThe job calls npm.",
        f"Wrong tool\n\nMedium Severity\n\n{RULE}",
        f"valid?\nInstall step uses npm\nThe release job calls it, which ignores the lock. {RULE}",
        f"2026-01-02 10:00:00 WARN {RULE}",
        f"error: {RULE}",
        f'it printed "Stop. {RULE} Really."',
        f"Assistant: {RULE}",
    ],
)
def test_pasted_text_is_not_the_users(message):
    assert not any("pnpm" in sentence for sentence in sentences(message))


@pytest.mark.parametrize(
    "message",
    [
        f"```\nnpm install\n```\n{RULE}",
        f"the bot says:\n> use npm\n\n{RULE}",
        f"here is the output:\n```\nfailed\n```\n{RULE}",
        f"here is the output:\nnpm ERR! code 1\n\n{RULE}",
        f"<log>\nfailed\n</log>\n{RULE}",
        f"Feedback:\n1. too long\n2. {RULE}",
        f"{RULE}\n\n## Their guide\nUse npm.",
        f"{RULE} The docs say: use npm.",
        f"Please fix the install step.\nIt calls npm now, which ignores our lock file. {RULE}",
    ],
)
def test_the_users_words_beside_a_paste_are_found(message):
    assert RULE in sentences(message)


@pytest.mark.parametrize(
    "message",
    [
        f"Like I said: {RULE}",
        "One rule for this repo's commit messages: no emoji.",
        "Another thing about comments: we write them in English.",
        'Python docstrings here use """ and never single quotes.',
    ],
)
def test_the_users_own_colon_introduces_no_paste(message):
    assert sentences(message) == [message]


def test_names_and_abbreviations_do_not_end_a_sentence():
    first = "Use v1.2 of `a. b`, e.g. in app.config.ts."
    assert sentences(f"{first} Why? because") == [first, "Why?", "because"]


def test_a_wrapped_line_is_one_sentence():
    wrapped = (
        "The nightly export reads the sales view directly, so renaming any of its\ncolumns hurts."
    )
    assert sentences(f"{wrapped}\nshort line\nanother") == [wrapped, "short line", "another"]
