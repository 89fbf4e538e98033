"""The daemon's own state: checking it and mending it."""

import os
from contextlib import suppress

from shomei_engine.errors import Unavailable
from shomei_engine.governance.rebuild import rebuild_ledger
from shomei_engine.indexing import reindex_damaged, reindex_outdated
from shomei_engine.integrity import damaged_records
from shomei_engine.storage.ledger import WAY_OUT
from talaria_daemon import __version__
from talaria_daemon.capture.remote import today
from talaria_daemon.events import TRACES
from talaria_daemon.memories.memory import as_uuid
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import timestamp


@operation("status")
def status(call: Call) -> Reply:
    talaria = call.talaria
    fault = talaria.fault()
    reply: Reply = {
        "pid": os.getpid(),
        "version": __version__,
        "port": talaria.port,
        "port_fault": talaria.port_fault,
        "ready": not fault,
        "reason": fault,
        "degraded": bool(talaria.model.fault),
        "degraded_reason": talaria.model.fault,
        "workspace_id": None,
        "pending_jobs": None,
    }
    with suppress(Unavailable):  # `reason` has said why.
        core, curator = call.core, call.core.curator
        reply |= {
            "key_custody": core.engine.store.manifest.custody,
            "curator": {
                "backend": curator.settings.backend,
                "tokens_today": curator.spending().get(today(), 0),
                "daily_tokens": curator.settings.daily_tokens,
                "fault": curator.fault,
            },
            "pending_jobs": core.pending_jobs,
            "workspace_id": call.workspace_id,
            "paused": bool(call.place and call.place.workspace.paused),
        }
    return reply


@operation("examine")
def examine(call: Call) -> Reply:
    """The checks that are too slow for `status`."""
    vaults, traces = call.core.engine.vaults(), call.core.vault.traces
    fired = {
        str(t.labels.get("agent")): timestamp(t.created_at) for t in reversed(traces.newest(TRACES))
    }
    return {
        "damaged": [as_uuid(stub.family) for vault in vaults for stub in damaged_records(vault)],
        "database_sound": call.core.engine.store.db.column("PRAGMA integrity_check(1)") == ["ok"],
        "last_fired": fired,
    }


@operation("reload-model")
def reload_model(call: Call) -> Reply:
    talaria = call.talaria
    if talaria.model.get_or_none() is None:
        with talaria.model.unloaded():
            pass
        reindex_outdated(talaria.engine)
    return {"degraded_reason": talaria.model.fault}


@operation("repair", user_only=True)
def repair(call: Call) -> Reply:
    talaria = call.talaria
    if core := talaria.store.get_or_none():
        queued = sum(reindex_damaged(core.engine, vault) for vault in core.engine.vaults())
        return {"done": f"Damaged search entries being rebuilt: {queued}." if queued else ""}
    if WAY_OUT not in (talaria.store.fault or ""):
        return {"done": ""}
    talaria.reopen(lambda: rebuild_ledger(talaria.layout))
    return {"done": "Rebuilt the ledger from the database. Check any recent hold or restriction."}
