import aiohttp
import pytest

from tests.github.chart import CHART
from tests.github.fake.hub import Hub
from tests.server.process import Server


@pytest.fixture(scope="package")
def hub(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("github")) as hub:
        yield hub


@pytest.fixture(scope="package")
def server(hub, tmp_path_factory):
    with Server(hub, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def repo(hub):
    yield hub.repo(CHART)
    violations, hub.violations = hub.violations, []
    assert violations == []


@pytest.fixture
async def app(hub):
    async with aiohttp.ClientSession() as session:
        yield hub.app(session)


@pytest.fixture
async def remote(app, repo):
    return await app.repository(repo.installation, repo.name)
