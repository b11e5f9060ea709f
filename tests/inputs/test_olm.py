"""Bundles of Operator Lifecycle Manager."""

import yaml

from tests.charts import audited, findings, reviewed, rule
from tests.evidence.operators import call, usages, workload
from tests.evidence.repository import crate

SOURCE = crate(call("Pod", "get"))
CURRENT = "bundle/manifests/widget.clusterserviceversion.yaml"


def bundle(version, rules):
    deployment = {"name": "op", "spec": yaml.safe_load(workload())["spec"]}
    permissions = [{"serviceAccountName": "op", "rules": yaml.safe_load(rules)}]
    document = {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": f"widget.v{version}"},
        "spec": {"install": {"spec": {"clusterPermissions": permissions, "deployments": [deployment]}}},
    }
    return yaml.safe_dump(document)


def filed(version, rules):
    return {f"catalog/{version}/widget.v{version}.clusterserviceversion.yaml": bundle(version, rules)}


def test_a_bundle_gets_evidence_through_its_deployment():
    files = SOURCE | {CURRENT: bundle("0.0.1", rule("pods", "get", "delete"))}
    assert usages(files) == {"get pods": "used", "delete pods": "unused"}


def test_only_the_newest_version_of_a_catalogue_runs_this_source():
    files = SOURCE | filed("0.9.0", rule("nodes", "get")) | filed("0.10.0", rule("pods", "get", "delete"))
    assert usages(files) == {"get nodes": "unknown", "get pods": "used", "delete pods": "unused"}
    assert findings(audited(files, evidence=True), "missing-permission") == []


def test_beside_a_bundle_that_is_kept_up_each_filed_version_is_a_release():
    files = SOURCE | filed("2.0.0", rule("nodes", "get")) | {CURRENT: bundle("0.0.1", rule("pods", "get"))}
    assert usages(files) == {"get nodes": "unknown", "get pods": "used"}


def test_a_new_version_is_compared_with_the_one_before_it():
    base = filed("0.1.0", rule("nodes", "get")) | filed("0.2.0", rule("pods", "*"))
    assert reviewed(base, base | filed("0.3.0", rule("pods", "*"))).quiet
    wider = reviewed(base, base | filed("0.3.0", rule("pods", "*") + rule("services", "*")))
    assert [grant.resource for finding in findings(wider, "wildcard") for grant in finding.grants] == ["services"]


def test_an_edit_of_an_older_version_is_still_reviewed():
    base = filed("0.1.0", rule("nodes", "get")) | filed("0.2.0", rule("pods", "get"))
    assert len(findings(reviewed(base, base | filed("0.1.0", rule("nodes", "*"))), "wildcard")) == 1


def test_a_numbered_bundle_is_not_asked_for_what_the_source_has_come_to_need():
    lacking = rule("nodes", "get")
    assert findings(audited(SOURCE | {CURRENT: bundle("0.1.0", lacking)}, evidence=True), "missing-permission")
    assert not findings(audited(SOURCE | filed("0.1.0", lacking), evidence=True), "missing-permission")
