"""Workspaces, their handoff notes, and learning from their past sessions."""

from collections.abc import Iterator
from pathlib import Path

from shomei_engine.errors import Conflict, InvalidInput
from shomei_engine.record import Purpose
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.capture.transcripts import Stretch
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import timestamp
from talaria_daemon.workspaces.registry import Workspace


def _view(call: Call, workspace: Workspace) -> Reply:
    return {
        "workspace_id": workspace.id,
        "name": workspace.name,
        "folder": workspace.folder.decode(errors="replace"),
        "paused": workspace.paused,
        "memories": len(call.core.vault.records.stubs_of_subject(workspace.id, Purpose.RECALL)),
    }


@operation("workspaces")
def list_workspaces(call: Call) -> Reply:
    current = call.workspace_id
    return {"current": current, "items": [_view(call, w) for w in call.core.workspaces.all()]}


@operation("bind", user_only=True)
def bind(call: Call, to: str | None = None) -> Reply:
    workspaces = call.core.workspaces
    return _view(
        call, workspaces.bind(str(call.project.folder), workspaces.named(to) if to else None)
    )


@operation("pause")
def pause(call: Call) -> Reply:
    return _view(call, call.core.workspaces.set_paused(call.project.id, True))


@operation("resume", user_only=True)
def resume(call: Call) -> Reply:
    return _view(call, call.core.workspaces.set_paused(call.project.id, False))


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
    sessions: set[str] = set()

    def stretches() -> Iterator[Stretch]:
        for name, folder, path in transcripts:
            agent = AGENTS[name].at(Path(folder))
            if agent.owns(Path(path)):
                for read in capture.transcripts.read(agent, Path(path), only=only, dry_run=dry_run):
                    sessions.update(stretch.seen.session for stretch in read if stretch.turns)
                    if not dry_run:
                        capture.hand_over(read)
                    yield from read

    learned = list(dict.fromkeys(capture.study(stretches(), dry_run=dry_run)))
    return {"sessions": len(sessions), "learned": learned}


@operation("watch", user_only=True)
def watch(call: Call, agent: str, folder: str | None) -> Reply:
    call.core.capture.watch(agent, Path(folder) if folder else None)
    return {}
