"""Keeps a tenant's graph in step with the sources that may be served."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice

from shomei_engine.inference.claims import Source
from shomei_engine.inference.graph import Graph
from shomei_engine.inference.readings import Reading, Readings
from shomei_engine.projections import Projections, Scope
from shomei_engine.provenance import provenance_of, said_at
from shomei_engine.record import Purpose, Stub
from shomei_engine.records import PAGE, Records


class GraphProjection:
    def __init__(self, records: Records) -> None:
        self._records, self._readings = records, Readings(records)
        self._views = Projections(records, self._load, self._update)

    def use(self) -> AbstractContextManager[Graph]:
        return self._views.use(None)

    def _load(self, _: Scope) -> Graph:
        readings = self._readings.scan(None, Purpose.GRAPH)
        pages = iter(lambda: dict(islice(readings, PAGE)), {})
        sources = [source for page in pages for source in self._sources(page)]
        return Graph(self._records.tenant.derive("graph cursors").material, sources)

    def _update(self, graph: Graph, stubs: Sequence[Stub]) -> None:
        for stub in stubs:
            graph.remove(stub.public_id)
        for source in self._sources(self._readings.of((s.seq for s in stubs), Purpose.GRAPH)):
            graph.put(source)

    def _sources(self, readings: dict[int, Reading]) -> Iterator[Source]:
        seqs = [seq for seq, reading in readings.items() if reading.claims]
        for record in self._records.by_seq(seqs, Purpose.GRAPH):
            provenance = provenance_of(record)
            if provenance.standing == "active":
                yield Source(
                    record.public_id,
                    record.content.subject,
                    said_at(record),
                    readings[record.seq].claims,
                    provenance.confirmations,
                )
