"""Handoff notes, and learning from the agents' past sessions."""

from pathlib import Path

from shomei_engine.errors import Conflict, InvalidInput
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import timestamp


@operation("handoff")
def handoff(call: Call, every_branch: bool = False, clear: bool = False) -> Reply:
    handoffs, place = call.core.capture.handoffs, call.project
    call.core.worker.flush()
    notes = [note for note in handoffs.all(place.id) if every_branch or note.branch == place.branch]
    for note in notes if clear else ():
        handoffs.clear(place.id, note.branch)
    items = [
        {"branch": n.branch, "agent": n.seen.agent, "at": timestamp(n.seen.at)}
        | {"goal": n.goal, "conclusion": n.conclusion, "pending": n.pending}
        for n in notes
    ]
    return {"items": [] if clear else items, "cleared": len(items) * clear}


@operation("backfill", user_only=True)
def backfill(
    call: Call,
    transcripts: list[tuple[str, str, str]],
    every_workspace: bool = False,
    dry_run: bool = False,
) -> Reply:
    """Each transcript is given as its agent's name, that agent's folder, and its own path."""
    capture, only = call.core.capture, None if every_workspace else call.project.id
    if only and call.project.workspace.paused:
        raise Conflict("This workspace is paused. Run `talaria workspace resume` first.")
    if any(name not in AGENTS for name, _, _ in transcripts):
        raise InvalidInput(f"The agents are: {', '.join(AGENTS)}.")
    named = ((AGENTS[name].at(Path(folder)), Path(path)) for name, folder, path in transcripts)
    owned = ((agent, path) for agent, path in named if agent.owns(path))
    sessions, learned = capture.backfill(owned, only, dry_run)
    return {"sessions": len(sessions), "learned": learned}


@operation("watch", user_only=True)
def watch(call: Call, agent: str, folder: str | None) -> Reply:
    call.core.capture.watch(agent, Path(folder) if folder else None)
    return {}
