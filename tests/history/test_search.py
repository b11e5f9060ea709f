"""The commit that added an unused permission, from a real repository."""

import subprocess

import pytest

from bot.cli.history import history
from bot.history.search import origins, unused
from bot.review.flow import Options, audit
from bot.trees.git import Repository
from tests.charts import TEMPLATE, audited, role, rule
from tests.evidence.operators import call, operator

FIRST = rule("pods", "get") + rule("nodes", "get") + rule("services", "list")
FILES = operator(FIRST, call("Pod", "get"))


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def commit(folder, subject, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            (folder / path).unlink()
        else:
            (folder / path).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", subject, "--date", "2024-03-01T12:00:00Z")


def told(folder):
    with Repository(folder) as repository:
        head = repository.commit("HEAD")
        found = history(repository, head, audit(repository.tree(head), Options()))
    return {f"{held.verb} {held.resource}": origin for held, origin in found.items()}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "full"
    git(tmp_path, "init", "full")
    grown = FIRST.replace("['list']", "['list', 'watch']")
    product = role(rule("secrets", "get"), "product")
    commit(folder, "Start", FILES | {TEMPLATE: f"{role(FIRST)}---\n{product}"})
    commit(folder, "Watch services", {TEMPLATE: f"{role(grown)}---\n{product}"})
    commit(folder, "Comment", {TEMPLATE: f"# Roles\n{role(grown)}---\n{product}"})
    commit(folder, "Split", {TEMPLATE: product, "chart/templates/operator.yaml": role(grown)})
    renamed = role(grown + rule("secrets", "get"))
    commit(folder, "Rename", {"chart/templates/operator.yaml": None, "chart/templates/rbac.yaml": renamed})
    return folder


def test_origins_are_followed_across_a_split_and_a_rename(folder):
    found = told(folder)
    assert {words: origin.subject for words, origin in found.items()} == {
        "get nodes": "Start",
        "list services": "Start",
        "watch services": "Watch services",
        "get secrets": "Rename",
    }
    assert found["get nodes"].date == "2024-03-01"


def test_a_shallow_clone_has_no_history(folder):
    git(folder.parent, "clone", "--depth", "2", folder.as_uri(), "shallow")
    assert told(folder.parent / "shallow") == {}


def test_the_search_ends_when_its_questions_run_out():
    search = origins("head", unused(audited(FILES, evidence=True)), questions=1)
    assert next(search).path == TEMPLATE
    with pytest.raises(StopIteration) as end:
        search.send(FILES[TEMPLATE])
    assert end.value.value == {}
