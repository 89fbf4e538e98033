"""Keys, signup, switches and listeners."""

import datetime
import hashlib
import ipaddress
import itertools
import shutil
import ssl
import time

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.daemon import free_port
from tests.support.shomei import Client

KEYS = "/v1/admin/keys"


def works(client, key):
    return client.with_key(key["api_key"]).send("GET", "/v1/memories").status == 200


def test_issue_rotate_and_revoke(api):
    first = api.post(f"{KEYS}/issue", label="phone")
    assert first["api_key"].startswith(first["lookup_id"]) and first["scope"] == "data"
    second = api.post(f"{KEYS}/rotate", lookup_id=first["lookup_id"], grace_seconds=3600)
    assert (second["old_lookup_id"], second["grace_seconds"]) == (first["lookup_id"], 3600)
    third = api.post(f"{KEYS}/rotate", lookup_id=second["lookup_id"])
    assert [works(api, key) for key in (first, second, third)] == [True, False, True]
    listed = api.get(KEYS)["keys"]
    assert [(key["label"], key["status"]) for key in listed] == [
        ("phone", status) for status in ("rotating", "revoked", "active")
    ]
    assert third["api_key"] not in str(listed)
    assert api.send("POST", f"{KEYS}/rotate", {"lookup_id": first["lookup_id"]}).status == 409
    assert api.post(f"{KEYS}/revoke", lookup_id=first["lookup_id"])["revoked"]
    assert not works(api, first)
    assert not works(api, {"api_key": third["api_key"][:-1]})


def test_keys_and_grace_periods_run_out(api):
    brief, old = api.post(f"{KEYS}/issue", ttl_seconds=0.05), api.post(f"{KEYS}/issue")
    api.post(f"{KEYS}/rotate", lookup_id=old["lookup_id"], grace_seconds=0.05)
    time.sleep(0.06)
    assert not works(api, brief) and not works(api, old)
    assert [(key["label"], key["status"]) for key in api.get(KEYS)["keys"][:2]] == [
        ("manual-data", "expired"),
        ("manual-data", "revoked"),
    ]


def test_bad_key_requests(api):
    for bad in ({"scope": "root"}, {"ttl_seconds": 0}, {"ttl_seconds": "1"}, {"ttl_seconds": True}):
        assert api.send("POST", f"{KEYS}/issue", bad).status == 400
    assert api.send("POST", f"{KEYS}/rotate", {"lookup_id": "x", "grace_seconds": -1}).status == 400
    for verb in ("rotate", "revoke"):
        assert api.send("POST", f"{KEYS}/{verb}", {"lookup_id": "shm_none"}).status == 404
    assert api.get(KEYS) == {"keys": []}


def test_the_control_token_and_api_keys_open_only_their_own_routes(api, served):
    assert served.http("GET", "/v1/memories")[0] == 401
    assert served.http("GET", "/readyz", headers={"Authorization": f"Bearer {api.key}"})[0] == 401


def test_the_first_key_turns_it_on_and_a_revocation_outlasts_a_rollback(install):
    talaria = install().start()
    nobody = Client(talaria.port)
    assert [nobody.send("GET", path).status for path in ("/v1/healthz", "/openapi.json")] == [
        404
    ] * 2
    api = nobody.with_key(talaria.run("keys", "issue", "--tenant", "acme").stdout.strip())
    api.add("A walrus called Ferdinand.", user_id="keeper@example.com", actor_id="zookeeper")
    for path in ("/v1/memories/bulk", "/v1/graph/answers"):
        dark = api.send("POST", path, {})
        assert (dark.status, dark.body["error"], dark.body["path"]) == (404, "no such route", path)
    (key,) = talaria.json("keys", "list")["keys"]
    successor = talaria.json("keys", "rotate", key["lookup_id"], "--grace", 600)
    talaria.stop()
    for words in (api.key, "Ferdinand", "keeper", "acme"):
        assert not talaria.files_holding(words)
    shutil.copytree(talaria.home.data, talaria.root / "old")
    talaria.run("keys", "revoke", key["lookup_id"])
    assert "revoked" in talaria.run("keys", "list").stdout
    talaria.stop()
    shutil.rmtree(talaria.home.data)
    shutil.copytree(talaria.root / "old", talaria.home.data)
    talaria.start()
    assert api.send("GET", "/v1/memories").status == 401
    assert works(api, successor)


def solve(challenge, *, right=True):
    for nonce in map(str, itertools.count()):
        digest = hashlib.sha256(f"{challenge['challenge']}:{nonce}".encode()).digest()
        if (int.from_bytes(digest) >> (256 - challenge["difficulty_bits"]) == 0) == right:
            return {"signup_id": challenge["signup_id"], "nonce": nonce}
    raise AssertionError


def self_signed(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (folder / "tls.pem").write_bytes(private + certificate.public_bytes(pem))
    return str(folder / "tls.pem")


def test_signup_on_a_tls_listener(install, tmp_path):
    pem, port = self_signed(tmp_path), free_port()
    talaria = install(SHOMEI_PORT=str(port), SHOMEI_TLS_CERT=pem, MOCHI_TLS_KEY=pem)
    talaria.home.config.write_text(
        "[shomei]\nself_serve_signup = true\n"
        "signup_pow_bits = 8\nsignup_per_minute = 4\nsignup_max_tenants = 2\n"
    )
    talaria.start()
    assert talaria.http("GET", "/v1/healthz")[0] == 404
    nobody = Client(port, tls=ssl.create_default_context(cafile=pem))
    wasted, first, second, late = (nobody.post("/v1/signup") for _ in range(4))
    assert nobody.send("POST", "/v1/signup").refusal == (429, "rate_limited")
    assert nobody.send("POST", "/v1/signup/verify", solve(wasted, right=False)).status == 400
    tenant = nobody.post("/v1/signup/verify", **solve(first))
    assert nobody.with_key(tenant["api_key"]).public_key == tenant["signer_public_key_hex"]
    assert nobody.send("POST", "/v1/signup/verify", solve(first)).status == 400
    assert nobody.post("/v1/signup/verify", **solve(second))["tenant_id"] != tenant["tenant_id"]
    full = nobody.send("POST", "/v1/signup/verify", solve(late))
    assert full.refusal == (429, "signup_cap_reached")


def test_an_unsupported_setting_stops_the_daemon(install):
    done = install(SHOMEI_KMS_KEY_ID="alias/x").run("daemon", "start", code=None)
    assert done.returncode and "SHOMEI_KMS_KEY_ID" in done.stderr
