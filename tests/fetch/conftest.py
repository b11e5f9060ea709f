import json
import shutil
from itertools import count

import pytest

from bot.cli import main
from tests.charts import write
from tests.fetch.servers import Registry, Site, helm, package
from tests.fetch.widget import CHARTS
from tests.github.fake.hub import Hub


@pytest.fixture(scope="package")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    for files in CHARTS:
        package(folder, files)
    helm(folder, "repo", "index", folder)
    return folder


@pytest.fixture
def site(packages, tmp_path):
    """The repository is at `/stable`."""
    shutil.copytree(packages, tmp_path / "site/stable")
    with Site(tmp_path / "site") as site:
        site.stable = f"{site.url}/stable"
        yield site


@pytest.fixture
def other_site(site):
    """The same files on another port."""
    with Site(site.folder) as other:
        yield other


@pytest.fixture(scope="package")
def registry(packages, tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry")) as registry:
        for archive in packages.glob("*.tgz"):
            registry.push(archive)
        yield registry


@pytest.fixture(params=["index", "oci"])
def source(request):
    return (
        request.getfixturevalue("site").stable if request.param == "index" else request.getfixturevalue("registry").url
    )


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs the command with an empty cache. A dict stands for a folder with those files. Returns the JSON."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    numbers = count()

    def command(*arguments, form="json"):
        words = [write(tmp_path / f"tree{next(numbers)}", one) if isinstance(one, dict) else one for one in arguments]
        status = main([*map(str, words), "--format", form])
        out, err = capsys.readouterr()
        assert status != 2 or form != "json", err
        return json.loads(out) | {"status": status} if form == "json" else out + err

    return command


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "github").mkdir()
    with Hub(tmp_path / "github") as hub:
        yield hub
    assert hub.violations == []
