"""Many clients at once, stalled ones, and long use: no errors, no starving, no growth."""

import itertools
import json
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from random import Random

import pytest

from talaria_daemon.http.connections import MAX_CONNECTIONS
from tests.stress import rig
from tests.support.daemon import TALARIA, context_of
from tests.support.shomei import SWITCHES, Client

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

FACT = "Invoices are rendered by the ledgerbird service."
QUESTION = "Which service renders the invoices?"
CLIENTS_OF_EACH_KIND = 8


class Crowd:
    """Each client erases what it adds, so any growth is a leak. It yields after each request."""

    def __init__(self, talaria):
        self.talaria, self.late_hooks = talaria, []

    def hooks(self, random):
        for number in itertools.count():
            session = f"{random.random()} {number}"
            for event, fields in (
                ("SessionStart", {"source": "startup"}),
                ("UserPromptSubmit", {"prompt": QUESTION}),
                ("Stop", {"last_assistant_message": rig.sentence(random)}),
                ("SessionEnd", {}),
            ):
                output = self.talaria.hook(event, session=session, **fields)
                if "did not answer in time" in output.get("systemMessage", ""):
                    self.late_hooks.append(event)
                else:
                    assert "systemMessage" not in output
                    assert event != "SessionStart" or FACT in context_of(output)
                yield

    def commands(self, random):
        while True:
            yield (added := self.talaria.json("add", rig.sentence(random)))
            assert self.talaria.json("search", QUESTION)["items"][0]["content"] == FACT
            yield
            assert self.talaria.json("purge", added["memory_id"], "--yes")["receipts"]
            yield

    def mcp(self, random):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        place = {"cwd": self.talaria.repo, "env": self.talaria.env}
        with subprocess.Popen([TALARIA, "mcp"], text=True, **pipes, **place) as server:

            def send(**message):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

            def ask(method, **params):
                send(id=1, method=method, params=params)
                return json.loads(server.stdout.readline())["result"]

            about = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
            ask("initialize", protocolVersion="2025-06-18", **about)
            send(method="notifications/initialized")
            note = {"content": rig.sentence(random)}
            while True:
                assert FACT in str(ask("tools/call", name="search", arguments={"query": QUESTION}))
                yield
                assert not ask("tools/call", name="remember", arguments=note).get("isError")
                yield

    def v1(self, random):
        v1, subject = Client(self.talaria.port, "key"), rig.sentence(random, 1)
        while True:
            yield (id := v1.add(text := rig.sentence(random), user_id=subject))
            assert id in v1.search(text, user_id=subject)
            yield
            yield v1.post("/v1/context", query=text, user_id=subject)
            items = [{"messages": rig.sentence(random), "user_id": subject} for _ in range(3)]
            reply = v1.send("POST", "/v1/memories/bulk", {"items": items})
            assert reply.status == 200 or reply.refusal == (429, "bulk_concurrency_exceeded")
            yield
            erased = v1.post("/v1/forget", user_id=subject)["erased_count"]
            assert erased == 1 + reply.body.get("accepted_count", 0)
            yield


def test_a_crowd_gets_no_errors_and_leaves_no_growth(install, report):
    talaria = install(SHOMEI_API_KEYS="key:acme", **SWITCHES).set_up()
    talaria.add(FACT, pinned=True)
    crowd, requests, samples, over = Crowd(talaria), Counter(), [], threading.Event()
    kinds = [crowd.hooks, crowd.commands, crowd.mcp, crowd.v1] * rig.scale(2, CLIENTS_OF_EACH_KIND)

    def run(number, kind):
        steps = kind(Random(f"{rig.SEED} {number}"))
        for done, _ in enumerate(steps, 1):
            if done >= 5 and over.wait(0.05):
                steps.close()
        return Counter({kind.__name__: done})

    with ThreadPoolExecutor(len(kinds)) as pool:
        clients = [pool.submit(run, *each) for each in enumerate(kinds)]
        for _ in range(10):
            time.sleep(rig.scale(0.2, 30))
            samples.append(rig.usage(talaria))
        over.set()
        for client in clients:
            requests += client.result()
    talaria.settle()
    end = rig.usage(talaria)
    report(
        clients=len(kinds),
        requests=dict(requests),
        hooks_past_their_deadline=len(crowd.late_hooks),
        **{name: [s[name] for s in (*samples, end)] for name in end},
    )
    assert "ERROR" not in talaria.home.log.read_text()
    assert talaria.op("examine")["damaged"] == []
    assert end["descriptors"] < 50
    # The first half is for pools and caches to fill.
    assert end["megabytes"] < samples[4]["megabytes"] + rig.scale(100, 15)


