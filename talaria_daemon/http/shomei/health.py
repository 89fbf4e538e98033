"""Whether the service is alive, and whether it is ready."""

from typing import Literal, TypedDict

from talaria_daemon.http.shomei.call import Call
from talaria_daemon.service import PROBE_SECONDS


class Alive(TypedDict):
    status: Literal["ok"]


class Verdict(TypedDict):
    status: Literal["ready", "unready"]


class Probes(TypedDict):
    ready: bool
    checks: dict[str, str]
    age_seconds: float
    ttl_seconds: int


class Health(TypedDict):
    status: Literal["ok", "degraded"]
    tenants_loaded: int
    warm_load_failure_count: int
    readiness: Probes
    decay_scheduler: dict[str, bool]
    entity_graph_seed: dict[str, str | bool]


def alive(call: Call) -> Alive:
    """Say that the service is running."""
    return Alive(status="ok")


def ready(call: Call) -> Verdict:
    """Say whether requests can be served. Which probe fails is for an admin to see."""
    if call.shared.talaria.fault():
        call.status = 503
        return Verdict(status="unready")
    return Verdict(status="ready")


def health(call: Call) -> Health:
    """Give each probe's finding."""
    _ = call.vault  # An erased tenant is refused here too.
    talaria = call.shared.talaria
    faults = talaria.probe()
    return Health(
        status="degraded" if any(faults.values()) else "ok",
        tenants_loaded=talaria.engine.tenants_loaded,
        # Tenants are opened on demand, so there is no warm load that could fail.
        warm_load_failure_count=0,
        readiness=Probes(
            ready=not talaria.fault(),
            # A fault's message names the operator's files, which are no business of a tenant.
            checks={name: "failed" if fault else "ok" for name, fault in faults.items()},
            age_seconds=talaria.probe_age,
            ttl_seconds=int(PROBE_SECONDS),
        ),
        decay_scheduler={"enabled": False, "retired": True},
        entity_graph_seed={"edge_source": "deterministic", "zero_model_ready": False},
    )
