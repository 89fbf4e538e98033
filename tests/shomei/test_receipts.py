"""Every kind of receipt, against the outside verifier and our own."""

import copy
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from shomei_memory_verify import verify_signed_receipt

from shomei_engine.errors import InvalidInput
from shomei_engine.receipts import schemas
from shomei_engine.receipts.envelope import sign
from shomei_engine.receipts.verify import NotAuthentic, verify_document

KINDS = sorted(value for name, value in vars(schemas).items() if name.isupper())
TEXT, USER = "Marmalade is kept in the cellar.", "quince@example.com"


@pytest.fixture(scope="module")
def issued(new_tenant):
    """The pinned key, and for each kind a response, its envelope and its rendering."""
    api = new_tenant()
    key, added = api.public_key, api.post("/v1/memories", messages=TEXT, user_id=USER)
    one = f"/v1/memories/{added['results'][0]['id']}"
    api.add(TEXT * 30, user_id=USER)
    bulk = api.post("/v1/memories/bulk", items=[{"messages": TEXT}, {}, {"messages": "Jam."}])
    context = api.post("/v1/context", query=TEXT, user_id=USER, token_budget=64)
    export = api.get(f"/v1/export?user_id={USER}&include_content=true")
    restricted, deleted = api.post(f"{one}/restrict"), api.ok("DELETE", one)
    forgotten = api.post("/v1/forget", user_id=USER)
    pairs = [
        (added, added["results"][0]["signed_receipt"]),
        (bulk, bulk["batch_receipt"]["signed_receipt"]),
        (context, context["trace_receipt"]),
        (forgotten, forgotten["signed_closure_receipt"]),
        *((each, each["signed_receipt"]) for each in (export, restricted, deleted)),
    ]
    found = [(*pair, api.post("/v1/render", signed_receipt=pair[1])) for pair in pairs]
    closed = api.post("/v1/admin/erase-tenant")
    found.append((closed, closed["signed_receipt"], api.post("/v1/render", **closed)))
    return key, {each[1]["schema"]: each for each in found}


@pytest.mark.parametrize("kind", KINDS)
def test_a_receipt_verifies_until_one_byte_changes(issued, kind):
    key, (response, receipt, _) = issued[0], issued[1][kind]
    assert verify_signed_receipt(receipt, expected_public_key_hex=key).authenticated
    assert any(line.startswith(kind) for line in verify_document(response, key))
    assert "armalade" not in str(receipt) and "quince" not in str(receipt)
    body = json.dumps(receipt["body"])
    for at in range(0, len(body), 7):
        try:
            altered = json.loads(body[:at] + chr(ord(body[at]) ^ 1) + body[at + 1 :])
        except ValueError:
            continue
        if altered != receipt["body"]:
            forged = {**receipt, "body": altered}
            assert not verify_signed_receipt(forged, expected_public_key_hex=key).valid
            with pytest.raises(NotAuthentic):
                verify_document(forged, key)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_words_for_all_its_fields(issued, kind):
    rendered = issued[1][kind][2]
    for words in (rendered["statement_markdown"], rendered["statement_html"]):
        assert ("UNPINNED" if kind == schemas.TENANT_CLOSURE else "VERIFIED") in words
        assert "unstated" not in words and "no words" not in words


@pytest.mark.parametrize(
    ("kind", "alter"),
    [
        (schemas.CONTEXT_TRACE, lambda pack: pack["items"].pop()),
        (schemas.CONTEXT_TRACE, lambda pack: pack["omitted"].pop()),
        (schemas.CONTEXT_TRACE, lambda pack: pack.update(items=7)),
        (schemas.SUBJECT_EXPORT, lambda export: export["memories"][0].update(memory="Jam.")),
        (schemas.SUBJECT_EXPORT, lambda export: export.pop("memories")),
        (schemas.BULK_IMPORT, lambda bulk: bulk["batch_receipt"]["item_receipt_hashes"].reverse()),
        (schemas.BULK_IMPORT, lambda bulk: bulk["items"].pop()),
        (schemas.SUBJECT_CLOSURE, lambda it: it.update(closure_receipt={"erased_count": 9})),
    ],
)
def test_altered_data_fails_its_witness(issued, kind, alter):
    document = copy.deepcopy(issued[1][kind][0])
    alter(document)
    with pytest.raises(NotAuthentic):
        verify_document(document, issued[0])


def test_another_key_or_no_receipt_fails(issued):
    with pytest.raises(NotAuthentic):
        verify_document(issued[1][schemas.DELETION][0], "11" * 32)
    with pytest.raises(InvalidInput):
        verify_document({"results": []}, issued[0])


def test_rendering_keeps_a_strangers_words_inert(api, new_tenant):
    key = Ed25519PrivateKey.generate()
    body = {"schema": schemas.DELETION, "memory_id": "`\n# <script>[x](y)", "applied_at": 1e300}
    forged = sign(body, key, "x", key.public_key().public_bytes_raw().hex())
    failed = api.post("/v1/render", signed_receipt=forged, format="markdown")
    assert "FAILED" in failed["statement_markdown"] and "statement_html" not in failed
    erased = new_tenant()
    erased.post("/v1/admin/erase-tenant")
    unpinned = erased.post("/v1/render", signed_receipt=forged)
    for words in (unpinned["statement_markdown"], unpinned["statement_html"]):
        assert "%3Cscript%3E" in words and "\n#" not in words and "](" not in words
    for bad in ({}, {"signed_receipt": {}}, {"signed_receipt": forged, "format": "pdf"}):
        assert api.send("POST", "/v1/render", bad).status == 400