def test_stalled_clients_do_not_starve_the_hooks(install):
    talaria = install(SHOMEI_API_KEYS="key:acme")
    with rig.running(talaria, f"descriptors={MAX_CONNECTIONS + 200}"), ExitStack() as stalled:
        talaria.add(FACT)
        before = rig.usage(talaria)["descriptors"]
        head = "{} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n{}\r\n".format
        token, unsent = talaria.home.token.read_text(), "Content-Length: 999\r\n"
        # Bodies that never come, replies that are never read, headers that never end, and silence.
        openings = [
            *[head("POST /control/v1/session-start", token, unsent)] * 20,
            *[head("POST /v1/memories", "key", unsent)] * 20,
            *[head("GET /openapi.json", "", "") * 100] * 2,
            *["GET /healthz HTTP/1.1\r\nHo", ""] * MAX_CONNECTIONS,
        ]
        for number, opening in enumerate(openings):
            client = stalled.enter_context(socket.create_connection(("127.0.0.1", talaria.port)))
            with suppress(ConnectionError):
                client.sendall(opening.encode())
            if number % 50 == 0:
                assert FACT in context_of(rig.hook(talaria, "session-start", str(number)))
        assert talaria.contents() == [FACT]
        assert Client(talaria.port, "key").add("Still served.")
        stalled.close()
        rig.wait_for(lambda: rig.usage(talaria)["descriptors"] <= before + 8)


def test_an_idle_connection_is_closed(install):
    talaria = install()
    with (
        rig.running(talaria, "constant=IDLE_SECONDS:0.1"),
        socket.create_connection(("127.0.0.1", talaria.port), timeout=30) as client,
    ):
        client.sendall(b"GET /healthz HTTP/1.1\r\nHo")
        assert client.recv(1) == b""


def test_long_use_keeps_data_and_logs_bounded(install, report):
    talaria, random = install(), Random(rig.SEED)
    cycles, prompts = rig.scale(30, 5000), rig.scale(60, 5000)

    def cycle(_):
        talaria.op("purge", id=talaria.add(rig.sentence(random))["memory_id"])

    def prompt(number):
        session = str(random.random())
        rig.hook(talaria, "user-prompt-submit", session, prompt=f"Fix test {number} for invoices")

    def sizes_after(step, count):
        for number in range(count):
            step(number)
            if number % 50 == 0:
                talaria.settle()
        talaria.settle()
        pages = "SELECT (page_count - freelist_count) * 4096 FROM pragma_page_count, {}"
        return Counter(
            database=rig.sql(talaria, pages.format("pragma_freelist_count"))[0][0],
            megabytes=rig.usage(talaria)["megabytes"],
            **{
                path.name: path.stat().st_size
                for path in map(talaria.home.state.joinpath, ("ledger", "keys/slots", "daemon.log"))
            },
        )

    # Each is done twice over. The first time fills what is bounded, and the second shows growth.
    with rig.running(talaria, f"constant=KEPT:{rig.scale(20, 1000)}"):
        talaria.add(FACT)
        growth = {}
        for step, count in ((prompt, prompts), (cycle, cycles)):
            measure = partial(sizes_after, step, count)
            first, second = measure(), measure()
            growth[step.__name__] = {name: second[name] - first[name] for name in first}
    report(prompts=2 * prompts, cycles=2 * cycles, growth_in_the_second_half=growth, end=second)
    assert growth["prompt"]["database"] <= 16 * 4096
    assert growth["prompt"]["ledger"] == 0
    # A tombstone, a receipt and a ledger entry.
    assert growth["cycle"]["database"] + growth["cycle"]["ledger"] < cycles * 5000
    for grown in growth.values():
        assert grown["daemon.log"] == 0
        assert grown["slots"] <= 64 * 110
        assert grown["megabytes"] < 20
