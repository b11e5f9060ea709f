"""What was not checked stands in the check's title, and gets a comment only where that is worth one."""

import pytest

from tests.review.test_not_checked import ADMIN


def outcome(pull):
    return pull.check["conclusion"], pull.check["output"]["title"]


@pytest.mark.parametrize(("strict", "conclusion"), [("false", "success"), ("true", "failure")])
def test_a_change_to_jsonnet_alone(server, repo, strict, conclusion):
    repo.commit({".github/rbac-bot.yml": f"fail-on-unchecked: {strict}\n"})
    pull = repo.pull({"lib/role.libsonnet": "{ kind: 'ClusterRole' }\n"})
    server.deliver(pull.event())
    assert outcome(pull) == (conclusion, "1 file not checked")
    assert bool(pull.comments) == (conclusion == "failure")


def test_a_submodule_alone(server, repo):
    main = repo.branches["main"]
    tree = repo.git.write_tree(main, [("160000", "1" * 40, "shared")])
    pull = repo.pull(head=repo.git.word("commit-tree", tree, "-p", main, "-m", "Add a submodule"))
    server.deliver(pull.event())
    assert outcome(pull) == ("success", "1 file not checked")
    assert "the new submodule" in pull.check["output"]["summary"]


def test_cluster_admin_in_a_test_folder_gets_a_summary_comment(server, repo):
    pull = repo.pull({"clusters/test/boot.yaml": ADMIN})
    server.deliver(pull.event())
    assert outcome(pull) == ("success", "1 file not checked")
    assert "cluster-admin" in pull.summary
    assert not pull.inline


def test_a_large_file_that_holds_no_rbac(server, repo):
    repo.patch_limit = 10
    pull = repo.pull({"swagger.json": '{"kind": "Role", "about": "' + "x" * 9 * 2**20 + '"}'})
    server.deliver(pull.event())
    assert outcome(pull) == ("success", "No change to access")
