"""Listing, binding and pausing workspaces."""

from shomei_engine.record import Purpose
from talaria_daemon.operations.registry import Call, Reply, operation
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
