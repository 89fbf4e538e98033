"""Walks the review queue, one key for each decision."""

import os
import sys

from shomei_engine.errors import Conflict, InvalidInput, NotFound, SecretRefused
from talaria_daemon.cli.editor import edit_text
from talaria_daemon.cli.framework import Arguments, Commands, Context, Reply
from talaria_daemon.cli.output import memories, memory_card, say, short_id, table

_KEYS = "[c]onfirm  [e]dit  [f]orget  [p]urge  [s]kip  [q]uit"
_ADVICE = {
    "conflict": "A newer memory may contradict this. Confirm it if both are true, or forget it.",
    "proposal": "Confirm to make this the text of the memory that it is compared with.",
    "stale": "A file that it names is gone.",
    "quarantined": "It seems to hold a secret. Edit that out, or purge it.",
    "unused": "No prompt has needed it for three months.",
}


def register(commands: Commands) -> None:
    parser = commands.add("review", review, "confirm, edit or drop what is waiting for you")
    parser.add_argument(
        "--prune", action="store_true", help="forget all learned memories that went unused"
    )


def review(context: Context, arguments: Arguments) -> None:
    if arguments.prune:
        reply = context.call("prune")
        context.show(
            reply, f"Hid {memories(len(reply['items']))}. `talaria list --all` shows them."
        )
        return
    reply = context.call("review")
    items = reply["items"]
    if items and context.interactive and sys.stdout.isatty() and not context.json:
        walk(context, items)
        return
    rows = (
        (short_id(m), m["stated_at"][:10], ", ".join(m["reasons"]), m["content"]) for m in items
    )
    context.show(
        reply, table(("ID", "DATE", "WHY", "MEMORY"), rows) if items else "Nothing to review."
    )


def walk(context: Context, items: list[Reply]) -> None:
    for number, memory in enumerate(items, 1):
        advice = "".join(
            f"\n{_ADVICE[reason]}" for reason in memory["reasons"] if reason in _ADVICE
        )
        say(f"\n── {number} of {len(items)} {'─' * 40}\n{memory_card(memory)}\n{advice}")
        while (key := _read_key()) != "s":
            if key == "q":
                return
            try:
                if done := _decide(context, memory, key):
                    say(done)
                    break
            except (Conflict, InvalidInput, NotFound, SecretRefused) as error:
                say(str(error))
    say("\nThat was the last one.")


def _decide(context: Context, memory: Reply, key: str) -> str | None:
    id, seen = memory["memory_id"], memory["revision_id"]
    if key == "c":
        context.call("confirm", id=id, revision_id=seen)
        return "Confirmed."
    if key == "f":
        context.call("forget", id=id)
        return f"Hidden. `talaria restore {short_id(memory)}` brings it back."
    if key == "e" and (content := edit_text(memory["content"], True)) != memory["content"]:
        context.call("edit", id=id, revision_id=seen, content=content)
        return "Revised, and now verified."
    if key == "p" and context.asks("Erase it for good?"):
        return (
            f"Erased. Receipt {context.call('purge', id=id)['receipts'][-1]['receipt_hash'][7:19]}."
        )
    return None


def _read_key() -> str:
    import termios
    import tty

    descriptor = sys.stdin.fileno()
    before = termios.tcgetattr(descriptor)
    try:
        tty.setcbreak(descriptor, termios.TCSANOW)
        say(_KEYS)
        key = os.read(descriptor, 1)
        if key == b"\x1b":  # The right arrow ends in "C" and End in "F", which decide nothing.
            termios.tcflush(descriptor, termios.TCIFLUSH)
    finally:
        termios.tcsetattr(descriptor, termios.TCSANOW, before)
    return "q" if key in (b"", b"\x04") else key.decode("latin-1").lower()
