import keyring.core
import pytest

from tests.support.keyrings import Locked
from tests.support.stores import Site


@pytest.fixture
def sites(tmp_path):
    made = []

    def make():
        made.append(Site(tmp_path / f"home-{len(made)}"))
        return made[-1]

    yield make
    for site in made:
        site.close()


@pytest.fixture
def site(sites):
    return sites()


@pytest.fixture(autouse=True)
def use_keyring(monkeypatch):
    """Installed for every test here, so that none can reach the real keyring."""

    def use(backend):
        monkeypatch.setattr(keyring.core, "_keyring_backend", backend)
        return backend

    use(Locked())
    return use
