"""Runs inside the network namespace: seeds one peer's stores, and drives copies of them."""

import fcntl
import hashlib
import json
import shutil
import socket
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np

from benchmarks.mcp_client import connected
from benchmarks.peers.job import DEPTH, PROJECT, Job, Results
from benchmarks.timing import process, timed
from shomei_engine.retrieval.model import Embedder

_HERE = Path(__file__).parent
# Any port will do, since the namespace is ours alone.
_PORT = 8901

# A record's subject, id and text.
Records = Sequence[tuple[str, str, str]]


class Sandbox:
    def __init__(self, job: Job) -> None:
        self.job, self.programs = job, Path(job["peers"], "bin")
        self.embedder = Embedder(Path(job["model"]))
        self.env = {
            "HOME": str(Path.home()),
            "ANONYMIZED_TELEMETRY": "False",
            "MEM0_TELEMETRY": "False",
            "HF_HUB_OFFLINE": "1",
            "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
            "MEMPALACE_EMBEDDING_API_URL": f"http://127.0.0.1:{_PORT}/v1/embeddings",
            "MEMPALACE_EMBEDDING_API_MODEL": "all-MiniLM-L6-v2",
        }

    def script(self, name: str, *arguments: str | Path) -> list[str | Path]:
        """A module of this package, under the peers' Python."""
        return [self.programs / "python", "-m", f"benchmarks.peers.{name}", *arguments]

    def run(self, argv: Sequence[str | Path], given: object = None) -> tuple[float, bytes]:
        return process(argv, json.dumps(given).encode(), self.env, _HERE.parents[1])

    def store(self, peer: str, records: Records) -> Path:
        """A copy of a store that was filled through the peer's library, from cached vectors."""
        digest = hashlib.sha256(json.dumps(records).encode()).hexdigest()[:12]
        kept = Path(self.job["stores"], f"{peer}-{digest}")
        vectors, copy = kept.with_name(f"vectors-{digest}.npy"), Path.home() / kept.name
        if kept.exists():
            return shutil.copytree(kept, copy)
        print(f"Seeding {peer} with {len(records):,} records.", file=sys.stderr)
        if not vectors.exists():
            np.save(vectors, self.embedder.embed([text for _, _, text in records]))
        self.run(self.script(f"{peer}_driver", "seed", copy, self.job["model"], vectors), records)
        shutil.copytree(copy, kept.with_suffix(".part"), dirs_exist_ok=True).rename(kept)
        return copy

    def stores(self, peer: str) -> tuple[Path, Path | None]:
        """The one to time, and the one that holds the conversations."""
        talks = self.job["conversations"].items()
        turns = [(name, id, text) for name, talk in talks for id, text in talk["turns"]]
        memories = [(PROJECT, str(n), text) for n, text in enumerate(self.job["memories"])]
        return self.store(peer, memories), self.store(peer, turns) if turns else None


def drive_mempalace(box: Sandbox, memories: Path, conversations: Path | None) -> Results:
    """Recall is its best mode's, and speed its default one's."""
    job, server = box.job, [box.programs / "mempalace-mcp"]

    def at(palace: Path) -> dict[str, str]:
        return box.env | {"MEMPALACE_PALACE_PATH": str(palace)}

    def search(query: str, wing: str = PROJECT, **mode: str) -> list[str]:
        reply = json.loads(
            mcp.call("mempalace_search", query=query, wing=wing, limit=DEPTH, **mode)
        )
        if "error" in reply:
            raise RuntimeError(f"MemPalace's search failed: {reply}")
        return [hit["source_file"] for hit in reply["results"]]

    def add(text: str) -> None:
        reply = mcp.call("mempalace_add_drawer", wing=PROJECT, room="general", content=text)
        if not json.loads(reply).get("success"):
            raise RuntimeError(f"MemPalace's write failed: {reply}")

    rankings = {}
    if conversations:
        with connected(server, at(conversations)) as mcp:
            for name, talk in job["conversations"].items():
                rankings[name] = [
                    search(asked, name, candidate_strategy="union") for asked in talk["questions"]
                ]
    with connected(server, at(memories)) as mcp:
        if not search("load the index"):
            raise RuntimeError("MemPalace found nothing in its seeded store.")
        warm = [timed(search, query) for query in job["warm_queries"]]
        writes = [timed(add, text) for text in job["writes"]]

    def command(*arguments: str, stdin: bytes = b"") -> float:
        return process([box.programs / "mempalace", *arguments], stdin, at(memories))[0]

    hook = ("hook", "run", "--hook", "session-start", "--harness", "claude-code")
    event = json.dumps({"session_id": "benchmark", "hook_event_name": "SessionStart"}).encode()
    return {
        "rankings": rankings,
        "warm": warm,
        "writes": writes,
        "process": [command("search", query) for query in job["process_queries"]],
        "hook": [command(*hook, stdin=event) for _ in range(job["hook_runs"])],
    }


def drive_mem0(box: Sandbox, memories: Path, conversations: Path | None) -> Results:
    """It is a library, so a script of ours calls it. It has no hook."""

    def ask(step: str, store: Path, given: object) -> tuple[float, bytes]:
        return box.run(box.script("mem0ai_driver", step, store, box.job["model"]), given)

    times = json.loads(ask("time", memories, box.job)[1])
    return {
        "rankings": json.loads(ask("rank", conversations, box.job)[1]) if conversations else {},
        "warm": times["warm"],
        "writes": times["writes"],
        "process": [ask("search", memories, query)[0] for query in box.job["process_queries"]],
        "hook": [],
    }


_DRIVERS: dict[str, Callable[[Sandbox, Path, Path | None], Results]] = {
    "mempalace": drive_mempalace,
    "mem0ai": drive_mem0,
}


def serve_embeddings(embedder: Embedder) -> None:
    """Our own model behind OpenAI's route, which is how MemPalace is given it."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            rows = enumerate(embedder.embed(texts).tolist())
            body = json.dumps({"data": [{"index": n, "embedding": row} for n, row in rows]})
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    server = HTTPServer(("127.0.0.1", _PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main() -> None:
    _, peer, step = sys.argv
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Peers run only in a network namespace. Use `python -m benchmarks --peers`.")
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sh22x", b"lo", up))
    box = Sandbox(json.load(sys.stdin))
    serve_embeddings(box.embedder)
    stores = box.stores(peer)
    if step == "measure":
        json.dump(_DRIVERS[peer](box, *stores), sys.stdout)


if __name__ == "__main__":
    main()
