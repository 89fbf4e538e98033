"""After an erasure, an examiner with every live key finds nothing in any file or earlier copy."""

import shutil

import pytest

from tests.stress import rig
from tests.support.examiner import Examiner
from tests.support.shomei import SWITCHES, Client

KEPT = "The wiki lives on the third shelf."


@pytest.fixture
def talaria(install, tmp_path):
    (tmp_path / "tmp").mkdir()
    talaria = install(SHOMEI_API_KEYS="key:acme", TMPDIR=str(tmp_path / "tmp"), **SWITCHES)
    with rig.running(talaria, "constant=COST:8"):
        yield talaria


class Copies:
    """Copies of data/, taken while the daemon runs, as a sync or backup tool would take them."""

    def __init__(self, talaria):
        self._talaria, self._folders = talaria, [talaria.env["TMPDIR"]]

    def take(self):
        folder = self._talaria.root / f"copy{len(self._folders)}"
        self._folders.append(shutil.copytree(self._talaria.home.data, folder))

    def examiner(self):
        return Examiner(self._talaria.home.state, *self._folders)


@pytest.mark.parametrize("how", ["purge", "purge-workspace", "reset"])
def test_a_memory_that_went_through_a_session_leaves_no_trace(talaria, how):
    copies, elsewhere = Copies(talaria), talaria.new_repo()
    said = "The billing cluster is named zanzibarquux."
    rig.watch_transcripts(talaria)
    talaria.add(KEPT, cwd=elsewhere)
    rig.hook(talaria, "user-prompt-submit", "first", prompt=f"remember: {said}")
    copies.take()
    transcript = rig.say_in_transcript(talaria, f"remember: {said}", "first")
    rig.hook(talaria, "stop", "first", transcript_path=str(transcript))
    talaria.settle()
    (memory,) = talaria.op("list")["items"]
    id = memory["memory_id"]
    talaria.op("edit", id=id, content=f"{said} Ask first.", title="Zanzibarquux", tags=["quuxtag"])
    talaria.op("edit", id=id, actor="agent", content="It is zanzibarquux no longer.")

    # Another session is handed it, and the agent's reply repeats it into the handoff note.
    assert "zanzibarquux" in str(rig.hook(talaria, "session-start", "second"))
    rig.hook(talaria, "user-prompt-submit", "second", prompt="Which cluster does the billing use?")
    reply = "Billing runs on the cluster zanzibarquux. Next, check its quota."
    rig.hook(talaria, "stop", "second", last_assistant_message=reply)
    rig.hook(talaria, "user-prompt-submit", "second", prompt="Good, go ahead and check it then.")
    copies.take()
    talaria.settle()
    assert "zanzibarquux" in str(talaria.op("handoff"))
    backup = str(talaria.root / "backup")
    talaria.op("backup-create", path=backup, passphrase="a passphrase")
    copies.take()
    words = "zanzibarquux", "Zanzibarquux", "quuxtag"
    vectors = copies.examiner().derivatives(id.replace("-", ""))
    assert vectors and copies.examiner().find(*words)

    # One more turn is still on its way to the store when the erasure comes.
    rig.hook(talaria, "stop", "second", last_assistant_message=reply)
    assert talaria.op(how, **({"id": id} if how == "purge" else {}))["receipts"]
    assert not copies.examiner().find(*words, *vectors)

    # Neither the session that goes on, nor its transcript, nor the backup brings it back.
    rig.hook(talaria, "user-prompt-submit", "second", prompt="Thanks, and now tidy the imports.")
    copies.take()
    if how != "reset":
        talaria.op("backup-restore", path=backup, passphrase="a passphrase")
        assert talaria.contents(cwd=elsewhere) == [KEPT]
    for path in (transcript, shutil.copy(transcript, transcript.with_name("forked.jsonl"))):
        rig.hook(talaria, "stop", "first", transcript_path=str(path))
    talaria.settle()
    assert not copies.examiner().find(*words, *vectors)


@pytest.mark.parametrize("how", ["delete", "forget", "erase-tenant"])
def test_a_source_and_all_that_was_made_from_it_leave_no_trace(talaria, how):
    copies, v1 = Copies(talaria), Client(talaria.port, "key")
    v1.add(KEPT, user_id="bo")
    id = v1.add("I live in Zanzibarquux.", user_id="ada", infer=True, idempotency_key="quuxkey")
    assert "zanzibarquux" in v1.answers(user_id="ada").values()
    v1.post("/v1/context", query="Do I live in Zanzibarquux?", user_id="ada")
    vectors = copies.examiner().derivatives(id.removeprefix("lm_"))
    if how != "delete":
        items = [{"messages": f"Zanzibarquux has {n} gates.", "user_id": "ada"} for n in range(9)]
        v1.post("/v1/memories/bulk", items=items)
    copies.take()
    assert vectors and copies.examiner().find("Zanzibarquux")

    if how == "delete":
        v1.ok("DELETE", f"/v1/memories/{id}")
    elif how == "forget":
        v1.post("/v1/forget", user_id="ada")
    else:
        v1.post("/v1/admin/erase-tenant")
    talaria.settle()
    assert not copies.examiner().find("Zanzibarquux", "zanzibarquux", "quuxkey", *vectors)
    assert bool(copies.examiner().find(KEPT)) == (how != "erase-tenant")
