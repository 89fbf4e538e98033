"""Erasing, and the receipts that prove it."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from shomei_engine.errors import InvalidInput, NotFound
from talaria_daemon.cli.framework import (
    Arguments,
    Commands,
    Context,
    Reply,
    add_global_flag,
    add_yes_flag,
)
from talaria_daemon.cli.output import counted, memory_card, table

BEYOND_REACH = (
    "Beyond its reach: the agents' own transcripts, your exports, and any backup or snapshot from "
    "before now that includes the key store."
)


def register(commands: Commands) -> None:
    purging = commands.add("purge", purge, "erase a memory for good, with a signed receipt")
    what = purging.add_mutually_exclusive_group(required=True)
    what.add_argument("id", nargs="?", help="its id, or the start of it")
    what.add_argument("--workspace", action="store_true", help="every memory of this workspace")
    add_global_flag(purging, "with --workspace: the global memories instead")
    add_yes_flag(purging)
    add_yes_flag(commands.add("reset", reset, "erase every memory of every workspace"))

    receipts = commands.group("receipts", "list, show and verify signed receipts")
    receipts.add("list", list_receipts, "list the newest").add_argument(
        "--limit", type=int, default=50, help="how many to show; by default 50"
    )
    showing = receipts.add("show", show, "put a receipt into words, or with --json print it")
    showing.add_argument("id", help="the start of its hash, or the whole id of the erased revision")
    verifying = receipts.add("verify", verify, "check every receipt in a file, with no daemon")
    verifying.add_argument(
        "file", help="a receipt, or a whole saved response; - for standard input"
    )
    verifying.add_argument(
        "--pin", "--key", metavar="HEX", help="the signer's key; by default this home's"
    )
    receipts.add("key", key, "print the signer's public key")


def purge(context: Context, arguments: Arguments) -> None:
    context.require_user()
    if arguments.workspace:
        which = "global memory" if arguments.everywhere else "memory of this workspace"
        context.require_consent(arguments.yes, f"Erase every {which} for good?")
        reply = context.call("purge-workspace")
    else:
        if context.interactive and not arguments.yes:
            with suppress(NotFound):  # One that is damaged or restricted can still be purged.
                context.note(memory_card(context.call("show", id=arguments.id)))
        question = f"Erase {arguments.id} and all its revisions for good?"
        context.require_consent(arguments.yes, question)
        reply = context.call("purge", id=arguments.id)
    _report(
        context,
        reply,
        counted(sum("memory_id" in r["body"] for r in reply["receipts"]), "revision"),
    )


def reset(context: Context, arguments: Arguments) -> None:
    context.require_user()
    context.require_consent(arguments.yes, "Erase every memory of every workspace for good?")
    _report(context, context.call("reset"), "everything, the old signer included")


def list_receipts(context: Context, arguments: Arguments) -> None:
    reply = context.call("receipts", limit=arguments.limit)
    rows = [
        (_short(r), _when(r["body"]), r["schema"], r["body"].get("memory_id", ""))
        for r in reply["receipts"]
    ]
    empty = "No receipts yet. `talaria purge` signs one."
    context.show(reply, table(("HASH", "WHEN", "KIND", "RECORD"), rows) if rows else empty)


def show(context: Context, arguments: Arguments) -> None:
    from shomei_engine.receipts.statement import statement
    from shomei_engine.receipts.verify import parse_envelope

    receipt = parse_envelope(context.call("receipt", id=arguments.id))
    context.show(receipt, lambda: statement(receipt, receipt["public_key_hex"]).markdown)


def verify(context: Context, arguments: Arguments) -> None:
    from shomei_engine.receipts.verify import verify_document

    try:
        data = (
            sys.stdin.buffer.read() if arguments.file == "-" else Path(arguments.file).read_bytes()
        )
        document = json.loads(data)
    except FileNotFoundError:
        raise NotFound(
            f"There is no file {arguments.file}. To save one: talaria receipts show ID --json"
        ) from None
    except ValueError, RecursionError:
        raise InvalidInput(f"{arguments.file} is not valid JSON.") from None
    pinned = arguments.pin or _own_key(context, data)
    checks = verify_document(document, pinned)
    reply = {"valid": True, "authenticated": True, "public_key_hex": pinned, "checks": checks}
    context.show(reply, "\n".join([*checks, f"Authentic: signed by {pinned}."]))


def key(context: Context, _: Arguments) -> None:
    reply = context.call("signer-key")
    context.show(reply, reply["public_key_hex"])


def _own_key(context: Context, document: bytes) -> str:
    """A signature proves nothing unless the key comes from somewhere other than the receipt."""
    if not (keys := context.home.known_signers()):
        raise InvalidInput(
            "Give the signer's public key with --pin. `talaria receipts key` prints it."
        )
    return next((key for key in keys if key.encode() in document), keys[-1])


def _report(context: Context, reply: Reply, what: str) -> None:
    context.show(
        reply,
        f"Erased {what}. For the proof: talaria receipts show {_short(reply['receipts'][-1])}",
    )
    for note in (*reply.get("notes", ()), BEYOND_REACH):
        context.note(note)


def _short(receipt: Reply) -> str:
    return str(receipt["receipt_hash"]).removeprefix("sha256:")[:12]


def _when(body: Reply) -> str:
    return time.strftime(
        "%Y-%m-%d %H:%M", time.localtime(body.get("applied_at") or body.get("erased_at"))
    )
