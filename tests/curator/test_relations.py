import random

import pytest

from talaria_daemon.curator.relations.verdicts import Relation, relate

KEEPS_BOTH = {Relation.UNSURE, Relation.INDEPENDENT}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We use npm", "we use pnpm"),
        ("We use npm for packages.", "We switched from npm to pnpm."),
        ("The metrics exporter listens on port 9100.", "The metrics exporter is on port 9200."),
        ("Frontend tests run with jasmine.", "vitest runs the frontend tests."),
        ("Use semicolons.", "Don't use semicolons."),
        ("Invites expire after 3 days.", "Invites now expire after ten days."),
    ],
)
def test_a_clear_replacement_replaces(embedder, old, new):
    assert relate(new, [old], embedder) == [Relation.REPLACES]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We use pnpm.", "Always use pnpm"),
        ("Use pnpm, not npm.", "Please use pnpm instead of npm."),
        ("Invites expire after 3 days.", "An invite is valid for three days."),
        ("The blog is built with Hugo.", "We build the blog using Hugo."),
        ("Never commit to trunk.", "Don't commit to trunk."),
    ],
)
def test_a_restatement_is_the_same(embedder, old, new):
    assert relate(new, [old], embedder) == [Relation.SAME]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The pool has 10 workers.", "The pool has 100 workers."),
        ("A seat costs $12.", "A seat costs €12."),
        ("The offset is 5.", "The offset is -5."),
        ("The lease lasts 10 minutes.", "The lease lasts 10 hours."),
        ("We run Ruby 3.1.", "We run Ruby 3.10."),
        ("Ask Noor about invoices.", "Ask Nora about invoices."),
        ("Icons are in src/Assets.", "Icons are in src/assets."),
        ("Cache the avatars.", "Don't cache the avatars."),
        ("Autosave is off.", "Autosave is on."),
        ("Build, then migrate.", "Migrate, then build."),
        ("The worker calls the gateway.", "The gateway calls the worker."),
        ("Copy data from the archive to the vault.", "Copy data to the archive from the vault."),
        ("Use tabs, not spaces.", "Use spaces, not tabs."),
        ("Keep latency above 20 ms.", "Keep latency under 20 ms."),
        ("You may squash commits.", "You must squash commits."),
        ("Run the slow tests.", "Only run the slow tests."),
        ("Back up the wiki.", "Back up the wiki and the forum."),
        ("Deploy with Ansible.", "Deploy with Ansible. The inventory is encrypted."),
        ("The agent is written in Rust.", "All of the agent's code is Go."),
        ("Don't use luxon.", "Please avoid dayjs."),
        ("数据库使用主从复制", "数据库不使用主从复制"),
    ],
)
def test_a_changed_detail_is_never_the_same(embedder, old, new):
    assert relate(new, [old], embedder) != [Relation.SAME]
    assert relate(new, [old], None) != [Relation.SAME]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Staging has 2 replicas.", "Production has 8 replicas."),
        ("The mail service listens on port 2525.", "The chat service listens on port 5222."),
        ("The frontend uses yarn.", "The backend uses npm."),
        ("Use 4 spaces in Java.", "Use 2 spaces in Ruby."),
        ("We use Rust.", "We use Python."),
        ("We support Firefox.", "We support Safari."),
        ("We use MySQL.", "We also use SQLite."),
        ("Never deploy on Friday.", "Never deploy on Sunday."),
        ("Never deploy to staging by hand.", "Never deploy to production by hand."),
        ("Node 1 has 8 cores.", "Node 2 has 16 cores."),
        ("We use yarn and Postgres 15.", "We use npm."),
        ("We use yarn. Releases need a tag.", "We use npm."),
        ("Indent with tabs.", "Indent with spaces in Markdown."),
        ("Тесты лежат рядом с кодом.", "Документация лежит рядом с кодом."),
    ],
)
def test_no_true_fact_is_lost(embedder, old, new):
    assert relate(new, [old], embedder)[0] in KEEPS_BOTH
    assert relate(new, [old], None)[0] in KEEPS_BOTH


def test_each_neighbour_gets_its_own_verdict(embedder):
    olds = ["The logo is green.", "We use yarn.", "We use pnpm!", "Standup notes go in the wiki."]
    assert relate("We use pnpm.", olds, embedder) == [
        Relation.INDEPENDENT,
        Relation.REPLACES,
        Relation.SAME,
        Relation.INDEPENDENT,
    ]
    assert relate("We use pnpm.", [], embedder) == []


def test_without_a_model_nothing_is_retired():
    olds = ["We use npm", "we use  pnpm.", "The logo is green."]
    assert relate("We use pnpm", olds, None) == [
        Relation.UNSURE,
        Relation.SAME,
        Relation.INDEPENDENT,
    ]


def test_a_change_at_the_end_of_a_long_text_is_flagged(embedder):
    steps = " ".join(f"Step {number} copies shard{number} to the archive." for number in range(190))
    olds = [f"{steps} Wait 5 minutes.", f"{steps} Wait 9 minutes.", "The logo is green."]
    assert relate(olds[1], olds, embedder) == [
        Relation.UNSURE,
        Relation.SAME,
        Relation.INDEPENDENT,
    ]


def test_odd_text_never_costs_an_unrelated_memory(embedder):
    pieces = ["not", "is", "A", ",", ".", "\n", "-", "'", "1,000", "5s", "\ud800", "\u200b", "é"]
    pieces += ["\x00", "🙂", "_", "/", "banned", "from", "to", "n't", "İ", "²", "and", "x" * 300]
    draw = random.Random(1)
    texts = ["", " ", "the", "\u200b", "a" * 8192, "not " * 2048, "1," * 4096]
    texts += [" ".join(draw.choices(pieces, k=draw.randint(1, 8))) for _ in range(150)]
    for text in texts:
        assert relate(text, ["We use npm."], embedder)[0] in KEEPS_BOTH
        assert relate("We use npm.", [text], embedder)[0] in KEEPS_BOTH
        assert relate(text, [text], embedder) == [Relation.SAME]
