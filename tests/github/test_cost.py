"""How many requests a review takes, in a repository that keeps much out of its tarball."""

import pytest

from bot.github import trees
from bot.github.commands import Allowance
from bot.github.errors import CannotReview
from bot.github.work import work
from tests.github.chart import ROLE_TEXT, UNDOCUMENTED, assert_one_review
from tests.github.test_client import review_job

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: p%d}\nspec: {containers: [{name: c, image: i}]}\n"
WORKFLOW = "on: push\njobs:\n  test:\n    steps:\n      - run: kind create cluster\n"
PLAIN_ROLE = ROLE_TEXT.replace("{{ .Release.Name }}", "demo")


def hide(repo, folder, count=40):
    files = {f"{folder}/cases/{number}/pod.yaml": POD % number for number in range(count)}
    repo.commit(files | {".gitattributes": f"/{folder} export-ignore\n"})


@pytest.fixture
def review(app, repo):
    async def review(files):
        pull = repo.pull(files)
        repo.requests.clear()
        await work(app, Allowance(), review_job(pull))
        return pull

    return review


@pytest.mark.parametrize("folder", ["test", "docs"])
@pytest.mark.parametrize(
    "files",
    [
        {".github/workflows/test.yml": WORKFLOW},
        {"package.json": '{"name": "site"}'},
        {"docs/policy.yaml": "apiVersion: example.com/v1\nkind: Policy\n"},
    ],
    ids=lambda files: next(iter(files)),
)
async def test_a_change_that_cannot_affect_access_reads_no_other_file(repo, review, folder, files):
    hide(repo, folder)
    pull = await review(files)
    assert (pull.check["conclusion"], pull.check["output"]["title"]) == ("success", "No change to access")
    assert len(repo.requests) <= 20


async def test_a_change_to_a_role_does_not_fetch_the_tests(repo, review):
    hide(repo, "test")
    assert_one_review(await review(UNDOCUMENTED))
    assert len(repo.requests) <= 30


async def test_a_change_to_one_test_does_not_fetch_the_others(repo, review):
    hide(repo, "test")
    assert (await review({"test/cases/1/pod.yaml": POD % 99})).check["conclusion"] == "success"
    assert len(repo.requests) <= 30


async def test_what_a_review_needs_is_fetched_though_it_is_hidden(repo, review):
    hide(repo, "chart", count=0)
    repo.commit({f"chart/templates/{number}.yaml": f"# {number}\n" for number in range(20)})
    assert_one_review(await review(UNDOCUMENTED))


async def test_a_later_push_does_not_download_the_tarball_again(repo, review):
    hide(repo, "test")
    await review(UNDOCUMENTED)
    await review({"chart/values.yaml": "leases: true\n"})
    assert ("GET", "repos/download-tarball-archive") not in repo.requests


async def test_a_patch_with_no_word_of_rbac_counts_because_a_kustomization_lists_it(repo, review):
    kustomization = "resources: [role.yaml]\npatches: [{path: patches/more.yaml, target: {kind: ClusterRole}}]\n"
    step = "- {op: replace, path: /rules/0/resources/0, value: %s}\n"
    repo.commit(
        {"k/kustomization.yaml": kustomization, "k/role.yaml": PLAIN_ROLE, "k/patches/more.yaml": step % "pods"}
    )
    assert "`secrets`" in (await review({"k/patches/more.yaml": step % "secrets"})).summary


async def test_a_values_file_that_the_settings_name_counts(repo, review):
    role = ROLE_TEXT + "{{- if .Values.leases }}\n      - delete\n{{- end }}\n"
    settings = {".github/rbac-bot.yml": "values: [env/prod.yaml]\n", "env/prod.yaml": "{}\n"}
    repo.commit(settings | {"chart/templates/role.yaml": role})
    assert "`delete`" in (await review({"env/prod.yaml": "leases: true\n"})).summary


async def test_a_truncated_tree_is_walked_once(repo, review):
    repo.tree_limit = 25
    repo.commit({f"site/{number}/{name}.md": f"{number}\n" for number in range(20) for name in "ab"})
    await review({"README.md": "One.\n"})
    assert repo.requests.count(("GET", "git/get-tree")) > 20
    await review({"site/3/a.md": "Two.\n"})
    assert repo.requests.count(("GET", "git/get-tree")) == 5  # the root and `site` twice each, and the folder


async def test_ignore_lifts_the_limit_on_size(repo, review, monkeypatch):
    monkeypatch.setattr(trees, "INPUT_BYTES", 20_000)
    repo.commit({f"data/{number}.yaml": f"# {number}" + "." * 1000 for number in range(40)})
    with pytest.raises(CannotReview, match="`ignore`"):
        await review(UNDOCUMENTED)
    repo.commit({".github/rbac-bot.yml": "ignore: [data]\n"})
    assert_one_review(await review(UNDOCUMENTED))
