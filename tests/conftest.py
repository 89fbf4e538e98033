import pytest

from tests.support.daemon import Installation


@pytest.fixture
def install(tmp_path):
    """Makes fresh homes, and stops their daemons afterwards. For tests that break or restart one."""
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
    """A running daemon with both agents set up, shared between tests, and a repository of its own."""
    _shared.repo = _shared.new_repo()
    return _shared
