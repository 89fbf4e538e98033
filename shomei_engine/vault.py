"""Everything that belongs to one tenant, behind one object."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from shomei_engine.governance.journal import Journal
from shomei_engine.governance.verbs import Governance
from shomei_engine.origins import Origins
from shomei_engine.receipts.archive import Receipts
from shomei_engine.receipts.traces import Traces
from shomei_engine.records import Records
from shomei_engine.tenant import Tenant

if TYPE_CHECKING:
    from shomei_engine.inference.projection import GraphProjection
    from shomei_engine.retrieval.model import Embedder
    from shomei_engine.search import Search


class Vault:
    def __init__(
        self, tenant: Tenant, journal: Journal, embedder: Callable[[], Embedder | None]
    ) -> None:
        self.tenant = tenant
        self.records = Records(tenant)
        self.governance = Governance(self.records, journal)
        self.origins = Origins(tenant)
        self.receipts = Receipts(tenant)
        self.traces = Traces(tenant)
        self.transaction = tenant.store.db.transaction
        self._embedder = embedder
        self._search: Search | None = None
        self._graph: GraphProjection | None = None
        self._lock = threading.Lock()

    @property
    def search(self) -> Search:
        """Waits for the model. Reading and governing records do not."""
        from shomei_engine.search import Search  # Brings in numpy, which a cold start can skip.

        embedder = self._embedder()
        with self._lock:
            if self._search is None or self._search.embedder is not embedder:
                if self._search:
                    self._search.close()
                self._search = Search(self.records, embedder)
            return self._search

    @property
    def graph(self) -> GraphProjection:
        from shomei_engine.inference.projection import GraphProjection  # Most tenants have none.

        with self._lock:
            self._graph = self._graph or GraphProjection(self.records)
            return self._graph
