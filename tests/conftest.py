import pytest

from shomei_engine.retrieval.model import Embedder, fetch_model
from tests.support.daemon import Installation
from tests.support.real_agents import Sandbox


@pytest.fixture
def install(tmp_path):
    """Makes fresh homes for tests that break or restart a daemon, and stops each afterwards."""
    made = []

    def make(**options):
        made.append(Installation(tmp_path / f"i{len(made)}", **options))
        return made[-1]

    yield make
    for installation in made:
        installation.stop()


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("shared"))
    yield installation.set_up()
    installation.stop()


@pytest.fixture
def talaria(_shared):
    """A shared, running daemon with both agents set up, and a repository for this test alone."""
    _shared.repo = _shared.new_repo()
    return _shared


@pytest.fixture(scope="session")
def model_folder():
    return fetch_model()


@pytest.fixture(scope="session")
def embedder(model_folder):
    return Embedder(model_folder)


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)
