"""The product as it is installed: by the real pre-commit, which builds a wheel from a git clone."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.repositories import EXAMPLE, PROJECT, commit, example_head, git


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    """The example operator with its pull request staged, and what the hook said of it."""
    home = tmp_path_factory.mktemp("package")
    source, operator = home / "source", home / "operator"
    shutil.copytree(PROJECT / "bot", source / "bot", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(PROJECT / name, source)
    config = f"repos:\n- {{repo: '{source}', rev: '{commit(source)}', hooks: [{{id: rbac-bot}}]}}\n"
    commit(shutil.copytree(EXAMPLE, operator), {".pre-commit-config.yaml": config})
    git(example_head(operator), "add", "-A")
    environment = os.environ | {"PRE_COMMIT_HOME": str(home / "store")}
    command = [sys.executable, "-m", "pre_commit", "run"]
    return home, subprocess.run(command, cwd=operator, env=environment, capture_output=True, text=True, check=False)


def test_the_hook_stops_a_commit_with_findings(hooked):
    _, done = hooked
    assert (done.returncode, "error[impersonation]" in done.stdout, "restart.rs" in done.stdout) == (1, True, True)


def test_the_installed_package_has_every_file(hooked):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix != ".pyc"}

    home, _ = hooked
    (installed,) = {path.resolve() for path in home.glob("store/*/py_env-*/lib/python*/site-packages/bot")}
    assert files(installed) == files(home / "source/bot")
