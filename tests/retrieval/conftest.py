import pytest

from shomei_engine.retrieval.features import encode
from shomei_engine.retrieval.index import SEARCH_DEPTH, Doc, Index
from shomei_engine.retrieval.query import parse_query


class Shelf:
    """An index with its details beside it. A text's key is its place in the list."""

    def __init__(self, texts, embedder, at=None):
        self.embedder = embedder
        self.features = encode(texts, embedder)
        self.docs = [
            Doc(key, made.summary, 1, at[key] if at else None)
            for key, made in enumerate(self.features)
        ]
        self.index = Index()
        self.index.add(self.docs)

    def details(self, keys):
        return [self.features[key % len(self.features)].detail for key in keys]

    def search(self, text, limit=10, context="", **filters):
        query = parse_query(text, self.embedder, context=context)
        return self.index.search(query, limit, details=self.details, depth=SEARCH_DEPTH, **filters)

    def keys(self, text, **options):
        return [hit.key for hit in self.search(text, **options)]

    def served(self, text, **options):
        return [hit.key for hit in self.search(text, **options) if hit.relevant][:3]


@pytest.fixture
def shelf(embedder):
    return lambda texts, at=None: Shelf(texts, embedder, at)


@pytest.fixture(params=["model", "keywords"])
def either_shelf(request, embedder):
    return lambda texts, at=None: Shelf(texts, embedder if request.param == "model" else None, at)


@pytest.fixture
def notes():
    return [
        "Commit messages\nUse conventional commits with a scope, such as fix(cart): trim names.",
        "Run the tests with `just test`; they need the Postgres container to be up.",
        "Deploying\nPush a tag to deploy to production. Staging follows main.",
        "Prices are integer cents. Floats made invoices disagree by a cent.",
        "ECONNRESET from the image resizer means that its pool is exhausted. Raise RESIZE_POOL.",
        "Use pnpm, never npm, to install dependencies.",
    ]
