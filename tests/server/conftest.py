import pytest

from tests.github.fake.hub import Hub
from tests.server.postgres import Postgres


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as hub:
        yield hub
    assert hub.violations == []


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    """The setting that chooses the job store."""
    return {"DATABASE_URL": request.getfixturevalue("postgres").database()} if request.param == "postgres" else {}
