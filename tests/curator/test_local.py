"""The local curator, from a typed message to its statements."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talaria_daemon.curator.classifier import shipped_classifier
from talaria_daemon.curator.local import curate, statements
from talaria_daemon.curator.wording import is_edited_prose, kind_of, standing_alone

RULE = "We always use pnpm in this repo, never npm."
MEBIBYTE = 1 << 20


def texts(message, embedder, **options):
    return [statement.text for statement in curate(message, embedder, **options)]


@pytest.mark.parametrize(
    ("message", "key"),
    [
        ("no, we use httpx in this codebase, not requests", "httpx"),
        ("no, vitest. we dont use jest", "vitest"),
        ("Database migrations are managed with dbmate.", "dbmate"),
        ("We chose NATS over Kafka because the team is too small to run brokers.", "too small"),
        ("Never edit files under gen/, they are overwritten by the build.", "gen/"),
        ("From now on always run the type checker before you commit.", "type checker"),
        ("We moved from Jenkins to Buildkite last month.", "Buildkite"),
    ],
)
def test_durable_statements_are_kept_with_their_key_words(embedder, message, key):
    [statement] = curate(message, embedder)
    assert key in statement.text
    assert statement.quote in message


@pytest.mark.parametrize(
    "message",
    [
        "",
        "thanks, that works",
        "should we always use pnpm here?",
        "The export button should be disabled while the report is loading.",
        "don't run the migrations for now, I'm still editing them",
        "For the time being we always use the mock gateway in this repo.",
        "The handle is never closed on the error path. Consider using a context manager.",
        "no, use the other one",
    ],
)
def test_passing_remarks_are_not_kept(embedder, message):
    assert curate(message, embedder) == []
    assert curate(message, None) == []


def test_a_rule_is_cut_out_of_the_request_around_it(embedder):
    message = f"Can you add a search box to the header? {RULE} Then open a PR."
    assert texts(message, embedder) == [RULE]
    assert texts("fix the failing build, we always use pnpm in this repo", embedder) == [
        "we always use pnpm in this repo"
    ]


def test_a_reason_stays_with_its_rule(embedder):
    message = "Never run the seed script against staging. It truncates every table first."
    assert texts(message, embedder) == [message]


def test_listed_rules_are_separate_statements(embedder):
    other = "All timestamps in our database are stored in UTC."
    assert texts(f"House rules:\n- {RULE}\n- {other}", embedder) == [RULE, other]


def test_words_alone_keep_a_plain_rule():
    assert texts(RULE, None) == [RULE]


def test_words_decide_when_the_pinned_model_is_absent(embedder, monkeypatch):
    monkeypatch.setattr(embedder, "is_pinned", False)
    assert curate(RULE, embedder) == curate(RULE, None)


def test_form_is_not_read_from_the_last_layer(embedder):
    assert embedder.read_form(RULE).vector @ embedder.read(RULE).vector < 0.9


def test_everyday_prompts_never_reach_the_model():
    read = []
    for message in ("ok", "can you fix the failing test?", "looks good, thanks"):
        assert statements(message, read.append, shipped_classifier()) == []
    assert read == []


def test_a_pointer_is_named_from_the_reply_or_dropped():
    rule = "never edit that file, it's generated"
    named = standing_alone(rule, "I added the field to `src/api.gen.ts` using `sed`.")
    assert named == "never edit that file (`src/api.gen.ts`), it's generated"
    assert standing_alone(rule, "I changed `a.ts` and `b.ts`.") is None
    assert standing_alone(rule, "") is None
    assert standing_alone("we always use the other one", "I used `lodash`.") is None
    assert standing_alone("we never do that here", "I ran `make`.") is None


def test_a_statement_that_names_its_subject_needs_no_reply():
    rule = "we use yarn in this repo and that command is banned"
    assert standing_alone(f"ok, also {rule},", "I ran `npm`.") is not None
    assert standing_alone("No default exports.", "") == "No default exports."


def test_edited_prose_is_a_run_of_formal_impersonal_sentences():
    review = [
        "The upload call has no timeout, so a slow mirror can hold a worker for ever.",
        "Outbound requests in this codebase go through `make_client`.",
    ]
    assert is_edited_prose(["valid?", *review], 2)
    assert not is_edited_prose(["valid?", *review], 0)
    assert not is_edited_prose([review[0], "We send requests through `make_client` here."], 1)
    assert not is_edited_prose([sentence.lower() for sentence in review], 1)
    assert not is_edited_prose(["Staging is read-only.", "Writes go to the sandbox."], 1)


def test_kinds():
    assert kind_of("The suite hangs unless Redis is up.") == "failure"
    assert kind_of(RULE) == "procedure"
    assert kind_of("The queue is RabbitMQ.") == "state"


@pytest.mark.parametrize("unit", ["a", " ", "\n", '"', "`", "a. ", "<a ", "from ", "-", f"{RULE} "])
def test_a_mebibyte_of_anything_yields_little(embedder, unit):
    assert len(curate(unit * (MEBIBYTE // len(unit)), embedder)) <= 1


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([RULE, "\n", "\r\n", "```", ", ", " ", "\ud800"]) | st.text()))
def test_quotes_are_literal_spans(embedder, parts):
    message = "".join(parts)
    assert all(found.text and found.quote in message for found in curate(message, embedder))
