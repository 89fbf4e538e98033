"""Generated and oversized input: never an internal error, and never worse than linear."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from msgspec import inspect

from talaria_daemon.operations.all import OPERATIONS
from tests.stress import rig
from tests.support.daemon import Installation
from tests.support.shomei import SWITCHES

CONTRACT = rig.REPOSITORY.parent / "shared" / "spec" / "talaria-control-api.json"
MIB = 1 << 20
JUNK = (
    *(None, True, 0, -1, 2**63, 10**30, 1e308, -0.5, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "a" * 70_000, "\x1b[2J\n", "%s{0}'\"", "é" * 300, "global", "0"),
    *([], [None], ["\ud800"], [[]], [["claude", "\0", "\0"]], {}, {"": {}}),
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    talaria = Installation(tmp_path_factory.mktemp("input"), SHOMEI_API_KEYS="key:acme", **SWITCHES)
    with rig.running(talaria, "constant=COST:8"):
        yield talaria
        talaria.settle()
        assert "ERROR" not in talaria.home.log.read_text()


def run_schemathesis(talaria, schema, key, checks, *options):
    command = [Path(sys.executable).with_name("schemathesis"), "run", schema, *options]
    command += ["--url", f"http://127.0.0.1:{talaria.port}", "-H", f"Authorization: Bearer {key}"]
    command += ["--checks", f"not_a_server_error,response_schema_conformance,{checks}"]
    command += ["--phases", rig.scale("fuzzing", "coverage,fuzzing"), "--seed", rig.SEED]
    command += ["--max-examples", rig.scale(2, 50), "--suppress-health-check", "all"]
    env = {"HOME": str(talaria.user_home), "LANG": "C.UTF-8", "NO_COLOR": "1"}
    done = subprocess.run(
        [*map(str, command)], cwd=talaria.user_home, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return next(line.strip() for line in done.stdout.splitlines() if " generated, " in line)


@pytest.mark.skipif(not CONTRACT.exists(), reason="the control API's contract is not at hand")
def test_schemathesis_finds_nothing_in_the_control_api(served, report):
    token = served.home.token.read_text()
    report(cases=run_schemathesis(served, CONTRACT, token, "content_type_conformance"))


def test_schemathesis_finds_nothing_in_the_shomei_api(served, report):
    schema = f"http://127.0.0.1:{served.port}/openapi.json"
    checks = "content_type_conformance,status_code_conformance"
    # After that one, every other route would only say that the tenant is gone.
    spared = "--exclude-path", "/v1/admin/erase-tenant"
    report(cases=run_schemathesis(served, schema, "key", checks, *spared))


def test_junk_in_any_argument_of_any_operation_is_no_internal_error(served, report):
    random, failures, count = Random(rig.SEED), set(), 0
    for name, operation in OPERATIONS.items():
        id = served.add(rig.sentence(random))["memory_id"]
        fields = inspect.type_info(operation.arguments).fields
        request = {"cwd": str(served.repo), "actor": "user", "workspace_id": None}
        request["arguments"] = {f.name: plausible(f.name, f.type, id) for f in fields if f.required}
        # A reset with one harmless value changed is still a reset, and they are slow.
        places = [("arguments", f.name) for f in fields] + [("cwd",), ("workspace_id",)] * (
            name != "reset"
        )
        for field in (f for f in fields if isinstance(f.type, inspect.StructType)):
            places += [("arguments", field.name, inner.name) for inner in field.type.fields]
        for place in places:
            for junk in random.sample(JUNK, rig.scale(3, len(JUNK))):
                body = json.dumps(with_value(request, place, junk)).encode()
                status, reply = served.http("POST", f"/control/v1/operations/{name}", body)
                count += 1
                if status == 500:
                    failures.add((name, place[-1], ascii(junk)[:20], reply["message"][:36]))
        served.op("resume")
    report(requests=count)
    assert not failures, "\n".join(map(str, sorted(failures)))


def plausible(name, type, id):
    if isinstance(type, inspect.StructType):
        return {f.name: plausible(f.name, f.type, id) for f in type.fields if f.required}
    others = {inspect.IntType: 1, inspect.ListType: [], inspect.BoolType: False}
    return id if name == "id" else others.get(type.__class__, "some words")


def with_value(value, place, junk):
    if not place:
        return junk
    return value | {place[0]: with_value(value.get(place[0]) or {}, place[1:], junk)}


def test_junk_in_any_field_of_a_raw_event_is_no_internal_error(served):
    random = Random(rig.SEED)
    event = {"session_id": "s", "cwd": str(served.repo), "prompt": "Tidy it", "source": "startup"}
    event |= {"transcript_path": "/none", "last_assistant_message": "Done.", "agent_id": None}
    for route in ("session-start", "user-prompt-submit", "stop", "pre-compact", "session-end"):
        for field in event:
            paths = ("/\0", "/" + "a" * 5000, "/" + "a/" * 200, "/\udcff")
            for junk in (*random.sample(JUNK, rig.scale(3, len(JUNK))), *paths):
                body = json.dumps(event | {field: junk}).encode()
                headers = {"X-Talaria-Hook": "claude"}
                status, _ = served.http("POST", f"/control/v1/{route}", body, headers)
                assert status in (200, 400), (route, field, ascii(junk)[:20])
    served.settle()
    assert "ERROR" not in served.home.log.read_text()


@pytest.mark.parametrize(
    ("path", "header", "limit"),
    [
        ("/control/v1/memory/search", "", MIB),
        ("/control/v1/user-prompt-submit", "", MIB),
        ("/control/v1/user-prompt-submit", "X-Talaria-Hook: codex\r\n", 32 * MIB),
        ("/control/v1/operations/add", "", MIB),
        ("/control/v1/operations/import", "", 512 * MIB),
        ("/v1/memories", "", MIB),
        ("/v1/memories/bulk", "", 8 * MIB),
    ],
)
def test_a_body_past_its_limit_or_nested_too_deeply_is_refused(served, path, header, limit):
    key = "key" if path.startswith("/v1") else served.home.token.read_text()
    with socket.create_connection(("127.0.0.1", served.port), timeout=30) as client:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n{header}"
        client.sendall(f"{head}Content-Length: {limit + 1}\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 413"  # Before a byte of the body was sent.
    for nested in (b"[" * 500_000, b'{"messages":' * 900 + b"1" + b"}" * 900, b"1" * 500_000):
        assert served.http("POST", path, nested, {"Authorization": f"Bearer {key}"})[0] == 400


# Each is the start of something that one of our patterns looks for, and never its end.
FILLERS = (
    *("a", " ", "a ", "\n", "<private", "<private>", "</private>", "password=", "pwd: '"),
    *("remember: ", "always use ", "```", "`a", "a/", "a.", "<a>", "\\", "(", "-", "aA", "1,", "é"),
    *(
        "部",
        "Error: ",
        "<system-reminder>",
        "http://a:",
        "-----BEGIN ",
        "no, not ",
        '"',
        "> ",
        "* ",
    ),
)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_line_of_a_mebibyte_costs_little_wherever_it_arrives(served, report):
    rig.watch_transcripts(served)
    served.add("Invoices are rendered by the ledgerbird service.")
    costs = {}
    for number, filler in enumerate(Random(rig.SEED).sample(FILLERS, rig.scale(4, len(FILLERS)))):
        line, before = filler * (MIB // len(filler)), rig.usage(served)["cpu"]
        session = f"long{number}"
        path = rig.say_in_transcript(served, line, session)
        rig.hook(served, "user-prompt-submit", session, prompt=line)
        rig.hook(served, "stop", session, last_assistant_message=line, transcript_path=str(path))
        rig.hook(served, "user-prompt-submit", session, prompt=f"Look at this: {line}")
        search = {"arguments": {"query": line[: MIB // 8]}, "cwd": str(served.repo)}
        assert served.http("POST", "/control/v1/operations/search", search)[0] in (200, 400)
        served.settle()
        costs[filler] = round(rig.usage(served)["cpu"] - before, 2)
    report(cpu_seconds_for_each_filler=costs)
    # Processor time, with room to spare: anything quadratic would take minutes.
    assert max(costs.values()) < 10, costs


def test_text_stays_text_in_the_terminal_and_stays_out_of_the_log(served):
    text = "zanzibar \x1b]0;title\x07\x9b2J\u202e\r2031-01-01 ERROR forged"
    repo = served.new_repo("zanzibar\x1b[31m")
    id = served.add(text, title=text, tags=[text[:20]], cwd=repo)["memory_id"]
    rig.hook(served, "user-prompt-submit", text, repo, prompt=f"Please look into {text}")
    rig.hook(served, "stop", text, repo, last_assistant_message=text)
    served.http(
        "GET", "/v1/zanzibar", headers={"X-Request-Id": "a\tb", "Authorization": "zanzibar"}
    )
    served.http("POST", "/control/v1/operations/add", {"zanzibar": text})
    for command in (["explain", id], ["handoff"], ["workspace", "list"], ["why"], ["show", text]):
        done = served.run(*command, cwd=repo, code=None)
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e"), command
    assert "zanzibar" not in served.home.log.read_text()
