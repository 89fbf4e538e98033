"""The settings that the environment gives."""

import msgspec
import pytest

from shomei_engine.errors import InvalidInput
from talaria_daemon.shomei_settings import ShomeiSettings, from_environment


def test_the_new_prefix_wins_over_the_old():
    env = {"SHOMEI_PORT": "1", "MOCHI_PORT": "2", "MOCHI_GRAPH_ANSWERS_API": "true", "PORT": "3"}
    env |= {"SHOMEI_QUOTA_ENFORCED": "0", "SHOMEI_TLS_KEY": ""}
    assert from_environment(env) == {"port": 1, "graph_answers_api": True}


@pytest.mark.parametrize(
    "name",
    ["SHOMEI_API_KEYS_SSM", "MOCHI_KMS_KEY_ID", "SHOMEI_STRIPE_SECRET", "SHOMEI_PORT"],
)
def test_what_cannot_be_honoured_is_refused(name):
    with pytest.raises(InvalidInput, match=name):
        from_environment({name: "value"})


@pytest.mark.parametrize(
    "table",
    [
        {"api_keys": "hunter2"},
        {"api_keys": "hunter2:a,hunter2:b"},
        {"tls_cert": "c", "port": 1},
        {"tls_cert": "c", "tls_key": "k"},
    ],
)
def test_a_bad_table_is_refused_without_showing_a_key(table):
    with pytest.raises(msgspec.ValidationError) as refused:
        msgspec.convert(table, ShomeiSettings)
    assert "hunter2" not in str(refused.value)
