"""Hold, restrict, update, delete, forget, export and tenant erasure, route by route."""

from tests.support.shomei import MISSING


def test_a_hold_blocks_change_but_not_use(api):
    id = api.add("Keep this for the court.")
    one = f"/v1/memories/{id}"
    assert api.post(f"{one}/hold") == {"id": id, "held": True, "changed": True}
    assert api.post(f"{one}/hold")["changed"] is False
    blocked = api.send("DELETE", one)
    assert blocked.refusal == (423, "locked_legal_hold")
    assert (blocked.body["deleted"], blocked.body["held"]) == (False, True)
    assert blocked.body["message"] == "memory under legal hold; delete blocked"
    assert api.send("PUT", one, {"data": "new"}).status == 423
    assert api.send("POST", "/v1/admin/erase-tenant").status == 423
    assert api.search("court") == [id]
    released = {"id": id, "held": False, "changed": True, "obligations_fired": []}
    assert api.ok("DELETE", f"{one}/hold") == released
    assert api.ok("DELETE", one)["deleted"] is True


def test_a_restricted_id_reads_as_a_missing_one(api):
    id = api.add("I live in Riga.", user_id="u", infer=True)
    assert api.send("POST", f"/v1/memories/{id}/restrict", {"reason": "whim"}).status == 400
    restricted = api.post(f"/v1/memories/{id}/restrict", reason="accuracy_contested")
    assert restricted["receipt"]["reason_code"] == "accuracy_contested"
    again = api.post(f"/v1/memories/{id}/restrict")
    assert again == {"id": id, "restricted": True, "changed": False}
    reads = ("", "/verify", "/history", "/lineage", "/lineage/neighbors", "/lineage/graph")
    asked = [("GET", tail) for tail in reads] + [("POST", "/confirm"), ("POST", "/correct")]
    for method, tail in asked:
        hidden, missing = (
            api.send(method, f"/v1/memories/{each}{tail}", headers={"X-Request-Id": "same"})[:2]
            for each in (id, MISSING)
        )
        assert hidden == missing
    assert (api.search("Riga"), api.answers(), api.get("/v1/memories")["results"]) == ([], {}, [])
    assert id not in str(api.post("/v1/context", query="Riga"))
    assert api.send("PUT", f"/v1/memories/{id}", {"data": "x"}).refusal == (409, "conflict")
    lifted = api.ok("DELETE", f"/v1/memories/{id}/restrict", {"reason": "ignored"})
    assert (lifted["restricted"], lifted["receipt"]["reason_code"]) == (False, "art18_lifted")
    assert (api.search("Riga"), api.answers()) == ([id], {"lives in": "riga"})


def test_update_revokes_and_recreates(api):
    old = api.add("I live in Graz.", user_id="u", semantic_type="HOME", infer=True)
    assert api.send("PUT", f"/v1/memories/{old}", {}).status == 400
    updated = api.ok("PUT", f"/v1/memories/{old}", {"messages": ["I live in Linz."]})
    assert updated["receipt"]["memory_id"] == old != updated["id"]
    (listed,) = api.get("/v1/memories?user_id=u")["results"]
    assert (listed["id"], listed["metadata"]) == (updated["id"], {"semantic_type": "HOME"})
    assert (api.search("live"), api.answers()) == ([updated["id"]], {"lives in": "linz"})
    for gone in (old, MISSING):
        assert api.send("PUT", f"/v1/memories/{gone}", {"data": "x"}).status == 404


def test_delete_is_idempotent_and_leaves_evidence(api):
    one = f"/v1/memories/{api.add('Ephemeral.')}"
    deleted = api.ok("DELETE", one)
    assert (deleted["key_custody"], deleted["retirement_hashes"]) == (
        "file",
        [deleted["receipt_hash"]],
    )
    assert api.ok("DELETE", one) == deleted
    assert api.send("GET", one).status == 404
    checked = api.get(f"{one}/verify")
    assert checked["valid"] and checked["embedding_retired"] and checked["physically_purged"]
    assert [row["event"] for row in api.get(f"{one}/history")["results"]] == ["ADD", "DELETE"]
    missing = api.send("DELETE", f"/v1/memories/{MISSING}")
    assert (missing.status, missing.body["deleted"]) == (404, False)
    for method in ("POST", "DELETE"):
        for verb in ("hold", "restrict"):
            assert api.send(method, f"{one}/{verb}").status == 404


