import pytest

from shomei_engine.errors import InvalidInput, TooLarge
from talaria_daemon.formats.rows import Row, check


@pytest.mark.parametrize(
    ("at_limit", "past_limit"),
    [
        (Row("語" * 8192), Row("語" * 8193)),
        (Row("x", "😀" * 256), Row("x", "😀" * 257)),
        (Row("x", tags=("t" * 64,)), Row("x", tags=("t" * 65,))),
        (Row("x", tags=("t",) * 20), Row("x", tags=("t",) * 21)),
    ],
)
def test_limits_count_characters(at_limit, past_limit):
    check(at_limit)
    with pytest.raises(TooLarge):
        check(past_limit)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (Row(" \n\u200b\ufeff"), "blank"),
        (Row("private\0"), "NUL"),
        (Row("x", "private\ud83d"), "surrogate"),
        (Row("x", tags=(" ",)), "tag is blank"),
        (Row("x", kind="private"), "standing_instruction"),
        (Row("x", created_at=float("nan")), "created_at"),
        (Row("x", created_at=-1), "created_at"),
    ],
)
def test_a_refusal_names_the_cause_but_not_the_text(row, cause):
    with pytest.raises(InvalidInput, match=cause) as caught:
        check(row)
    assert "private" not in str(caught.value)
