"""Adding, finding and changing memories."""

import sys
from functools import partial
from pathlib import Path

from talaria_daemon.cli.editor import edit_text
from talaria_daemon.cli.framework import (
    Arguments,
    Commands,
    Context,
    Reply,
    add_global_flag,
    add_not_secret_flag,
    text,
)
from talaria_daemon.cli.output import memory_card, memory_table, short_id, standing, table

_KINDS = ("state", "procedure", "failure", "standing_instruction")
_ID = "its id, or the start of it"
# Not injected, because the agent has it already. "Withheld" would read as a failure to recall.
_ALREADY_KNOWN = ("already_in_session", "in_instructions_file")
# What each does, and what is said once it is done.
_VERBS = {
    "pin": ("serve a memory at the start of every session", "Pinned {}."),
    "unpin": ("undo pin", "Unpinned {}."),
    "resolve": ("mark a failure as resolved", "Resolved {}."),
    "forget": (
        "hide a memory, without erasing it",
        "Hid {0}. It is still stored: `talaria restore {0}` brings it back, "
        "and `talaria purge {0}` is what erases it.",
    ),
    "restore": ("bring back a hidden memory", "Restored {}."),
}


def register(commands: Commands) -> None:
    adding = commands.add("add", add, "remember something, as verified")
    adding.add_argument(
        "text", type=text, nargs="+", help="what to remember, or - to read standard input"
    )
    adding.add_argument("--pin", action="store_true", help="serve it at the start of every session")
    add_global_flag(adding, "for every project")

    listing = commands.add(
        "list", list_memories, "list this workspace's memories and the global ones"
    )
    listing.add_argument("--all", action="store_true", help="hidden ones too")
    searching = commands.add("search", search, "search memories")
    searching.add_argument("query", type=text, nargs="+", help="keywords, or a question")
    searching.add_argument("--limit", type=int, default=10, help="how many to show; by default 10")
    commands.add("show", show, "show a memory").add_argument("id", help=_ID)

    editing = commands.add("edit", edit, "make a new revision, in your editor unless it is given")
    editing.add_argument("id", help=_ID)
    editing.add_argument(
        "text", type=text, nargs="?", help="the new content, or - for standard input"
    )
    editing.add_argument("--content", type=text, help="the same as TEXT")
    for parser in (adding, editing):
        parser.add_argument("--title", type=text, help="by default, the start of the text")
        parser.add_argument("--kind", choices=_KINDS, help="a new memory's is state")
        parser.add_argument("--tag", action="append", type=text, help="may be repeated")
        add_not_secret_flag(parser)
    confirming = commands.add("confirm", confirm, "vouch for a memory, which makes it verified")
    confirming.add_argument("id", help=_ID)
    for parser in (editing, confirming):
        parser.add_argument("--revision", help="fail unless this revision is still the current one")

    for name, (summary, done) in _VERBS.items():
        commands.add(name, partial(_act, name, done), summary).add_argument("id", help=_ID)
    commands.add("explain", explain, "show a memory's sources, revisions and use").add_argument(
        "id", help=_ID
    )
    explaining = commands.add("why", why, "show what the last injection served and withheld")
    explaining.add_argument("trace", nargs="?", help="another injection's trace id")


def add(context: Context, arguments: Arguments) -> None:
    row = {"content": _given(" ".join(arguments.text)), "pinned": arguments.pin}
    row |= {
        "title": arguments.title or "",
        "kind": arguments.kind or "state",
        "tags": arguments.tag or [],
    }
    memory = context.call("add", row=row, not_secrets=arguments.not_secret)
    context.show(memory, f"Remembered {short_id(memory)} ({standing(memory)}): {memory['title']}")
    if context.interactive and not (arguments.everywhere or _in_repository()):
        context.note("This folder is in no repository. For every project, add it with --global.")


def list_memories(context: Context, arguments: Arguments) -> None:
    reply = context.call("list", hidden=arguments.all)
    empty = 'No memories here yet. Try: talaria add "Run the tests with make check"'
    context.show(reply, lambda: memory_table(reply["items"]) if reply["items"] else empty)


