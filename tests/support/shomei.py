"""A client for /v1 that holds every response to the wire rules and to the OpenAPI document."""

import http.client
import json
import re
import time
from functools import cache
from typing import NamedTuple

import jsonschema

SWITCHES = {"SHOMEI_BULK_IMPORT_ENABLED": "1", "SHOMEI_GRAPH_ANSWERS_API": "1"}
MISSING = "lm_" + "0" * 32
# Checking a schema takes a second for each megabyte, and the small responses have the same shapes.
_LARGEST_CHECKED = 50_000


class Reply(NamedTuple):
    status: int
    body: dict
    headers: http.client.HTTPMessage

    @property
    def refusal(self):
        return self.status, self.body["error_detail"]["code"]


class Client:
    def __init__(self, port, key=None, tls=None):
        self.port, self.key, self._tls = port, key, tls

    def with_key(self, key):
        return Client(self.port, key, self._tls)

    def send(self, method, path, body=None, headers=None):
        if self._tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        sent = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        data = json.dumps(body) if isinstance(body, dict | list) else body
        try:
            connection.request(method, path, data, sent | (headers or {}))
            response = connection.getresponse()
            raw = response.read()
        finally:
            connection.close()
        reply = Reply(response.status, json.loads(raw), response.headers)
        assert re.fullmatch(r"[a-zA-Z0-9-]{1,64}", reply.headers["X-Request-Id"])
        if "error" in reply.body:
            detail = reply.body["error_detail"]
            assert detail["message"] == reply.body["error"]
            assert detail["request_id"] == reply.headers["X-Request-Id"]
        if reply.status == 429:
            assert int(reply.headers["Retry-After"]) >= 1
        if len(raw) < _LARGEST_CHECKED:
            _check_documented(method, path, reply)
        return reply

    def ok(self, method, path, body=None, headers=None):
        reply = self.send(method, path, body, headers)
        assert reply.status == 200, reply.body
        return reply.body

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, **body):
        return self.ok("POST", path, body)

    def add(self, text, **fields):
        """Add a memory that is searchable at once, and give its id."""
        added = self.post("/v1/memories", messages=text, consistency_mode="strong", **fields)
        return added["id"] if fields.get("infer") else added["results"][0]["id"]

    def search(self, query, **fields):
        return [hit["id"] for hit in self.post("/v1/search", query=query, **fields)["results"]]

    def answers(self, **fields):
        """Each group's current value, by predicate."""
        groups = self.post("/v1/graph/answers", **fields)["groups"]
        return {g["group"]["predicate"]: (g["current_answer"] or {}).get("value") for g in groups}

    def drain(self):
        deadline = time.monotonic() + 60
        while "index_lag" in self.post("/v1/search", query="anything"):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    @property
    def public_key(self):
        return self.get("/v1/account/signer-key")["signer_public_key_hex"]


@cache
def _document():
    from talaria_daemon.http.shomei import openapi, routes

    return json.loads(json.dumps(openapi.document(routes.ROUTES)))


@cache
def _validator(template, method, status):
    responses = _document()["paths"][template][method]["responses"]
    assert str(status) in responses, f"{method} {template} gave an undocumented {status}"
    schema = responses[str(status)]["content"]["application/json"]["schema"]
    return jsonschema.Draft202012Validator({**schema, "components": _document()["components"]})


def _check_documented(method, path, reply):
    if reply.status == 405 or reply.body.get("error") == "no such route":
        return
    paths, bare = _document()["paths"], path.partition("?")[0].rstrip("/")
    if bare not in paths:
        (bare,) = (p for p in paths if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", p), bare))
    _validator(bare, method.lower(), reply.status).validate(reply.body)
