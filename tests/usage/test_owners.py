"""An owner reference that blocks deletion needs `update` on the owner's `finalizers`, on some clusters."""

import pytest

from tests.apiserver import running
from tests.charts import audited, reviewed
from tests.evidence.go.module import config, operator
from tests.risks.manifests import policy

READS = "r.Get(ctx, key, widget)\n"
OWNS = "controllerutil.SetControllerReference(widget, &corev1.Pod{}, nil)\n"
WIDGETS = "example.com/widgets get,list,watch"
FINALIZERS = "example.com/widgets/finalizers update"
BUNDLE = "annotations:\n  com.redhat.openshift.versions: v4.14\n"


def raised(result):
    about_owners = [finding for finding in result.findings if "owner reference that blocks" in finding.detail]
    return [(finding.check, finding.severity) for finding in about_owners]


@pytest.mark.parametrize(
    ("rules", "more", "expected"),
    [
        ([WIDGETS], {}, [("optional-permission", "note")]),
        ([WIDGETS], {"bundle/metadata/annotations.yaml": BUNDLE}, [("missing-permission", "warning")]),
        ([WIDGETS, "security.openshift.io/securitycontextconstraints use"], {}, [("missing-permission", "warning")]),
        ([WIDGETS], {"test/annotations.yaml": BUNDLE}, [("optional-permission", "note")]),
        ([WIDGETS, FINALIZERS], {"bundle/metadata/annotations.yaml": BUNDLE}, []),
    ],
)
def test_it_is_a_warning_where_the_repository_ships_for_openshift(rules, more, expected):
    assert raised(audited(operator(READS + OWNS) | config(*rules) | more, evidence=True)) == expected


def test_an_account_that_cannot_read_the_owner_sets_no_reference():
    assert raised(audited(operator(OWNS) | config("batch/jobs list"), evidence=True)) == []


def test_a_review_reports_a_new_reference_and_no_old_one():
    base, head = (operator(body) | config(WIDGETS) for body in (READS, READS + OWNS))
    assert raised(reviewed(base, head, evidence=True)) == [("optional-permission", "note")]
    assert raised(reviewed(head, operator(READS + OWNS + READS) | config(WIDGETS), evidence=True)) == []


def test_a_server_that_enforces_owner_references_asks_for_it():
    with running("--enable-admission-plugins=OwnerReferencesPermissionEnforcement") as server:
        namespace = server.namespace()
        path = f"/api/v1/namespaces/{namespace}/configmaps"
        uid = server.create(path, {"metadata": {"name": "owner"}})["metadata"]["uid"]
        creates = [policy("create", "configmaps")]
        plain = server.account(namespace, "plain", creates)
        allowed = server.account(namespace, "allowed", [*creates, policy("update", "configmaps/finalizers")])

        def status(token, blocks):
            owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "blockOwnerDeletion": blocks}
            body = {"metadata": {"generateName": "owned-", "ownerReferences": [owner]}}
            return server.call("POST", path, body, token=token).status

        assert (status(plain, True), status(plain, False), status(allowed, True)) == (403, 201, 201)
