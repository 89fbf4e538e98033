"""Random operations on a daemon, and a model of what it must hold after them.

The model is a set of (owner, text). An operation states its change before it is sent, so after a
kill the daemon must hold either the set from before it or the set from after it.
"""

import itertools
import time

from shomei_engine.errors import NotFound
from tests.stress import rig
from tests.support.shomei import Client

TENANTS = [f"t{n}" for n in range(200)]
SETTINGS = {
    "SHOMEI_API_KEYS": ",".join(f"key-{name}:{name}" for name in TENANTS),
    "SHOMEI_BULK_IMPORT_ENABLED": "1",
}
PASSPHRASE = "a passphrase for tests"
SUBJECTS = ("ada", "bo")
KINDS = (
    *("add", "edit", "bulk", "capture", "purge"),
    *("subject_forget", "tenant_erasure", "restore"),
)


class Model:
    def __init__(self, talaria, random):
        self.talaria, self.random = talaria, random
        self.folders = {"one": talaria.repo, "two": talaria.new_repo()}
        self.held, self.after = set(), None
        self.erased, self.erasing = set(), set()
        # Earlier revisions, which must go when their memory does.
        self.ids, self.earlier = {}, {}
        self.tenant, self.closing = 0, False
        self.unreceipted, self.backups, self._numbers = [], [], itertools.count()

    def run(self, kind):
        getattr(self, kind)()
        self._take_effect()

    def add(self):
        owner, text = self.random.choice([*self.folders, *SUBJECTS]), self._text()
        self._intend(add={(owner, text)})
        if owner in SUBJECTS:
            self.ids[text] = self._v1().add(text, user_id=owner)
        elif self.random.random() < 0.5:
            self.ids[text] = self.talaria.add(text, cwd=self.folders[owner])["memory_id"]
        else:
            prompt, cwd = f"remember: {text}", self.folders[owner]
            said = rig.hook(self.talaria, "user-prompt-submit", cwd=cwd, prompt=prompt)
            assert said["systemMessage"].startswith("Talaria remembered")

    def edit(self):
        if not (old := self._pick()):
            return self.add()
        owner, text, id = old[0], self._text(), self.ids[old[1]]
        self._intend(add={(owner, text)}, remove={old}, erase=owner in SUBJECTS)
        if owner in SUBJECTS:
            self.ids[text] = self._v1().ok("PUT", f"/v1/memories/{id}", {"data": text})["id"]
        else:
            self.earlier[text] = {old[1], *self.earlier.get(old[1], ())}
            self.ids[text] = self.talaria.op("edit", id=id, content=text)["memory_id"]
        return None

    def bulk(self):
        owner = self.random.choice([*self.folders, *SUBJECTS])
        texts = [self._text() for _ in range(self.random.randint(2, 12))]
        self._intend(add={(owner, text) for text in texts})
        if owner in SUBJECTS:
            items = [{"messages": text, "user_id": owner} for text in texts]
            assert not self._v1().post("/v1/memories/bulk", items=items)["rejected_count"]
        else:
            rows = [{"content": text} for text in texts]
            self.talaria.op("import", cwd=self.folders[owner], rows=rows)

    def capture(self):
        """Once it is in the transcript it must be learned, whether or not a hook gets through."""
        owner, text = self.random.choice(list(self.folders)), self._text()
        cwd = self.folders[owner]
        path = rig.say_in_transcript(self.talaria, f"remember: {text}", owner, cwd)
        self.held.add((owner, text))
        rig.hook(self.talaria, "stop", owner, cwd, transcript_path=str(path))
        while self.talaria.op("status")["pending_jobs"]:
            time.sleep(0.005)

    def purge(self):
        if not (old := self._pick()):
            return self.add()
        self._intend(remove={old})
        if old[0] in SUBJECTS:
            assert self._v1().ok("DELETE", f"/v1/memories/{self.ids[old[1]]}")["signed_receipt"]
        else:
            assert self.talaria.op("purge", id=self.ids[old[1]])["receipts"]
        return None

    def subject_forget(self):
        owner = self.random.choice([*self.folders, *SUBJECTS])
        self._intend(remove={item for item in self.held if item[0] == owner})
        if owner in SUBJECTS:
            assert self._v1().post("/v1/forget", user_id=owner)["signed_closure_receipt"]
        else:
            assert self.talaria.op("purge-workspace", cwd=self.folders[owner])["receipts"]

    def tenant_erasure(self):
        self._intend(remove={item for item in self.held if item[0] in SUBJECTS})
        self.closing = True
        assert self._v1().post("/v1/admin/erase-tenant")["signed_receipt"]

    def restore(self):
        """Any earlier backup. It lacks what was written since, and holds what was erased since."""
        if not self.backups or self.random.random() < 0.25:
            self.back_up()
        self.talaria.op(
            "backup-restore", path=self.random.choice(self.backups), passphrase=PASSPHRASE
        )

    def back_up(self):
        path = str(self.talaria.root / f"backup-{next(self._numbers)}")
        self.talaria.op("backup-create", path=path, passphrase=PASSPHRASE)
        self.backups.append(path)

    def rescue(self):
        self.talaria.op("backup-restore", path=self.backups[-1], passphrase=PASSPHRASE)

    def check(self):
        """After a restart. Says whether an operation that was cut short took effect."""
        self.talaria.settle()
        closed = self._v1().send("GET", "/v1/memories").status == 410
        found = self._observe(closed)
        assert len(found) == len(set(found)), "something is there twice"
        took_effect = closed if self.closing else set(found) == self.after
        if took_effect:
            self._take_effect()
        assert (set(found) - self.held, self.held - set(found)) == (set(), set())
        assert took_effect or not closed
        self.after, self.erasing, self.closing = None, set(), False
        for tenant in TENANTS[: self.tenant]:
            assert self._v1(tenant).send("GET", "/v1/memories").status == 410
        self._check_receipts()
        assert self.talaria.op("examine")["damaged"] == []
        half_done = "SELECT id FROM records WHERE flags & 64 OR (indexing != 'ready' AND flags = 0)"
        assert rig.sql(self.talaria, half_done) == []
        assert rig.sql(self.talaria, "PRAGMA integrity_check") == [("ok",)]
        return took_effect

    def _check_receipts(self):
        for id, tenant in self.unreceipted:
            if not id.startswith("lm_"):
                try:
                    self.talaria.op("receipt", id=id)
                except NotFound:
                    raise AssertionError(f"{id} was erased without a receipt") from None
            elif tenant == self.tenant:
                assert self._v1().get(f"/v1/memories/{id}/verify")["physically_purged"]
        self.unreceipted = []

    def _observe(self, closed):
        found = []
        for owner, cwd in self.folders.items():
            for item in self.talaria.op("list", cwd=cwd, hidden=True)["items"]:
                found.append((owner, item["content"]))
                self.ids[item["content"]] = item["memory_id"]
        for item in [] if closed else self._v1().get("/v1/memories?limit=1000")["results"]:
            found.append((item["user_id"], item["memory"]))
            self.ids[item["memory"]] = item["id"]
        return found

    def _intend(self, add=frozenset(), remove=frozenset(), erase=True):
        self.after = self.held - remove | add
        self.erasing = {text for _, text in remove if erase}

    def _take_effect(self):
        if self.after is not None:
            self.held = self.after
        for text in self.erasing:
            self.erased |= {text, *self.earlier.get(text, ())}
            if text in self.ids:
                self.unreceipted.append((self.ids[text], self.tenant))
        self.tenant += self.closing
        self.after, self.erasing, self.closing = None, set(), False

    def _pick(self):
        known = sorted(item for item in self.held if item[1] in self.ids)
        return self.random.choice(known) if known else None

    def _text(self):
        return rig.sentence(self.random)

    def _v1(self, tenant=None):
        return Client(self.talaria.port, f"key-{tenant or TENANTS[self.tenant]}")
