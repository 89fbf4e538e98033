"""Lost, altered and unwritable files: the cause is named, and nothing is made worse."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from random import Random

import pytest

from shomei_engine.errors import Error, Unavailable
from tests.stress import rig

TEXTS = ["Deploys go out on Tuesdays.", "The queue is called parcels.", "Use tabs in Makefiles."]
PURGED = "The old cluster was named heron."


@pytest.fixture
def stocked(install):
    """A stopped home with three memories, the last of them held, and one erasure."""
    talaria = install()
    with rig.running(talaria):
        talaria.ids = [talaria.add(text)["memory_id"] for text in TEXTS]
        talaria.op("purge", id=talaria.add(PURGED)["memory_id"])
        talaria.op("hold", id=talaria.ids[2])
        rig.hook(talaria, "session-start")
    return talaria


def stored(talaria):
    state = talaria.home.state
    paths = [*state.glob("data/records.db"), *state.glob("keys/*"), *state.glob("ledger")]
    return {path: path.read_bytes() for path in paths}


def problems(talaria, *options):
    checks = talaria.json("doctor", *options, code=None)["checks"]
    return " ".join(check["detail"] for check in checks if not check["ok"])


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def test_each_lost_or_altered_file_is_named_and_nothing_is_overwritten(stocked):
    state, whole = stocked.home.state, stored(stocked)
    for name, change, words in (
        ("keys/root.key", None, "root key is missing"),
        ("keys/root.key", lambda _: b"ab" * 32, "not this store's"),
        ("keys/root.key", lambda key: key[:32], "not this store's"),
        ("keys/store.json", lambda _: b'{"store_id": "\xff"}', "missing or damaged"),
        ("keys/slots", None, "key store"),
        ("keys/slots", lambda _: b"", "key is missing"),
        ("keys/slots", lambda data: data[:20] + b"rot" + data[23:], "backup"),
        ("data/records.db", None, "no database"),
        ("data/records.db", lambda data: b"not a database" + data[14:], "damaged"),
        ("data/records.db", lambda data: data[: len(data) // 2], "damaged"),
        ("ledger", None, "doctor --repair"),
    ):
        rewrite(state / name, change) if change else (state / name).unlink()
        harmed = stored(stocked)
        with rig.running(stocked) as daemon:
            assert words in daemon.status()["reason"], name
            assert stocked.http("GET", "/readyz")[0] == 503
            with pytest.raises(Unavailable, match=words):
                stocked.add("Anything at all.")
        assert stored(stocked) == harmed, name
        for path, data in whole.items():
            path.write_bytes(data)
    with rig.running(stocked):
        assert sorted(stocked.contents()) == sorted(TEXTS)


def test_a_torn_ledger_mends_itself_and_doctor_rebuilds_a_worse_one(stocked):
    ledger = stocked.home.state / "ledger"
    rewrite(ledger, lambda data: data + b"3 torn")
    with rig.running(stocked):
        assert not problems(stocked)
    for harm in (ledger.unlink, lambda: rewrite(ledger, lambda d: d.replace(b"true", b"false"))):
        harm()
        with rig.running(stocked):
            assert "doctor --repair" in problems(stocked)
            assert not problems(stocked, "--repair")
            assert sorted(stocked.contents()) == sorted(TEXTS)
            with pytest.raises(Error, match="hold"):
                stocked.op("purge", id=stocked.ids[2])
            assert stocked.op("import", rows=[{"content": PURGED}])["purged"] == 1


@pytest.mark.parametrize("harm", ["flipped", "swapped"])
def test_a_bad_row_costs_one_memory_which_doctor_names_and_purge_removes(stocked, harm):
    bad, other = (id.replace("-", "") for id in stocked.ids[:2])
    select = "SELECT sealed FROM records WHERE id = ?"
    ((sealed,),) = rig.sql(stocked, select, bad if harm == "flipped" else other)
    if harm == "flipped":
        sealed = sealed[:20] + bytes([sealed[20] ^ 1]) + sealed[21:]
    rig.sql(stocked, "UPDATE records SET sealed = ? WHERE id = ?", sealed, bad)
    with rig.running(stocked):
        assert sorted(stocked.contents()) == sorted(TEXTS[1:])
        assert TEXTS[1] in str(rig.hook(stocked, "session-start"))
        assert stocked.op("search", query="parcels queue")["items"][0]["content"] == TEXTS[1]
        assert stocked.ids[0] in problems(stocked)
        assert stocked.op("purge", id=stocked.ids[0])["receipts"]
        assert stocked.op("examine")["damaged"] == []


def test_doctor_rebuilds_a_damaged_search_entry(stocked):
    rig.sql(stocked, "UPDATE derivatives SET sealed = zeroblob(60) WHERE record = 1")
    with rig.running(stocked):
        assert "--repair" in problems(stocked)
        assert not problems(stocked, "--repair")
        stocked.settle()
        assert stocked.op("search", query="deploys")["items"][0]["content"] == TEXTS[0]


def test_doctor_notices_an_index_that_disagrees_with_its_table(stocked):
    ((page,),) = rig.sql(stocked, "SELECT rootpage FROM sqlite_master WHERE name LIKE '%by_family'")
    family, database = stocked.ids[0].replace("-", "").encode(), stocked.home.data / "records.db"
    at = database.read_bytes().index(family, (page - 1) * 4096)
    rewrite(database, lambda data: data[:at] + b"x" + data[at + 1 :])
    with rig.running(stocked):
        assert "is damaged" in problems(stocked)


def test_random_damage_to_the_database_is_never_an_internal_error_or_a_wrong_memory(
    stocked, report
):
    random, whole, database = Random(rig.SEED), stored(stocked), stocked.home.data / "records.db"
    used = [at for at, byte in enumerate(whole[database]) if byte]
    trials, failures = rig.scale(6, 100), []
    for trial in range(trials):
        for path, data in whole.items():
            path.write_bytes(data)
        for suffix in ("-wal", "-shm"):
            database.with_name(database.name + suffix).unlink(missing_ok=True)
        data = bytearray(whole[database])
        for at in random.sample(used, random.choice([3, 10, 30])):
            data[at] ^= 1 << random.randrange(8)
        database.write_bytes(data)
        with rig.Daemon(stocked) as daemon:
            daemon.status()
            for name, arguments in (
                *((name, {}) for name in ("list", "examine", "timeline", "receipts", "review")),
                ("search", {"query": "deploys"}),
                ("add", {"row": {"content": TEXTS[0]}}),
                ("purge", {"id": stocked.ids[1]}),
            ):
                try:
                    reply = stocked.op(name, **arguments)
                except Error as error:
                    if error.code == "internal":
                        failures.append((trial, name, stocked.home.log.read_text()[-400:]))
                    continue
                if name in ("list", "search"):
                    assert {item["content"] for item in reply["items"]} <= set(TEXTS)
    report(damaged_databases=trials)
    assert not failures, "\n".join("{} {} {}".format(*failure) for failure in failures)


@pytest.mark.parametrize("name", ["data/records.db", "keys/slots", "ledger"])
def test_a_file_that_is_replaced_under_the_daemon_takes_no_more_writes(stocked, name):
    """Or an erasure would be signed for a file that no longer has a name."""
    path = stocked.home.state / name
    with rig.running(stocked, "constant=PROBE_SECONDS:0") as daemon:
        stocked.settle()
        os.replace(shutil.copy(path, stocked.root / "copy"), path)
        with pytest.raises(Unavailable, match="replaced"):
            stocked.op("purge", id=stocked.ids[0])
        assert "replaced" in daemon.status()["reason"]
    with rig.running(stocked):
        assert sorted(stocked.contents()) == sorted(TEXTS)


@pytest.fixture
def own_mounts(request):
    """Runs the test again in a mount namespace. Gives whether this is that second run."""
    if os.environ.get("TALARIA_OWN_MOUNTS"):
        return True
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    probe = [*unshare, "mount", "-t", "tmpfs", "tmpfs", request.getfixturevalue("tmp_path")]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this needs a mount namespace, and `unshare` cannot make one here")
    command = [*unshare, sys.executable, "-m", "pytest", "-q", "--tb=short", request.node.nodeid]
    command += ["--basetemp", request.getfixturevalue("tmp_path") / "inner"]
    env = os.environ | {"TALARIA_OWN_MOUNTS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, env=env, cwd=rig.REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return False


def test_a_full_or_read_only_disk_is_named_and_loses_nothing(own_mounts, install, tmp_path):
    if not own_mounts:
        return

    def mount(options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk], check=True)

    def fill():
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    disk, random, kept = tmp_path / "disk", Random(rig.SEED), []
    disk.mkdir()
    mount("size=24m")
    talaria, filler = install(home_name=disk / "home"), disk / "filler"
    with rig.running(talaria, "constant=PROBE_SECONDS:0") as daemon:
        doomed = [talaria.add(text)["memory_id"] for text in TEXTS]
        fill()
        with pytest.raises(Unavailable, match="disk space"):
            while True:
                kept.append(talaria.add(rig.sentence(random))["content"])
        assert not daemon.status()["ready"]
        assert TEXTS[0] in str(talaria.op("search", query="deploys"))
        assert "hookSpecificOutput" in rig.hook(talaria, "session-start")
        # Whichever step the lack of room stops, it is all or nothing, and is finished unaided.
        for id in doomed:
            with suppress(Unavailable):
                talaria.op("purge", id=id)
            os.truncate(filler, filler.stat().st_size - 8192)
        filler.unlink()
        rig.wait_for(lambda: daemon.status()["ready"])
        assert talaria.op("examine")["damaged"] == []
        kept.append(talaria.add(rig.sentence(random))["content"])
        held = talaria.contents()
        assert set(held) - set(TEXTS) == set(kept)
        for id, text in zip(doomed, TEXTS, strict=True):
            assert text in held or talaria.op("receipt", id=id)

    fill()
    assert "space" in talaria.run("daemon", "start", code=6).stderr
    filler.unlink()
    rig.wait_for(lambda: talaria.op("status")["ready"])
    talaria.stop()

    mount("remount,ro")
    assert "Read-only" in talaria.run("add", "Anything at all.", code=6).stderr
    mount("remount,rw")
    with rig.running(talaria):
        assert talaria.contents() == held
