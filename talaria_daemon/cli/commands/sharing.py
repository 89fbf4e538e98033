"""Sharing memories through the repository: the mirror, and promotion."""

import os
from pathlib import Path

from talaria_daemon.cli.framework import Arguments, Commands, Context, Reply, add_yes_flag, text
from talaria_daemon.cli.output import fields

_PLAINTEXT = (
    "The mirror is plaintext: anyone who can read the folder, or a commit of it, can read this "
    "workspace's verified memories. A purge removes the file, but cannot reach git history."
)
_NO_MIRROR = "This workspace has no mirror. `talaria mirror enable` makes one."
_PROBLEMS_SHOWN = 20


def register(commands: Commands) -> None:
    mirror = commands.group("mirror", "keep verified memories as Markdown files, to commit")
    mirror.add("enable", enable, "start writing and watching a folder, in plaintext").add_argument(
        "folder", nargs="?", type=text, help="by default .talaria/memories in the repository"
    )
    mirror.add("disable", disable, "stop, and leave the files where they are")
    mirror.add("status", status, "show the folder, what waits for review, and any problems")
    mirror.add("sync", sync, "read edits now, and write files that are missing or out of date")

    promoting = commands.add("promote", promote, "move a memory into AGENTS.md or CLAUDE.md")
    promoting.add_argument("id", help="its id, or the start of it")
    promoting.add_argument(
        "--to", choices=("AGENTS.md", "CLAUDE.md"), help="by default, what your agents read"
    )
    promoting.add_argument("--dry-run", action="store_true", help="only show the diff")
    add_yes_flag(promoting)


def enable(context: Context, arguments: Arguments) -> None:
    _show(context, context.call("mirror-enable", folder=arguments.folder))
    context.note(_PLAINTEXT)


def disable(context: Context, _: Arguments) -> None:
    reply = context.call("mirror-disable")
    stopped = f"Stopped. The files stay in {reply['folder']}, and a purge still removes them."
    context.show(reply, stopped if reply["folder"] else _NO_MIRROR)


def status(context: Context, _: Arguments) -> None:
    _show(context, context.call("mirror-status"))


def sync(context: Context, _: Arguments) -> None:
    _show(context, context.call("mirror-sync"))


def promote(context: Context, arguments: Arguments) -> None:
    from talaria_daemon.agents.registry import AGENTS
    from talaria_daemon.sharing import promotion

    found = context.call("promotion", id=arguments.id)
    root, agents = Path(os.fsdecode(bytes.fromhex(found["root"]))), found["agents"] or list(AGENTS)
    item = promotion.entry(found["row"]["title"], found["row"]["content"])
    names = [arguments.to] if arguments.to else promotion.targets(root, agents)
    edits = [edit for name in names for edit in promotion.plan(root / name, item)]
    diff, files = "".join(edit.diff() for edit in edits), " and ".join(names)
    context.note(diff.rstrip("\n") or f"It is already in {files}.")
    if names == [promotion.CLAUDE_MD] and promotion.hides_agents_md(root):
        context.note("Once there is a CLAUDE.md, Claude Code no longer reads AGENTS.md.")
    outcome = {"files": names, "diff": diff, "dry_run": arguments.dry_run}
    if arguments.dry_run:
        return context.show({"memory_id": found["memory_id"]} | outcome, "")
    context.require_consent(arguments.yes, f"Promote it to {files}?")
    # The user may have thought for a while, and it may have been purged or changed since.
    context.call("promotion", id=found["memory_id"], revision_id=found["revision_id"])
    for edit in edits:
        edit.apply()
        if edit.before is None:
            edit.path.chmod(_usual_mode())
    reply = context.call(
        "promote", id=found["memory_id"], revision_id=found["revision_id"], to=files
    )
    done = f"Promoted to {files}, so it is no longer injected. To undo that, delete the lines."
    context.show(reply | outcome, done)
    for agent in agents:
        if not promotion.is_read_by(agent, root, item):
            context.note(f"{AGENTS[agent].label} will not read it there, so it is still told.")
    return None


def _usual_mode() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask


def _show(context: Context, reply: Reply) -> None:
    if not reply["enabled"]:
        return context.show(reply, _NO_MIRROR)
    hints = {
        "to_review": ("To review", "see `talaria review`"),
        "different": ("Different", "edited, or from another commit"),
        "missing": ("Missing", "`talaria mirror sync` writes them"),
    }
    about = {"Folder": reply["folder"], "Mirrored": f"{reply['mirrored']:,}"}
    about |= {label: f"{reply[k]:,} ({hint})" for k, (label, hint) in hints.items() if reply[k]}
    problems = reply["problems"][:_PROBLEMS_SHOWN]
    if more := len(reply["problems"]) - len(problems):
        problems.append(f"And {more:,} more, which --json lists.")
    return context.show(reply, "\n".join([fields(about), *problems]))
