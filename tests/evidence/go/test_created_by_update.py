"""The table of kinds that an update creates, against a real API server."""

import pytest

from bot.evidence.go.libraries import general
from bot.model.kinds import builtin_kinds
from tests.apiserver import cluster, unique

ROLE = {"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}}
FIELDS = {
    "clusterrolebindings": ROLE,
    "rolebindings": ROLE,
    "runtimeclasses": {"handler": "runc"},
    "services": {"spec": {"ports": [{"port": 80}]}},
}


def status_of_update(group, resource):
    server, name = cluster(), unique("absent")
    (kind,) = (kind for kind in builtin_kinds() if (kind.group, kind.resource) == (group, resource))
    within = f"/namespaces/{server.namespace()}" if kind.namespaced else ""
    path = f"{f'/apis/{group}' if group else '/api'}/v1{within}/{resource}/{name}"
    return server.call("PUT", path, {"metadata": {"name": name}, **FIELDS.get(resource, {})}).status


@pytest.mark.parametrize("target", general().created_by_update)
def test_an_update_of_an_absent_object_is_taken_for_a_create(target):
    # An event needs more fields than this gives, and is refused for those: as a new object, not as an absent one.
    assert status_of_update(*target.split(":")) == (422 if target.endswith("events") else 201)


def test_that_of_another_kind_finds_nothing():
    assert status_of_update("", "configmaps") == 404
