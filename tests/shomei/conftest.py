import pytest

from tests.support.daemon import Installation
from tests.support.shomei import SWITCHES, Client

_TENANTS = 120


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One daemon with a key for many tenants, so that each test can have its own."""
    keys = ",".join(["key-local:local", *(f"key-{n}:tenant-{n}" for n in range(_TENANTS))])
    installation = Installation(tmp_path_factory.mktemp("v1"), SHOMEI_API_KEYS=keys, **SWITCHES)
    yield installation.start()
    installation.stop()


@pytest.fixture(scope="session")
def new_tenant(served):
    numbers = iter(range(_TENANTS))
    return lambda: Client(served.port, f"key-{next(numbers)}")


@pytest.fixture
def api(new_tenant):
    return new_tenant()
