"""The rules of the wire, and the OpenAPI document."""

import itertools
import re
import socket

import jsonschema
import pytest

from talaria_daemon.http.shomei.routes import ROUTES
from tests.support.outside import SHARED
from tests.support.shomei import MISSING

SPEC = SHARED / "spec" / "shomei-http-api.txt"
PUBLIC = {"/openapi.json", "/v1/healthz", "/v1/readyz", "/v1/signup", "/v1/signup/verify"}
# What a data key may do. Every other route needs an admin key.
DATA_POSTS = {"memories", "memories/bulk", "search", "context", "graph/answers", "render"}


def concrete(template):
    return re.sub(r"\{\w+\}", MISSING, template)


def test_health(api):
    nobody = api.with_key(None)
    assert nobody.get("/v1/healthz/") == {"status": "ok"}
    assert nobody.get("/v1/readyz") == {"status": "ready"}
    health = api.get("/v1/admin/health")
    assert health["readiness"]["ready"]
    assert health["readiness"]["checks"].keys() >= {"custody", "db_write", "disk", "embedder"}


def test_the_document_and_the_router_agree_both_ways(api):
    document = api.with_key(None).get("/openapi.json")
    documented = {(m.upper(), path) for path, item in document["paths"].items() for m in item}
    assert documented == {(route.method, route.path) for route in ROUTES}
    for path in document["paths"]:
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            reply = api.with_key(None).send(method, concrete(path))
            assert reply.body.get("error") != "no such route"
            assert (reply.status != 405) == ((method, path) in documented)
    components = document["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/([\w.]+)", str(document))) <= components.keys()
    for schema in components.values():
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.skipif(not SPEC.exists(), reason="the API's text is not beside the repository")
def test_the_router_has_the_routes_that_the_text_names():
    named = set(re.findall(r"(GET|POST|PUT|DELETE) (/[\w/{}.-]*[\w}])", SPEC.read_text("utf-8")))
    ours = {(route.method, route.path) for route in ROUTES}
    assert named == ours | {("POST", "/v1/billing/stripe-webhook")}


def test_no_odd_value_in_any_field_is_an_internal_error(api):
    odd = [None, True, -1, 10**30, 1e308, -1e308, "", "\0", "İ́" * 200, [], [[]], {}, {"content": 1}]
    id = api.add("I live in Oslo.", infer=True)
    usual = {"messages": "x", "query": "Oslo", "user_id": "u", "scope": "data", "lookup_id": "x"}
    for route in (route for route in ROUTES if route.method == "POST" and "body" in route.types):
        for name, value in itertools.product(route.types["body"].__struct_fields__, odd):
            reply = api.send("POST", route.path.replace("{id}", id), {**usual, name: value})
            assert reply.status < 500, (route.path, name, value)


def test_each_route_needs_its_key_and_scope(api):
    data = api.with_key(api.post("/v1/admin/keys/issue")["api_key"])
    for route in (route for route in ROUTES if route.path not in PUBLIC):
        method, path = route.method, concrete(route.path)
        assert api.with_key(None).send(method, path).body["error"] == "missing bearer token"
        wrong = api.with_key("shm_wrong_é").send(method, path)
        assert (wrong.refusal, wrong.body["error"]) == ((401, "unauthorized"), "invalid api key")
        reads = method == "GET" and not path.startswith(("/v1/admin/", "/v1/context/"))
        allowed = reads or path.removeprefix("/v1/") in DATA_POSTS
        refused = data.send(method, path).body.get("error")
        assert (refused == "this action requires an admin-scoped key") != allowed, route


def test_unknown_routes_and_request_ids(api):
    reply = api.send("GET", "/v1/nowhere?secret=1", headers={"X-Request-Id": "a b_c-" + "9" * 99})
    assert (reply.refusal, reply.body["path"]) == ((404, "not_found"), "/v1/nowhere")
    assert reply.headers["X-Request-Id"] == "abc-" + "9" * 60
    fresh = api.send("GET", "/v1/healthz", headers={"X-Request-Id": "!!"}).headers["X-Request-Id"]
    assert re.fullmatch("[0-9a-f]{32}", fresh)
    assert api.send("POST", "/v1/signup").body["error"] == "self-serve signup is not enabled"


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"\xff", b'{"query": "\\ud800"}', b"[" * 100_000, b'{"query": 1e999}']
)
def test_a_malformed_body(api, body):
    assert api.send("POST", "/v1/search", body).refusal == (400, "bad_request")


def test_a_malformed_query_string(api):
    assert api.send("GET", "/v1/memories?user_id=%ff").status == 400
    id = api.add("Found.", user_id="a+b c&é%41")
    assert api.get("/v1/memories?user_id=a%2Bb+c%26%C3%A9%2541")["results"][0]["id"] == id


def test_bodies_are_capped_and_never_chunked(api):
    large = {"items": [{"messages": "x"}], "query": "x", "padding": "x" * (1 << 20)}
    refused = api.send("POST", "/v1/search", large)
    assert (refused.refusal, "detail" in refused.body) == ((413, "payload_too_large"), True)
    assert api.ok("POST", "/v1/memories/bulk", large)["accepted_count"] == 1
    assert api.send("POST", "/v1/memories/bulk", b" " * ((8 << 20) + 1)).status == 413
    assert api.send("POST", "/v1/search", iter([b'{"query": "x"}'])).status == 400


def test_a_client_that_waits_to_be_told_to_continue(api):
    head = f"POST /v1/forget HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.key}\r\n"
    with socket.create_connection(("127.0.0.1", api.port), timeout=10) as connection:
        connection.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 15\r\n\r\n".encode())
        assert connection.recv(4096).startswith(b"HTTP/1.1 100")
        connection.sendall(b'{"user_id":"u"}')
        assert connection.recv(4096).startswith(b"HTTP/1.1 200")


def test_only_loopback_hosts_and_origins(api):
    for header in ({"Host": "example.com"}, {"Origin": "http://example.com"}):
        assert api.send("GET", "/v1/memories", headers=header).refusal == (403, "forbidden_origin")


def test_text_that_looks_like_a_leak_is_still_text(api):
    text = '{"sealed": 1,"memory": 2}'
    assert api.get(f"/v1/memories/{api.add(text, user_id=text)}")["memory"] == text
    assert api.post("/v1/forget", user_id=text)["subject"] == text
