"""Requests that become preferences by being repeated."""

import pytest

from talaria_daemon.curator.repeats import key_words, same_request, standing_request


@pytest.mark.parametrize(
    ("message", "requests"),
    [
        ("Fix the typo and open it as a draft PR please.", ["open it as a draft PR"]),
        ("can you run the linter before committing?", ["run the linter before committing"]),
        ("Add the flag. Also update the changelog, thanks", ["update the changelog"]),
        ("rename it but don't commit", ["don't commit"]),
        ("push it. draft PR please", ["draft PR"]),
        ("use pnpm to install it", ["use pnpm to install it"]),
        ("add the route and use tabs for indentation", ["use tabs for indentation"]),
        ("no emojis in the commit message", ["no emojis in the commit message"]),
        ("fix the parser and answer in French", ["answer in French"]),
    ],
)
def test_ways_of_working_are_found(message, requests):
    assert standing_request(message) == requests


@pytest.mark.parametrize(
    "message",
    [
        "continue",
        "run the tests",
        "run all the tests again",
        "commit it",
        "commit and push",
        "open a PR",
        "fix it",
        "thanks",
        "make it faster",
        "check the PR comments",
        "show me the diff",
        "use the first one",
        "start with that",
        "run this application",
        "don't worry about it",
        "no problem",
        "never mind",
        "don't know why that happens",
        "add a button to the settings page",
        "skip the linter for now",
        "why did the linter fail?",
        "```\nrun the linter before committing\n```",
    ],
)
def test_generic_and_passing_requests_are_not(message):
    assert standing_request(message) == []


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("open it as a draft PR", "create a draft pull request", True),
        ("open it as a draft PR", "make the PR a draft", True),
        ("run the linter before committing", "lint before you commit", True),
        ("update the changelog", "add a changelog entry", True),
        ("open it as a draft PR", "don't open it as a draft PR", False),
        ("run the linter before committing", "run the linter after committing", False),
        ("run the linter before committing", "run the formatter before committing", False),
        ("use pnpm", "use npm", False),
        ("use pnpm instead of npm", "use npm instead of pnpm", False),
        ("use tabs not spaces", "use spaces not tabs", False),
    ],
)
def test_same_request(embedder, a, b, same):
    first, second = embedder.embed([a, b])
    assert same_request(key_words(a), key_words(b), lambda: float(first @ second)) is same
