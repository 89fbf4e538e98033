"""Every route of the API."""

from functools import cache

from talaria_daemon.http.shomei import (
    account,
    adding,
    governing,
    graph,
    handles,
    health,
    keys,
    lineage,
    openapi,
    reading,
    recall,
)
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.route import Route
from talaria_daemon.http.shomei.wire import BULK_BODY_CAP, Json

_ONE = "/v1/memories/{id}"


def describe(call: Call) -> Json:
    """Give this document."""
    return _document()


@cache
def _document() -> Json:
    return openapi.document(ROUTES)


ROUTES: tuple[Route, ...] = (
    Route("GET", "/openapi.json", "public", describe, shows_content=True),
    Route("GET", "/v1/healthz", "public", health.alive),
    Route("GET", "/v1/readyz", "public", health.ready, (503,)),
    Route("POST", "/v1/signup", "public", account.begin_signup, (404, 429)),
    Route("POST", "/v1/signup/verify", "public", account.finish_signup, (404, 429)),
    Route("POST", "/v1/memories", "data", adding.add, (409,), shows_content=True, idempotent=True),
    Route(
        "POST",
        "/v1/memories/bulk",
        "data",
        adding.add_many,
        (429,),
        switch="bulk_import_enabled",
        body_cap=BULK_BODY_CAP,
        idempotent=True,
    ),
    Route("POST", "/v1/search", "data", recall.search, shows_content=True),
    Route("POST", "/v1/context", "data", recall.render_context, shows_content=True),
    Route(
        "POST",
        "/v1/graph/answers",
        "data",
        graph.graph_answers,
        shows_content=True,
        switch="graph_answers_api",
    ),
    Route("GET", "/v1/memories", "data", reading.list_memories, shows_content=True),
    Route("GET", _ONE, "data", reading.get, shows_content=True),
    Route("GET", f"{_ONE}/verify", "data", reading.verify),
    Route("GET", f"{_ONE}/history", "data", reading.history),
    Route("GET", f"{_ONE}/lineage", "data", lineage.verify_lineage),
    Route("GET", f"{_ONE}/verify_lineage", "data", lineage.verify_lineage),
    Route("GET", f"{_ONE}/lineage/neighbors", "data", lineage.neighbors),
    Route("GET", f"{_ONE}/lineage/graph", "data", lineage.lineage_graph),
    Route("GET", "/v1/export", "data", reading.export, shows_content=True),
    Route("POST", "/v1/render", "data", account.render),
    Route("GET", "/v1/account/signer-key", "data", account.signer_key),
    Route("POST", "/v1/forget", "admin", governing.forget),
    Route("PUT", _ONE, "admin", governing.update, (409, 423), shows_content=True),
    Route("DELETE", _ONE, "admin", governing.delete, (423,)),
    Route("POST", f"{_ONE}/hold", "admin", governing.hold),
    Route("DELETE", f"{_ONE}/hold", "admin", governing.release),
    Route("POST", f"{_ONE}/restrict", "admin", governing.restrict),
    Route("DELETE", f"{_ONE}/restrict", "admin", governing.lift),
    Route("POST", f"{_ONE}/forget", "admin", handles.forget, (423,)),
    Route("POST", f"{_ONE}/confirm", "admin", handles.confirm, (409,)),
    Route("POST", f"{_ONE}/correct", "admin", handles.correct, (409, 423)),
    Route("POST", f"{_ONE}/dispute", "admin", handles.dispute, (409,)),
    Route("POST", f"{_ONE}/mark_irrelevant", "admin", handles.mark_irrelevant, (409,)),
    Route("POST", f"{_ONE}/change_scope", "admin", handles.change_scope, (409, 423)),
    Route("POST", f"{_ONE}/pin", "admin", handles.pin, (409,)),
    Route("GET", "/v1/context/{trace_id}", "admin", recall.show_trace),
    Route("GET", "/v1/admin/health", "admin", health.health),
    Route("POST", "/v1/admin/erase-tenant", "admin", account.erase_tenant, (409, 423)),
    Route("GET", "/v1/admin/keys", "admin", keys.list_keys),
    Route("POST", "/v1/admin/keys/issue", "admin", keys.issue_key),
    Route("POST", "/v1/admin/keys/rotate", "admin", keys.rotate_key, (404, 409)),
    Route("POST", "/v1/admin/keys/revoke", "admin", keys.revoke_key, (404,)),
)