def test_forget_defers_what_is_held(api):
    free, held = api.add("One.", user_id="u"), api.add("Two.", user_id="u")
    other = api.add("Three.", user_id="v")
    api.post(f"/v1/memories/{held}/hold")
    assert api.send("POST", "/v1/forget", {}).status == 400
    forgotten = api.post("/v1/forget", user_id="u", render=True)
    assert (forgotten["erased"], forgotten["deferred_held"]) == ([free], [held])
    assert [proof["id"] for proof in forgotten["restriction_receipts"]] == [held]
    assert forgotten["closure_receipt"]["disposition"] == "partial"
    assert forgotten["human_readable_certificate"].startswith("## Right to Be Forgotten\n")
    assert [memory["id"] for memory in api.get("/v1/memories")["results"]] == [other]
    lift = api.ok("DELETE", f"/v1/memories/{held}/restrict")
    assert (lift["changed"], lift["reason"]) == (False, "pending_erasure_obligation")
    (fired,) = api.ok("DELETE", f"/v1/memories/{held}/hold")["obligations_fired"]
    assert fired["id"] == held
    assert api.get(f"/v1/memories/{held}/verify")["physically_purged"]
    once, twice = (api.post("/v1/forget", user_id="u") for _ in range(2))
    assert once["erased_count"] == 0
    assert once["closure_receipt_hash"] != twice["closure_receipt_hash"]


def test_export_scopes(api):
    api.add("I work at Initech.", user_id="u", infer=True, consent_basis="contract")
    hidden, gone = api.add("I live in Bern.", user_id="u", infer=True), api.add("Ash", user_id="u")
    api.add("Somebody else.", user_id="v")
    api.post(f"/v1/memories/{hidden}/restrict")
    receipt_hash = api.ok("DELETE", f"/v1/memories/{gone}")["receipt_hash"]
    data = api.with_key(api.post("/v1/admin/keys/issue")["api_key"])

    bare = data.get("/v1/export?user_id=u")
    assert not any(word in str(bare).lower() for word in ("initech", "bern", "somebody"))
    assert [(m["restricted"], m["recallable"]) for m in bare["memories"]] == [
        (False, True),
        (True, False),
    ]
    assert bare["memories"][0]["consent_basis"] == "contract"
    assert [(e["id"], e["receipt_hash"]) for e in bare["erased"]] == [(gone, receipt_hash)]
    assert [node["recallable"] for node in bare["derived"]] == [True, False]
    assert (bare["inference_count"], bare["inference_restricted_retained_count"]) == (2, 2)
    assert bare["live_count"] == 6

    for flag in ("include_content", "include_restricted", "subject_access"):
        reply = data.send("GET", f"/v1/export?user_id=u&{flag}=true")
        assert reply.refusal == (403, "forbidden_scope")
    full = "/v1/export?user_id=u&include_content=true"
    assert "Initech" in str(api.get(full)) and "Bern" not in str(api.get(full))
    assert "Bern" not in str(api.get("/v1/export?user_id=u&include_restricted=1"))
    access = api.get(f"{full}&subject_access=true")
    assert access["restricted_content_included"]
    assert access["memories"][1]["memory"] == "I live in Bern."
    assert api.send("GET", "/v1/export").status == 400


def test_an_erased_tenant_is_gone(api, new_tenant):
    neighbour = new_tenant()
    kept, id = neighbour.add("Still here."), api.add("Soon gone.")
    issued = api.with_key(api.post("/v1/admin/keys/issue", scope="admin")["api_key"])
    erased = api.post("/v1/admin/erase-tenant")
    assert (erased["erased"], erased["restore_immune"]) == (True, False)
    for client in (api, issued):
        assert client.post("/v1/admin/erase-tenant") == erased
        for path in ("memories", f"memories/{id}", "account/signer-key", "admin/keys"):
            assert client.send("GET", f"/v1/{path}").refusal == (410, "gone_erased")
        for path in ("memories", "admin/keys/issue", "admin/keys/rotate", "admin/keys/revoke"):
            assert client.send("POST", f"/v1/{path}", {"messages": "x", "lookup_id": "x"})[0] == 410
    rendered = api.post("/v1/render", signed_receipt=erased["signed_receipt"])
    assert rendered["pinned_public_key_hex"] is None
    assert "UNPINNED" in rendered["statement_markdown"]
    assert neighbour.search("here") == [kept]


def test_tenants_are_apart(api, new_tenant):
    id, other = (
        api.add("I live in Kyiv.", user_id="u", infer=True, idempotency_key="k"),
        new_tenant(),
    )
    trace = api.post("/v1/context", query="Kyiv")["trace_id"]
    key = api.post("/v1/admin/keys/issue")["lookup_id"]
    for method, path in [
        ("GET", f"/v1/memories/{id}"),
        ("DELETE", f"/v1/memories/{id}"),
        ("POST", f"/v1/memories/{id}/hold"),
        ("GET", f"/v1/context/{trace}"),
        ("POST", "/v1/admin/keys/revoke"),
    ]:
        assert other.send(method, path, {"lookup_id": key}).status == 404
    assert (other.search("Kyiv"), other.answers()) == ([], {})
    assert other.add("Mine.", idempotency_key="k") != id
    assert other.post("/v1/forget", user_id="u")["erased_count"] == 0
    assert other.public_key != api.public_key
