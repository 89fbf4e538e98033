"""What only a fault can show. The API runs in this process, so that faults can be put in."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import RawTestServer

from shomei_engine import bulk, indexing
from shomei_engine.inference.claims import Claim
from shomei_engine.inference.readings import Readings
from shomei_engine.record import Purpose
from shomei_engine.records import Records
from talaria_daemon import service, worker
from talaria_daemon.home import Home
from talaria_daemon.http.shomei import reading
from talaria_daemon.http.shomei.app import ShomeiApi
from talaria_daemon.settings import Settings
from talaria_daemon.shomei_settings import ShomeiSettings
from tests.support.shomei import Client


@pytest.fixture
def talaria(tmp_path, monkeypatch):
    monkeypatch.setenv("TALARIA_HOME", str(tmp_path))
    # Only the readiness probe reaches the scanner, which takes seconds to load in a new home.
    monkeypatch.setattr(service, "Scanner", lambda cache: SimpleNamespace(find=lambda text: []))
    shomei = ShomeiSettings(api_keys="key:acme", bulk_import_enabled=True)
    settings = Settings(key_custody="file", model_dir=str(tmp_path / "none"), shomei=shomei)
    talaria = service.Talaria(Home.find(), settings)
    yield talaria
    talaria.close()


@pytest.fixture
def api(talaria):
    loop, server = asyncio.new_event_loop(), RawTestServer(ShomeiApi(talaria).handle)
    loop.run_until_complete(server.start_server())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield Client(server.port, "key")
    asyncio.run_coroutine_threadsafe(server.close(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def explode(*arguments, **named):
    raise ZeroDivisionError("private" + " words")


def test_an_internal_error_shows_only_its_class(api, monkeypatch, caplog):
    monkeypatch.setattr(Records, "scan", explode)
    reply = api.send("GET", "/v1/memories")
    assert (reply.refusal, reply.body["error"]) == ((500, "internal"), "ZeroDivisionError")
    assert f"rid={reply.headers['X-Request-Id']}" in caplog.text
    assert "private words" not in caplog.text


def test_a_leak_fails_closed(api, monkeypatch):
    id = api.add("Not for this route.")
    monkeypatch.setattr(reading, "status", lambda records, stub: {"memory": "Not for this route."})
    monkeypatch.setattr(reading, "_public", lambda record: record)
    for path in (f"/v1/memories/{id}/verify", "/v1/memories"):
        assert api.send("GET", path).body["error"] == "ResponseLeak"


def test_a_fault_costs_a_bulk_import_one_chunk(api, monkeypatch):
    add = Records.add
    monkeypatch.setattr(bulk, "CHUNK", 2)
    monkeypatch.setattr(
        Records, "add", lambda self, c, **k: explode() if c.text == "3" else add(self, c, **k)
    )
    items = api.post("/v1/memories/bulk", items=[{"messages": str(n)} for n in range(6)])["items"]
    assert [item["index"] for item in items if "error" in item] == [2, 3]
    assert items[2]["error"]["code"] == "internal_error"
    assert [m["memory"] for m in api.get("/v1/memories")["results"]] == ["5", "4", "1", "0"]


def test_a_failed_index_job_is_visible(api, monkeypatch):
    monkeypatch.setattr(indexing, "prepare", explode)
    monkeypatch.setattr(worker, "_FIRST_RETRY_SECONDS", 0.001)
    id = api.post("/v1/memories", messages="Never indexed.", infer=True)["id"]
    api.drain()
    view = api.get(f"/v1/memories/{id}")
    assert view["recall_readiness"] == "index_failed"
    assert view["semantic_recall_index"]["error_code"] == "embedding_failed"


def test_without_a_model_search_says_that_it_is_degraded(api):
    id = api.add("The boiler is serviced in May.")
    found = api.post("/v1/search", query="boiler")
    assert (found["results"][0]["id"], found["degraded"]) == (id, True)
    assert api.get("/v1/admin/health")["readiness"]["checks"]["embedder"] == "failed"


def test_a_full_disk_is_unready(api, monkeypatch):
    monkeypatch.setattr(service, "_MIN_FREE_BYTES", 1 << 62)
    assert api.send("GET", "/v1/readyz")[:2] == (503, {"status": "unready"})
    assert api.get("/v1/admin/health")["readiness"]["checks"]["disk"] == "failed"


def test_lineage_and_verify_are_recomputed(api, talaria):
    id = api.add("I live in Oslo.", infer=True)
    vault = talaria.engine.vault("acme")
    record = vault.records.get(id.removeprefix("lm_"), Purpose.RECALL)
    with vault.transaction():
        Readings(vault.records).extend(record, [Claim("user", "lives_in", "Rome", "Rome", (0, 4))])
    lineage = api.get(f"/v1/memories/{id}/lineage")
    assert (lineage["replay_verified"], lineage["lineage_status"]) == (False, "replay_mismatch")
    vault.records.db.write("UPDATE records SET sealed = x'00' WHERE id = ?", record.id)
    assert api.get(f"/v1/memories/{id}/verify")["failures"] == ["content_unreadable"]
    assert api.ok("DELETE", f"/v1/memories/{id}")["deleted"]
