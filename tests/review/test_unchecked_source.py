"""Changed source on which `missing-permission` could not run is named, with the cause."""

import pytest

from tests.charts import reviewed
from tests.evidence.go.module import WORKLOAD, config, operator

READS = "r.Get(ctx, key, widget)\n"
INSTALL = config("example.com/widgets get,list,watch")
MANAGER = "config/manager/manager.yaml"
OUTSIDE_ROLE = (
    "kind: ClusterRoleBinding\nmetadata: {name: more}\nroleRef: {kind: ClusterRole, name: platform-reader}\n"
    "subjects: [{kind: ServiceAccount, name: manager, namespace: system}]\n"
)


def causes(install, edit):
    base = operator(READS) | install
    return {entry.path: entry.reason for entry in reviewed(base, base | edit, evidence=True).not_checked}


@pytest.mark.parametrize(
    ("install", "cause"),
    [
        (INSTALL | {"config/rbac/more.yaml": OUTSIDE_ROLE}, "holds ClusterRole `platform-reader`"),
        (INSTALL | {MANAGER: WORKLOAD.partition("---")[0]}, "is known to run the program in `cmd/main.go`"),
    ],
)
def test_a_program_that_is_not_held_against_its_roles(install, cause):
    assert cause in causes(install, operator(READS + "print()"))["cmd/main.go"]
    assert not causes(
        install, {"cmd/main_test.go": "package main\n", "hack/tool/main.go": "package main\nfunc main() {}"}
    )
    assert not causes(
        install | {".github/rbac-bot.yml": "checks: {missing-permission: off}"}, operator(READS + "print()")
    )


def test_a_file_that_does_not_parse():
    assert "was not read" in causes(INSTALL, {"cmd/more.go": "package main\nfunc more( {{{ \n"})["cmd/more.go"]


@pytest.mark.parametrize("install", [INSTALL, {}], ids=["checked", "no roles"])
def test_source_that_is_checked_or_has_no_roles_is_not_named(install):
    assert not causes(install, operator(READS + "print()"))
