"""What a memory was made from, and what was made from it."""

from typing import TypedDict

from shomei_engine.inference import lineage
from shomei_engine.inference.lineage import Direction, Lineage, Neighbor
from shomei_engine.record import Purpose
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Request, clamp


class Around(Request, frozen=True):
    direction: Direction = "out"
    limit: int = 50


class Neighbors(TypedDict):
    id: str
    direction: Direction
    neighbors: list[Neighbor]
    truncated: bool


class LineageGraph(TypedDict):
    id: str
    nodes: list[dict[str, str]]
    edges: list[dict[str, str]]
    truncated: bool


def verify_lineage(call: Call) -> Lineage:
    """Read a memory's sources again, and compare with what is stored."""
    return lineage.lineage(call.vault.records, call.sources.get(call.id, Purpose.RECALL))


def neighbors(call: Call, query: Around) -> Neighbors:
    """List what a memory was made from, or what was made from it."""
    record, limit = call.sources.get(call.id, Purpose.RECALL), clamp(query.limit, 0, 100)
    found = lineage.neighbors(call.vault.records, record, query.direction)
    return Neighbors(
        id=call.id, direction=query.direction, neighbors=found[:limit], truncated=len(found) > limit
    )


def lineage_graph(call: Call, query: Around) -> LineageGraph:
    """Give the same neighbours as nodes and edges."""
    around = neighbors(call, query)
    nodes, edges = [{"id": call.id, "kind": "source"}], []
    for each in around["neighbors"]:
        start, end = (call.id, each["id"]) if each["direction"] == "out" else (each["id"], call.id)
        nodes.append({"id": each["id"], "kind": each["kind"]})
        edges.append({"from": start, "to": end, "relation": each["relation"]})
    return LineageGraph(id=call.id, nodes=nodes, edges=edges, truncated=around["truncated"])
