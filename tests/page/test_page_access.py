"""Who can get a session, and what a session can do."""

import http.client
import os
import pty
import socket
import subprocess
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from shomei_engine.errors import Unauthorized
from talaria_daemon.agents.markers import AGENT_MARKERS
from talaria_daemon.client import Client
from talaria_daemon.http.page import sign_in
from talaria_daemon.http.page.app import ALLOWED
from talaria_daemon.operations.all import OPERATIONS
from tests.support.daemon import TALARIA


def post(talaria, name, secret, **headers):
    headers = {"Authorization": None, "X-Talaria-Page": secret, **headers}
    return talaria.http("POST", f"/ui/api/{name}", {"workspace_id": "global"}, headers)


def new_code(talaria):
    return parse_qs(urlsplit(Client(talaria.home).post("page-link", {})["url"]).fragment)["code"][0]


def new_session(talaria):
    return post(talaria, "sign-in", new_code(talaria))[1]["session"]


def test_a_code_works_once_and_is_not_a_session(talaria):
    code = new_code(talaria)
    assert post(talaria, "browse", code)[0] == 401
    session = post(talaria, "sign-in", code)[1]["session"]
    assert post(talaria, "sign-in", code)[0] == 401
    assert post(talaria, "sign-in", session)[0] == 401
    assert post(talaria, "browse", session)[0] == 200
    assert post(talaria, "sign-out", session)[0] == 200
    assert post(talaria, "browse", session)[0] == 401


def test_a_session_and_the_bearer_token_do_not_stand_in_for_each_other(talaria):
    session, token = new_session(talaria), Client(talaria.home).token()
    assert token not in talaria.run("ui").stdout
    for secret in (None, "", "é", token):
        assert post(talaria, "browse", secret, Authorization=f"Bearer {token}")[0] == 401
    assert talaria.http("GET", "/readyz", headers={"Authorization": f"Bearer {session}"})[0] == 401
    assert talaria.http("POST", "/control/v1/page-link", {})[0] == 404


def test_only_listed_operations_are_served(talaria):
    session = new_session(talaria)
    assert set(OPERATIONS) > ALLOWED
    for name in set(OPERATIONS) - ALLOWED:
        assert post(talaria, name, session)[0] == 404


@pytest.mark.parametrize(
    "header",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "rebound.test"}],
    ids=str,
)
def test_a_foreign_origin_or_host_is_refused_even_with_a_secret(talaria, header):
    code = new_code(talaria)
    assert post(talaria, "sign-in", code, **header)[0] == 403
    session = post(talaria, "sign-in", code)[1]["session"]
    assert post(talaria, "browse", session, **header)[0] == 403


def test_rotating_the_token_ends_codes_and_sessions(talaria):
    code, session = new_code(talaria), new_session(talaria)
    talaria.run("token", "rotate")
    assert post(talaria, "sign-in", code)[0] == 401
    assert post(talaria, "browse", session)[0] == 401
    assert post(talaria, "browse", new_session(talaria))[0] == 200


def test_codes_and_idle_sessions_expire(tmp_path, monkeypatch):
    (tmp_path / "token").write_text("token")
    sign_ins, start = sign_in.SignIns(tmp_path / "token"), time.time()
    code, session = sign_ins.new_code(), sign_ins.exchange(sign_ins.new_code())
    for idle in (0.9, 1.8):
        monkeypatch.setattr(time, "time", lambda idle=idle: start + idle * sign_in.IDLE_SECONDS)
        sign_ins.require(session)
    with pytest.raises(Unauthorized):
        sign_ins.exchange(code)
    monkeypatch.setattr(time, "time", lambda: start + 3 * sign_in.IDLE_SECONDS)
    with pytest.raises(Unauthorized):
        sign_ins.require(session)


@pytest.mark.parametrize(
    ("path", "status"),
    [("/ui/", 200), ("/ui/js/main.js", 200), ("/ui/../app.py", 404), ("/ui/api/browse", 405)],
)
def test_every_response_is_uncached_and_under_the_policy(talaria, path, status):
    connection = http.client.HTTPConnection("127.0.0.1", talaria.port)
    connection.request("GET", path)
    response = connection.getresponse()
    connection.close()
    policy = response.headers["Content-Security-Policy"]
    assert (response.status, response.headers["Cache-Control"]) == (status, "no-store")
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_an_agent_gets_no_link(talaria):
    assert not talaria.run("ui", env={AGENT_MARKERS[0]: "1"}, code=4).stdout


def test_no_link_leads_to_a_port_that_another_program_holds(install):
    talaria = install()
    with socket.create_server(("127.0.0.1", talaria.port)):
        done = talaria.run("ui", code=6)
    assert f"Port {talaria.port} is in use" in done.stderr and not done.stdout


def test_a_browser_opens_only_for_a_terminal_and_without_the_code_in_its_arguments(
    talaria, tmp_path
):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >> "{opened}"\n')
    browser.chmod(0o755)
    talaria.run("ui", env={"BROWSER": str(browser)})
    leader, follower = pty.openpty()
    env = talaria.env | {"BROWSER": str(browser)}
    for flags in (["--no-open"], []):
        command = [TALARIA, "ui", *flags]
        subprocess.run(
            command, cwd=talaria.repo, env=env, stdin=follower, stdout=follower, check=True
        )
    os.close(leader)
    os.close(follower)
    file = talaria.home.state / "open-page.html"
    assert opened.read_text() == f"{file.as_uri()}\n"
    assert "#code=" in file.read_text() and file.stat().st_mode & 0o077 == 0