def search(context: Context, arguments: Arguments) -> None:
    reply = context.call("search", query=" ".join(arguments.query), limit=arguments.limit)
    context.show(reply, memory_table(reply["items"]) if reply["items"] else "Nothing matches.")


def show(context: Context, arguments: Arguments) -> None:
    memory = context.call("show", id=arguments.id)
    context.show(memory, memory_card(memory))


def edit(context: Context, arguments: Arguments) -> None:
    content = arguments.content if arguments.text is None else arguments.text
    changes = {"content": content and _given(content), "title": arguments.title}
    changes |= {"kind": arguments.kind, "tags": arguments.tag}
    revision = arguments.revision
    if all(value is None for value in changes.values()):
        seen = context.call("show", id=arguments.id)
        revision = revision or seen["revision_id"]
        changes["content"] = edit_text(seen["content"], context.interactive)
        if changes["content"] == seen["content"]:
            context.show(seen, "Nothing was changed.")
            return
    memory = context.call(
        "edit", id=arguments.id, revision_id=revision, not_secrets=arguments.not_secret, **changes
    )
    proposed = memory["via"] == "proposal" and memory["trust"] != "verified"
    done = "Proposed, for the user to review, as" if proposed else "Revised"
    context.show(memory, f"{done} {short_id(memory)} ({standing(memory)}): {memory['title']}")


def confirm(context: Context, arguments: Arguments) -> None:
    revision = arguments.revision
    if context.interactive and not revision:
        seen = context.call("show", id=arguments.id)
        if seen["trust"] != "verified" and seen["revision_id"] != seen["memory_id"]:
            context.note(memory_card(seen))
            context.require_consent(False, "Its text has been changed by someone else. Confirm it?")
        revision = seen["revision_id"]
    memory = context.call("confirm", id=arguments.id, revision_id=revision)
    context.show(memory, f"Confirmed {short_id(memory)}: {memory['title']}")


def explain(context: Context, arguments: Arguments) -> None:
    memory = context.call("explain", id=arguments.id)
    last = f", last on {memory['last_used_at'][:10]}" if memory["last_used_at"] else ""
    parts = [memory_card(memory), f"Recalled for prompts: {memory['uses']}{last}."]
    revisions = (
        (r["revision_id"][:8], r["updated_at"], r["trust"], r["content"])
        for r in memory["revisions"]
    )
    parts.append(table(("REVISION", "STORED", "TRUST", "CONTENT"), revisions))
    if memory["replaces"]:
        parts.append("It replaced:\n" + memory_table(memory["replaces"]))
    if events := [(e["at"], e["action"], e["reason"] or "") for e in memory["governance"]]:
        parts.append(table(("WHEN", "ACTION", "REASON"), events))
    context.show(memory, "\n\n".join(parts))


def why(context: Context, arguments: Arguments) -> None:
    trace = context.call("why", trace_id=arguments.trace)

    def row(outcome: str, candidate: Reply) -> tuple[str, ...]:
        score = "" if candidate["score"] is None else f"{candidate['score']:.2f}"
        id, reason = (candidate["memory_id"] or "")[:8], candidate["reason"].replace("_", " ")
        outcome = "has it" if candidate["reason"] in _ALREADY_KNOWN else outcome
        return outcome, id, score, reason, candidate["title"] or "(purged or restricted since)"

    rows = [row("served", c) for c in trace["served"]] + [
        row("withheld", c) for c in trace["omitted"]
    ]
    event = f"{trace['event']} from {trace['agent'] or 'a client'} at {trace['at']}"
    lines = (
        f"{event}: {trace['bytes']:,} bytes injected"
        + ", with the handoff note" * trace["handoff"],
        table(("OUTCOME", "ID", "SCORE", "REASON", "MEMORY"), rows)
        if rows
        else "There was no candidate.",
        f"Signed as {trace['trace_id']}. To check: talaria why --json | talaria receipts verify -",
    )
    context.show(trace, "\n\n".join(lines))


def _act(name: str, done: str, context: Context, arguments: Arguments) -> None:
    memory = context.call(name, id=arguments.id)
    context.show(memory, done.format(short_id(memory)))


def _in_repository() -> bool:
    return any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents))


def _given(argument: str) -> str:
    if argument != "-":
        return argument
    return (
        sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").strip()
    )
