from datetime import UTC, datetime

import pytest

LOG = "".join(f"2026-01-05T09:00:{n % 60:02}Z INFO worker tick={n} ok\n" for n in range(400))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("a:b", "The volume is mounted as a:b in compose."),
        ("NOT", "The owner column is NOT NULL."),
        ("C++", "The codec is written in C++ and built by Bazel."),
        ("C#", "The launcher is written in C#."),
        ("rm -rf", "A stray rm -rf once removed the uploads."),
        ("迁移", "数据库迁移必须先在预发环境运行"),
        ("数据库怎么迁移", "数据库迁移必须先在预发环境运行"),
        ("キャッシュ", "ビルドの前にキャッシュを削除する"),
        ("миграции", "Все миграции запускаются вручную"),
        ("getUserById", "Call get_user_by_id, which checks the tenant."),
        ("get_user_by_id", "Call getUserById, which checks the tenant."),
        ("tax_rules.py", "VAT tables are in src/billing/tax_rules.py."),
        ("cafe", "The Café theme is the default."),
        ("throttled", "The gateway starts throttling at 40 a second."),
        ("zq81x\0", "The rack is labelled zq81x."),
        ("\ud800 zq81x", "The rack \udfff is labelled zq81x."),
        ("zq81x", "Some long preamble about nothing much. " * 1500 + "zq81x"),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_a_keyword_finds_its_memory(either_shelf, notes, query, text):
    made = either_shelf([text, *notes, "The driver is written in C.", "今天的天气很好"])
    assert made.served(query)[:1] == [0]


@pytest.mark.parametrize(
    "text",
    ["", " \n", '"', "\0", "\ud800", "(", "🙂", "thanks!", "ok", "OK", "do it", "今天吃什么"]
    + [(unit * 2**20)[: 2**20] for unit in ("a", "a.", "\u0301\u0316", "= ", "\n", "中")],
    ids=lambda value: ascii(value[:8]),
)
def test_noise_and_small_talk_are_served_nothing(either_shelf, notes, text):
    assert either_shelf([*notes, "", "数据库迁移必须先在预发环境运行"]).served(text) == []


@pytest.mark.parametrize(
    ("key", "prompt"),
    [
        (0, "write a commit message for this"),
        (1, "how do I run the tests?"),
        (2, "deploy this to production"),
        (3, "the invoice total is off by a cent"),
        (5, "install lodash with npm"),
    ],
)
def test_a_memory_is_served_alone_or_in_company(either_shelf, notes, key, prompt):
    lone = either_shelf([notes[key]])
    assert lone.served(prompt) == [0]
    for unrelated in ("what is the tallest mountain in Peru", "make the logo spin on hover"):
        assert lone.served(unrelated) == []
    assert either_shelf(notes).served(prompt) == [key]


@pytest.mark.parametrize(
    ("memory", "question"),
    [
        ("The staging database is called heron.", "what is the name of the staging db?"),
        ("Auth uses short-lived JWTs and a refresh cookie.", "explain how authentication works"),
        ("I am allergic to peanuts.", "which foods am I allergic to?"),
        ("The mascot is a purple axolotl.", "tell me about the mascot"),
        ("Always indent with tabs.", "should I use tabs or spaces?"),
    ],
)
def test_a_question_that_sounds_like_trivia_gets_its_answer(shelf, notes, memory, question):
    assert shelf([memory]).served(question) == [0]
    assert shelf([memory, *notes]).served(question)[:1] == [0]


def test_a_paraphrase_needs_no_shared_word(shelf, notes):
    assert shelf(notes).served("ship the release")[:1] == [2]


@pytest.mark.parametrize(
    ("old", "new", "probe"),
    [
        (
            "The dev server runs on port 3000.",
            "We moved the dev server to 4100.",
            "which port is the dev server on?",
        ),
        (
            "We use Jest for unit tests.",
            "Unit tests have moved to Vitest.",
            "add a unit test for the parser",
        ),
        (
            "Logs are kept for 30 days.",
            "Log retention is now one week.",
            "how long do we keep logs?",
        ),
        ("My favourite editor is Vim.", "I switched my editor to Helix.", "which editor do I use?"),
    ],
)
def test_old_and_new_values_are_both_served(shelf, old, new, probe):
    assert sorted(shelf([old, new]).served(probe)) == [0, 1]


@pytest.mark.parametrize(
    "prompt",
    [
        f"why did the deploy to production stall?\n{LOG}",
        f"{LOG}\nwhy did the deploy to production stall?",
        f"why did the deploy to production stall? {LOG.replace(chr(10), ' ')}",
        "So I was thinking about this for a while and I am not sure what to do. " * 6
        + "Friday's production deploy stalled. "
        + "Let me know what you think about it when you can, and we will see. " * 6,
    ],
    ids=["before", "after", "one line", "rambling"],
)
def test_the_request_is_found_in_a_long_prompt(either_shelf, notes, prompt):
    assert either_shelf(notes).served(prompt) == [2]


def test_the_error_is_found_in_the_middle_of_a_paste(either_shelf, notes):
    error = "Error: read ECONNRESET in image resizer\n    at throwError (net.js:20)\n"
    made = either_shelf(notes)
    assert made.served(f"any idea?\n{LOG}{error}{LOG}") == [4]
    assert made.served(f"any idea?\n{LOG}") == []


def test_a_terse_prompt_leans_on_the_previous_turn(either_shelf, notes):
    made = either_shelf(notes)
    turn = "Is the fix merged?\nIt is. Shall I deploy it to production?"
    assert made.served("yes do that", context=turn) == [2]
    assert 0 in made.served("ok, commit it", context=turn)
    assert made.served("thanks", context=turn) == []
    assert made.served("ok great, thank you", context=turn) == []
    assert made.served("why are invoices off by a cent?", context=turn) == [3]


def test_an_answer_is_lifted_by_the_question_before_it(either_shelf):
    turns = [
        "Bo: Nine, I think.",
        "Al: Lunch?",
        "Al: How many kayaks do you own?",
        "Bo: Nine, I think.",
    ]
    made = either_shelf([*turns, "Bo: Nine, I think."], at=[0, 1, 9000, 9001, 90_000])
    assert set(made.keys("How many kayaks does Bo own?")[:2]) == {2, 3}


@pytest.mark.parametrize(
    ("when", "key"),
    [
        ("in March 2025", 0),
        ("on 9 June", 1),
        ("on June 9th, 2025", 1),
        ("on 2025-03-09", 0),
        ("on 31 February", 2),
    ],
)
def test_a_named_date_picks_between_like_records(either_shelf, when, key):
    at = [datetime(2025, month, 9, 12, tzinfo=UTC).timestamp() for month in (3, 6, 11)]
    assert (
        either_shelf(["Bo: I went sailing."] * 3, at).keys(f"Where did Bo sail {when}?")[0] == key
    )
