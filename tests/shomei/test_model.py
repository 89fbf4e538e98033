"""Random governance against a simple model, checked through every route, hook and command."""

import os
import random
import re
import signal
from dataclasses import dataclass

import pytest

from tests.support.shomei import SWITCHES, Client

TENANTS = ("local", "acme", "globex")
VERBS = {"add": 6, "hold": 4, "restrict": 4, "update": 2, "delete": 2, "forget": 1}
STEPS, RESTART_EVERY = 75, 25
MARK = re.compile(r"kite\d+", re.IGNORECASE)
QUESTION = "Which kite do we use?"


@dataclass
class Entry:
    """What the model knows of a record. `mark` is a word that only its text has."""

    id: str
    tenant: str
    subject: str
    mark: str
    verified: bool = False
    held: bool = False
    restricted: bool = False
    due: bool = False
    erased: bool = False

    @property
    def served(self):
        return not (self.erased or self.restricted)


def marks(value):
    return {mark.lower() for mark in MARK.findall(str(value))}


class World:
    def __init__(self, talaria, rng):
        self.talaria, self.rng, self.entries = talaria, rng, []
        self.api = {tenant: Client(talaria.port, f"key-{tenant}") for tenant in TENANTS}
        self.workspace = talaria.op("status")["workspace_id"]

    def step(self):
        (verb,) = self.rng.choices(list(VERBS), list(VERBS.values()))
        live = [entry for entry in self.entries if not entry.erased]
        if verb == "add" or not live:
            self.add(self.rng.choice(TENANTS))
        else:
            getattr(self, verb)(self.rng.choice(live))

    def add(self, tenant):
        subject = self.rng.choice([self.workspace, "global"])
        mark = f"kite{len(self.entries)}"
        id = self.api[tenant].add(f"We use {mark.title()}.", user_id=subject, infer=True)
        entry = Entry(id, tenant, subject, mark)
        if tenant == "local" and self.rng.random() < 0.7:
            entry.id = "lm_" + self.talaria.op("confirm", id=id)["revision_id"].replace("-", "")
            entry.verified = True
        self.entries.append(entry)

    def hold(self, entry):
        self._toggle(entry, "hold", "release" if entry.held else "hold")
        entry.held = not entry.held
        entry.erased = entry.due

    def restrict(self, entry):
        if entry.due:
            assert not self._send(entry, "DELETE", "/restrict").body["changed"]
        else:
            self._toggle(entry, "restrict", "lift" if entry.restricted else "restrict")
            entry.restricted = not entry.restricted

    def update(self, entry):
        mark = f"kite{len(self.entries)}"
        reply = self._send(entry, "PUT", body={"data": f"We use {mark.title()}."})
        if entry.verified or entry.held or entry.restricted:
            assert reply.status == (423 if entry.held and not entry.verified else 409)
        else:
            entry.erased = True
            self.entries.append(Entry(reply.body["id"], entry.tenant, entry.subject, mark))

    def delete(self, entry):
        assert self._send(entry, "DELETE").status == (423 if entry.held else 200)
        entry.erased = not entry.held

    def forget(self, chosen):
        self.api[chosen.tenant].post("/v1/forget", user_id=chosen.subject)
        for entry in self._of(chosen.tenant):
            if entry.subject == chosen.subject and not entry.erased:
                entry.due = entry.restricted = True
                entry.erased = not entry.held

    def check_routes(self):
        for tenant, api in self.api.items():
            entries = self._of(tenant)
            served = {entry.mark for entry in entries if entry.served}
            assert marks(api.get("/v1/memories")) == served
            assert marks(api.post("/v1/search", query=QUESTION, limit=100)) == served
            assert marks(api.post("/v1/context", query=QUESTION, candidate_k=100)) == served
            answered = {e.mark for e in entries if e.served and not e.held and not e.verified}
            assert marks(api.post("/v1/graph/answers", include_history=True)) == answered
            exports = [
                f"/v1/export?user_id={subject}&include_content=1"
                for subject in (self.workspace, "global")
            ]
            assert marks([api.get(path) for path in exports]) == served
            kept = {entry.mark for entry in entries if not entry.erased}
            assert marks([api.get(f"{path}&subject_access=1") for path in exports]) == kept
            entry = self.rng.choice(self.entries)
            expected = {entry.mark} & served
            assert marks(api.send("GET", f"/v1/memories/{entry.id}").body) == expected

    def check_agents_and_commands(self):
        talaria, local = self.talaria, [entry for entry in self._of("local") if entry.served]
        served, verified = {e.mark for e in local}, {e.mark for e in local if e.verified}
        assert marks(talaria.opening()) == verified
        assert marks(talaria.prompt(QUESTION)) <= verified
        assert marks(talaria.op("list", hidden=True)) == served
        assert marks(talaria.op("search", query=QUESTION, actor="agent", limit=100)) <= verified
        for name in ("review", "export", "timeline", "why"):
            assert marks(talaria.op(name)) <= served

    def _of(self, tenant):
        return [entry for entry in self.entries if entry.tenant == tenant]

    def _send(self, entry, method, tail="", body=None):
        return self.api[entry.tenant].send(method, f"/v1/memories/{entry.id}{tail}", body)

    def _toggle(self, entry, route, command):
        if self.rng.random() < 0.5:
            reply = self.talaria.op(command, id=entry.id, tenant=entry.tenant)
        else:
            reply = self._send(entry, "POST" if command == route else "DELETE", f"/{route}").body
        assert reply["changed"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TALARIA_TEST_SEEDS", "1"))))
def test_nothing_hidden_is_served_and_nothing_held_is_lost(install, seed):
    keys = ",".join(f"key-{tenant}:{tenant}" for tenant in TENANTS)
    talaria = install(SHOMEI_API_KEYS=keys, **SWITCHES).set_up()
    world = World(talaria, random.Random(seed))
    for step in range(1, STEPS):
        world.step()
        if step % RESTART_EVERY == 0:
            if step == RESTART_EVERY:
                os.kill(talaria.pid, signal.SIGKILL)
            talaria.restart()
        if step % 3 == 0 or step % RESTART_EVERY == 0:
            world.check_routes()
        world.check_agents_and_commands()
    served = {entry.mark for entry in world.entries if entry.served and entry.tenant == "local"}
    assert marks(talaria.run("list", "--all").stdout) == served
    assert not talaria.files_holding("Kite")
