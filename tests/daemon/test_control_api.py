"""The nine routes over real HTTP, checked against the contract when it is at hand."""

import json
import socket
import uuid

import jsonschema
import pytest

from tests.support.outside import SHARED

CONTRACT = SHARED / "spec" / "talaria-control-api.json"
ID = str(uuid.UUID(int=1))
EVENTS = {
    "user-prompt-submit": "UserPromptSubmit",
    "pre-compact": "PreCompact",
    "session-end": "SessionEnd",
}
ROUTES = [
    ("GET", "/readyz"),
    *(
        ("POST", f"/control/v1/{name}")
        for name in ("session-start", *EVENTS, "stop", "memory/search")
    ),
    ("GET", f"/control/v1/memory/{ID}?workspace_id=global"),
    ("GET", f"/control/v1/memory/{ID}/explain"),
    ("POST", "/control/v1/operations/list"),
    ("POST", "/control/v1/token/rotate"),
]


def event(talaria, name, **fields):
    return {
        "session_id": uuid.uuid4().hex,
        "hook_event_name": name,
        "cwd": str(talaria.repo),
        **fields,
    }


def search(talaria, query, workspace_id=None):
    workspace_id = workspace_id or talaria.op("status")["workspace_id"]
    body = {"query": query, "workspace_id": workspace_id, "session_id": "s"}
    return talaria.http("POST", "/control/v1/memory/search", body)


def test_every_response_fits_the_contract(talaria):
    if not CONTRACT.exists():
        pytest.skip("the contract is not beside this checkout")
    components = json.loads(CONTRACT.read_text())["components"]

    def check(response, status, schema):
        assert response[0] == status, response
        whole = {"$ref": f"#/components/schemas/{schema}", "components": components}
        jsonschema.validate(response[1], whole, format_checker=jsonschema.FormatChecker())
        return response[1]

    memory = talaria.add("The importer deadlocks on empty CSV files.", kind="failure", tags=["csv"])
    path, post = f"/control/v1/memory/{memory['memory_id']}", "POST"
    check(talaria.http("GET", "/healthz"), 200, "HealthResponse")
    check(talaria.http("GET", "/readyz"), 200, "ReadinessResponse")
    started = talaria.http(
        post, "/control/v1/session-start", event(talaria, "SessionStart", extra=1)
    )
    assert check(started, 200, "SessionStartResponse")["included"] == 1
    for route, name in EVENTS.items():
        body = event(talaria, name, current_prompt="why does the importer deadlock on a CSV?")
        reply = check(talaria.http(post, f"/control/v1/{route}", body), 200, "CurationHookResponse")
        assert reply.get("recall", {}).get("included") == (
            1 if name == "UserPromptSubmit" else None
        )
    assert check(search(talaria, "deadlock"), 200, "MemorySearchResponse")["included"] == 1
    check(talaria.http("GET", f"{path}?workspace_id={memory['workspace_id']}"), 200, "MemoryItem")
    check(talaria.http("GET", f"{path}/explain"), 200, "Explanation")
    talaria.op("purge", id=memory["memory_id"])
    assert (
        check(talaria.http("GET", f"{path}/explain"), 200, "Explanation")["lifecycle"] == "purged"
    )
    empty = talaria.http(post, "/control/v1/session-start", event(talaria, "SessionStart"))
    assert check(empty, 200, "SessionStartResponse")["items"] == []

    check(
        talaria.http("GET", f"{path}?workspace_id={memory['workspace_id']}"), 404, "ErrorEnvelope"
    )
    check(talaria.http("GET", "/readyz", headers={"Authorization": None}), 401, "ErrorEnvelope")
    check(talaria.http(post, "/control/v1/session-start", b"{"), 400, "ErrorEnvelope")
    check(talaria.http(post, "/control/v1/session-start", b" " * (2**20 + 1)), 413, "ErrorEnvelope")
    check(talaria.http("GET", "/control/v1/session-start"), 405, "ErrorEnvelope")
    check(talaria.http("GET", "/nowhere"), 404, "ErrorEnvelope")


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_strangers_are_refused(talaria, method, path):
    def status(**headers):
        return talaria.http(method, path, {}, headers)[0]

    assert status(Authorization=None) == status(Authorization="Bearer wrong") == 401
    assert status(Origin="https://example.com") == status(Origin="http://127.0.0.1:1") == 403
    assert status(Host="example.com") == status(Host="127.0.0.1.example.com") == 403
    token = talaria.home.token.read_text()
    with socket.create_connection(("127.0.0.1", talaria.port)) as connection:
        connection.sendall(
            f"{method} {path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
        )
        assert connection.recv(12).endswith(b"403")


