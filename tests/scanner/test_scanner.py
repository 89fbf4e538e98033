import base64
import hashlib
import random
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from shomei_engine.errors import Unavailable
from talaria_daemon import scanner as module
from talaria_daemon.scanner import RULES_FILE, RULES_VERSION, Scanner
from tests.scanner import samples

# Add a line for each version. Never edit one: stores that it cleared would not be rescanned.
RULE_DIGESTS = {1: "33481e87982994fc", 2: "fcee04a5b2b7dd2b"}
KEY = samples.fill("dapi{h32}", random.Random(0))  # Only Kingfisher knows this format.
PASSWORD = samples.fill("{human}", random.Random(0))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("rules")


@pytest.fixture(scope="module")
def scanner(cache):
    return Scanner(cache)


def test_changed_rules_need_a_new_version():
    rules = repr(tomllib.loads(RULES_FILE.read_text(encoding="utf-8")))
    assert hashlib.sha256(rules.encode()).hexdigest()[:16] == RULE_DIGESTS[RULES_VERSION]


def test_importing_does_not_load_kingfisher():
    code = "import sys, talaria_daemon.scanner; sys.exit('kingfisher_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("section", ["keys", "secrets"])
@pytest.mark.parametrize("name", ["tuning", "held-out"])
def test_credentials_are_redacted_for_good(scanner, name, section):
    _, texts, secrets = zip(*samples.credentials(name, section, seed=2), strict=True)
    with ThreadPoolExecutor(4) as pool:
        redacted = list(pool.map(scanner.redact, texts))
    assert sum(map(samples.leaks, secrets, redacted, strict=True)) <= 0.05 * len(texts)
    assert [text for text in redacted if scanner.find(text)] == []


def test_keywords_hide_no_secret(scanner, cache):
    thorough = Scanner(cache)
    rules = tuple(replace(rule, keywords=()) for rule in thorough._rules.rules)
    thorough._rules = replace(thorough._rules, rules=rules)
    for name in ("tuning", "held-out"):
        for _, text, _ in samples.credentials(name, "secrets", seed=2):
            assert scanner.redact(text) == thorough.redact(text)


@pytest.mark.parametrize("name", ["tuning", "held-out"])
def test_ordinary_text_is_left_alone(scanner, name):
    assert [text for text in samples.ordinary(name, seed=2) if scanner.find(text)] == []


@pytest.mark.parametrize("before", ["", "é😀 ", "\ufeff ", "\ud800 ", "a\0" * 200 + " "])
@pytest.mark.parametrize("after", ["", " # kingfisher:ignore", " # gitleaks:allow"])
def test_offsets_are_characters_and_nothing_switches_it_off(scanner, before, after):
    (finding,) = scanner.find(before + KEY + after)
    assert (finding.start, finding.end) == (len(before), len(before + KEY))


def test_an_encoded_key_is_found(scanner):
    encoded = base64.b64encode(f"use {KEY} here".encode()).decode()
    assert not samples.leaks(encoded, scanner.redact(f"decode {encoded} first"))


def test_a_value_is_redacted_wherever_it_recurs(scanner):
    text = "The password is {0}. Did {0} work?"
    assert scanner.redact(text.format(PASSWORD)) == text.format("[redacted]")


def test_a_very_long_value_goes_whole(scanner):
    value = samples.fill("{a1048576}", random.Random(0))
    assert scanner.redact(f'token="{value}" end') == 'token="[redacted]" end'


def test_nothing_scanned_reaches_the_cache(scanner, cache):
    before = {path: path.read_bytes() for path in cache.iterdir()}
    assert scanner.find(KEY)
    assert before == {path: path.read_bytes() for path in cache.iterdir()}


@pytest.mark.parametrize("rules", ["", "[[", "placeholder = '('", "placeholder = '<<missing>>'"])
def test_damaged_rules_are_a_fault(tmp_path, monkeypatch, cache, rules):
    (tmp_path / "rules.toml").write_text(rules)
    monkeypatch.setattr(module, "RULES_FILE", tmp_path / "rules.toml")
    with pytest.raises(Unavailable, match="Reinstall"):
        Scanner(cache)
