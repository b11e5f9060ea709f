"""Working trees that do not have all of the repository's files."""

import json

from tests.charts import TEMPLATE, chart, role, rule, write
from tests.repositories import commit, git

FILES = chart(role("# Report readiness.\n" + rule("pods", "get"))) | {"docs/index.md": "Words.\n"}


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(run, tmp_path):
    first = commit(tmp_path, FILES)
    commit(tmp_path, {TEMPLATE: role("# Report readiness.\n" + rule("pods", "get", "list"))})
    git(tmp_path, "sparse-checkout", "set", "docs")
    assert not (tmp_path / TEMPLATE).exists()
    assert run("review", "HEAD", "--repo", tmp_path).out == "RBAC review: no findings. No change to access.\n"
    changes = json.loads(run("review", first, "--repo", tmp_path, "--format", "json").out)["changes"]
    assert [(change["change"], change["verb"]) for change in changes] == [("added", "list")]


def test_a_file_that_is_deleted_from_the_disk_is_deleted(run, tmp_path):
    commit(tmp_path, FILES)
    (tmp_path / TEMPLATE).unlink()
    assert "1 permission removed" in run("review", "HEAD", "--repo", tmp_path).out


def test_a_submodule_that_moves_is_named_before_and_after_it_is_committed(run, tmp_path):
    commit(tmp_path / "shared", {"README.md": "One.\n"})
    first = commit(tmp_path, FILES)
    assert "No change to access" in run("review", "HEAD", "--repo", tmp_path).out
    commit(tmp_path / "shared", {"README.md": "Two.\n"})
    assert "1 file not checked" in run("review", "HEAD", "--repo", tmp_path).out
    commit(tmp_path)
    ran = run("review", first, "HEAD", "--repo", tmp_path, "--format", "json")
    assert [entry["path"] for entry in json.loads(ran.out)["not_checked"]] == ["shared"]


def test_a_large_file_on_the_disk_that_holds_no_rbac_fails_nothing(run, tmp_path):
    commit(tmp_path, FILES)
    write(tmp_path, {"swagger.json": '{"kind": "Role", "about": "' + "x" * 9 * 2**20 + '"}'})
    assert run("review", "HEAD", "--repo", tmp_path) == (0, "RBAC review: no findings. No change to access.\n", "")
