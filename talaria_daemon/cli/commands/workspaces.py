"""Workspaces, handoff notes and learning from past sessions."""

import sys
from functools import partial

from talaria_daemon.cli.framework import Arguments, Commands, Context, Reply
from talaria_daemon.cli.output import counted, fields, memories, table

# Small enough for the progress line to move, and for an interrupt to take effect soon.
_BYTES_A_REQUEST = 32 << 20


def register(commands: Commands) -> None:
    workspace = commands.group("workspace", "list, bind, pause and resume workspaces")
    workspace.add("list", list_workspaces, "list the workspaces")
    binding = workspace.add(
        "bind", bind, "tie this folder to a workspace, or to a new one of its own"
    )
    binding.add_argument("to", nargs="?", help="a workspace's name or id")
    workspace.add("pause", partial(_switch, "pause"), "learn and inject nothing here")
    workspace.add("resume", partial(_switch, "resume"), "undo pause")

    noting = commands.add("handoff", handoff, "show or clear this branch's handoff note")
    noting.add_argument(
        "action", nargs="?", choices=("show", "clear"), default="show", help="by default show"
    )
    noting.add_argument("--clear", action="store_true", help="the same as the action")
    noting.add_argument("--all", action="store_true", help="those of every branch")
    filling = commands.add("backfill", backfill, "learn from past sessions")
    filling.add_argument("--all", action="store_true", help="those of every project")
    filling.add_argument(
        "--dry-run", action="store_true", help="show the candidates, and store none"
    )


def list_workspaces(context: Context, _: Arguments) -> None:
    reply = context.call("workspaces")
    rows = (
        (
            w["workspace_id"][:8] + " *" * (w["workspace_id"] == reply["current"]),
            w["name"],
            w["memories"],
            "paused" if w["paused"] else "active",
            w["folder"],
        )
        for w in reply["items"]
    )
    context.show(reply, table(("ID", "NAME", "MEMORIES", "STATE", "FOLDER"), rows))


def bind(context: Context, arguments: Arguments) -> None:
    bound = context.call("bind", to=arguments.to)
    context.show(
        bound, f"This folder now belongs to {bound['name']} ({bound['workspace_id'][:8]})."
    )


def handoff(context: Context, arguments: Arguments) -> None:
    clear = arguments.clear or arguments.action == "clear"
    reply = context.call("handoff", every_branch=arguments.all, clear=clear)
    notes = "\n\n".join(
        fields({name.title(): part for name, part in n.items()}) for n in reply["items"]
    )
    context.show(
        reply,
        f"Cleared {counted(reply['cleared'], 'note')}." if clear else notes or "No handoff note.",
    )


def backfill(context: Context, arguments: Arguments) -> None:
    reply = read_past_sessions(context, every_workspace=arguments.all, dry_run=arguments.dry_run)
    lines = [f"- {' '.join(text.split())}" for text in reply["learned"]]
    verb = "would learn up to" if arguments.dry_run else "learned"
    lines.append(
        f"Read {counted(reply['sessions'], 'new session')} and {verb} {memories(len(lines))}."
    )
    if reply["learned"] and not arguments.dry_run:
        lines.append("They are unconfirmed until you run `talaria review`.")
    elif not (reply["sessions"] or arguments.all):
        lines.append("`talaria backfill --all` also reads the sessions of other projects.")
    context.show(reply, "\n".join(lines))


def read_past_sessions(context: Context, *, every_workspace: bool, dry_run: bool = False) -> Reply:
    """Oldest first, so that facts arrive in the order that they changed."""
    from talaria_daemon.agents.registry import AGENTS

    found = [
        (path.stat(), agent, path) for agent in AGENTS.values() for path in agent.transcripts()
    ]
    found.sort(key=lambda entry: entry[0].st_mtime)
    total: Reply = {"transcripts": len(found), "sessions": 0, "learned": [], "dry_run": dry_run}
    group, size = [], 0
    for number, (stat, agent, path) in enumerate(found, 1):
        group.append((agent.name, str(agent.folder()), str(path)))
        size += stat.st_size
        # A dry run keeps its count of repetitions for one request only.
        if number == len(found) or (size > _BYTES_A_REQUEST and not dry_run):
            reply = context.call(
                "backfill", transcripts=group, every_workspace=every_workspace, dry_run=dry_run
            )
            total["sessions"] += reply["sessions"]
            total["learned"] += reply["learned"]
            group, size = [], 0
            end = "\r" if sys.stderr.isatty() and number < len(found) else "\n"
            print(f"{number:,} of {counted(len(found), 'transcript')}", end=end, file=sys.stderr)
    return total


def _switch(operation: str, context: Context, _: Arguments) -> None:
    workspace = context.call(operation)
    state = "paused: nothing is learned or injected here" if workspace["paused"] else "active"
    context.show(workspace, f"{workspace['name']} is {state}.")