@pytest.mark.parametrize(
    ("route", "changes"),
    [
        ("session-start", {"hook_event_name": "Stop"}),
        ("session-start", {"session_id": ""}),
        ("session-start", {"cwd": "/" + "x" * 512}),
        ("session-start", {"cwd": "/a\0b"}),
        ("user-prompt-submit", {"current_prompt": "x" * 32769}),
        ("user-prompt-submit", {"current_prompt": 7}),
        ("pre-compact", {"source_watermark": -1}),
        ("session-end", {"session_id": None, "\ud800": 1}),
    ],
)
def test_a_request_outside_the_schema_is_refused(talaria, route, changes):
    body = event(talaria, EVENTS.get(route, "SessionStart")) | changes
    status, reply = talaria.http("POST", f"/control/v1/{route}", body)
    assert (status, reply["code"]) == (400, "bad_request")


def test_reading_routes_give_verified_memories_of_that_workspace_only(talaria):
    verified = talaria.add("Invoices are rendered by the ledgerprint service.")
    generated = talaria.op("add", actor="agent", row={"content": "Ledgerprint needs a font cache."})
    talaria.op("import", rows=[{"content": "Ledgerprint is written in Perl."}])
    talaria.settle()
    assert [m["memory_id"] for m in search(talaria, "ledgerprint")[1]["items"]] == [
        verified["memory_id"]
    ]
    assert search(talaria, "ledgerprint", "elsewhere")[1]["items"] == []

    def get(memory, workspace_id):
        return talaria.http(
            "GET", f"/control/v1/memory/{memory['memory_id']}?workspace_id={workspace_id}"
        )[0]

    assert get(verified, verified["workspace_id"]) == 200
    assert get(verified, "elsewhere") == get(generated, verified["workspace_id"]) == 404
    explained = talaria.http("GET", f"/control/v1/memory/{generated['memory_id']}/explain")[1]
    assert explained["trust"] == "unverified"


def test_awkward_queries_find_what_they_should(talaria):
    expected = {
        "a:b": "Keys have the form a:b in the cache.",
        "NOT": "The NOT operator is slow in this planner.",
        "C++": "The codec is written in C++ for speed.",
        "rm -rf": "Never run rm -rf on the shared volume.",
        "部署": "部署之前必须先运行迁移。",
        "getUserById": "Call get_user_by_id instead of querying directly.",
        "volume\0": "Never run rm -rf on the shared volume.",
        "codec \ud800": "The codec is written in C++ for speed.",
    }
    talaria.op("import", rows=[{"content": text} for text in expected.values()], verified=True)
    talaria.settle()
    for query, text in expected.items():
        status, reply = search(talaria, query)
        assert (status, reply["items"][0]["content"]) == (200, text), ascii(query)
    assert search(talaria, '"')[0] == 200
    assert search(talaria, "zebra crossing etiquette")[1]["items"] == []


def test_a_rotated_token_stops_working_and_the_hook_carries_on(talaria):
    talaria.add("Releases are cut on Thursdays.")
    old = talaria.run("token", "show").stdout.strip()
    talaria.run("token", "rotate")
    assert talaria.http("GET", "/readyz", headers={"Authorization": f"Bearer {old}"})[0] == 401
    assert talaria.http("GET", "/readyz")[0] == 200
    assert "Thursdays" in talaria.opening()
