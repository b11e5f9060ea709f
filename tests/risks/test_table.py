"""Each row of the table has a hit and a near miss."""

import re

import pytest

from bot.model.rbac import Grant
from bot.risks.resources import exists, vocabulary
from bot.risks.table import matches, risks
from tests.charts import TEMPLATE
from tests.risks.command import reported
from tests.risks.manifests import RBAC, RISK_CHECKS, binding, findings, role, rule, when

AUTHN, CERTS, ADMISSION = "authentication.k8s.io", "certificates.k8s.io", "admissionregistration.k8s.io"
SCC = ("use", "securitycontextconstraints", "security.openshift.io")
APPROVAL = rule("update", "certificatesigningrequests/approval", CERTS)
OWN_SIGNER = rule("approve", "signers", CERTS, "example.com/mine")
RISKS = [check for check in RISK_CHECKS if check != "ineffective-rule"]

# A check, the severity across the cluster and in one namespace, the hit and its near miss.
ROWS = [
    ("impersonation", "error", "warning", rule("impersonate", "users"), rule("impersonate", "users", RBAC)),
    ("impersonation", "error", "warning", rule("impersonate", "groups"), rule("Impersonate", "groups")),
    ("impersonation", "error", "error", rule("impersonate", "serviceaccounts"), rule("get", "serviceaccounts")),
    ("impersonation", "warning", "warning", rule("impersonate", "users", names="jo"), rule("get", "users", names="jo")),
    *(
        ("impersonation", "error", "warning", rule("impersonate", kind, names=name), rule("get", kind, names=name))
        for kind, name in [
            ("groups", "system:masters"),
            ("users", "cluster-admin"),
            ("users", "system:kube-controller-manager"),
        ]
    ),
    ("impersonation", "warning", "warning", rule("impersonate", "uids", AUTHN), rule("impersonate", "uids")),
    (
        "impersonation",
        "warning",
        "warning",
        rule("impersonate", "userextras/scopes", AUTHN),
        rule("create", "tokenreviews", AUTHN),
    ),
    ("impersonation", "warning", None, rule("impersonate:user-info", "users", AUTHN), rule("get", "users", AUTHN)),
    ("impersonation", "warning", "warning", rule("impersonate-on:user-info:list", "pods"), rule("list", "pods")),
    ("wildcard", "warning", "warning", rule("*", "configmaps"), rule("get,list,delete", "configmaps")),
    ("wildcard", "warning", "warning", rule("get", "*", "apps"), rule("get", "*/scale", "apps")),
    ("wildcard", "warning", "warning", rule("get", "widgets", "*"), rule("get", "widgets", "example.com")),
    ("wildcard", "warning", "warning", rule("get", "*", None), rule("get", "/metrics/*")),
    ("escalation", "error", "error", rule("bind", "clusterroles", RBAC), rule("bind", "clusterroles")),
    *(
        ("escalation", "error", "error", rule("bind", "clusterroles", RBAC, name), rule("get", "clusterroles", RBAC))
        for name in ("cluster-admin", "admin", "edit")
    ),
    ("escalation", "warning", "warning", rule("bind", "clusterroles", RBAC, "other"), rule("bind", "pods")),
    ("escalation", "error", "error", rule("escalate", "roles", RBAC), rule("escalate", "rolebindings", RBAC)),
    ("escalation", "error", None, rule("escalate", "clusterroles", RBAC), rule("escalate", "clusterroles", "apps")),
    ("escalation", "note", "note", rule("create", "rolebindings", RBAC), rule("delete", "rolebindings", RBAC)),
    ("escalation", "error", "warning", rule("create", "serviceaccounts/token"), rule("create", "serviceaccounts")),
    ("escalation", "error", "warning", rule("create", "*/token"), rule("get", "serviceaccounts/token")),
    ("escalation", "warning", "warning", rule("create", "serviceaccounts/token", names="a"), rule("create", "tokens")),
    ("escalation", "error", None, APPROVAL + rule("approve", "signers", CERTS), APPROVAL + OWN_SIGNER),
    (
        "escalation",
        "error",
        None,
        rule("approve", "signers", CERTS, "kubernetes.io/kube-apiserver-client") + APPROVAL,
        rule("approve", "signers", CERTS),
    ),
    ("escalation", "warning", None, rule("get", "nodes/proxy"), rule("get", "nodes/configz,nodes/metrics")),
    *(
        ("escalation", "warning", None, rule(verb, resource, ADMISSION), rule("watch", resource, ADMISSION))
        for verb, resource in [("patch", "mutatingwebhookconfigurations"), ("delete", "validatingadmissionpolicies")]
    ),
    ("escalation", "warning", "warning", rule(*SCC), rule(*SCC, "restricted-v2,nonroot-v2")),
    *(
        ("escalation", "warning", "warning", rule(*SCC, name), rule("get", *SCC[1:], name))
        for name in ("privileged", "anyuid", "hostaccess", "hostmount-anyuid")
    ),
    ("escalation", "warning", None, rule("create", "persistentvolumes"), rule("create", "persistentvolumeclaims")),
    ("escalation", "warning", "warning", rule("patch", "namespaces"), rule("create,get", "namespaces")),
    ("escalation", "warning", None, rule("update", "nodes"), rule("get,list", "nodes")),
    ("escalation", "warning", "warning", rule("patch", "configmaps", names="aws-auth"), rule("patch", "configmaps")),
    (
        "escalation",
        "warning",
        "warning",
        rule("update", "configmaps", names="coredns"),
        rule("get", "configmaps", names="coredns"),
    ),
    ("escalation", "note", "note", rule("create", "pods"), rule("delete", "pods")),
    ("escalation", "note", "note", rule("patch", "deployments", "apps"), rule("patch", "deployments", "batch")),
    (
        "escalation",
        "note",
        None,
        rule("patch", "customresourcedefinitions", "apiextensions.k8s.io"),
        rule("list", "customresourcedefinitions", "apiextensions.k8s.io"),
    ),
    *(
        ("sensitive-access", "warning", "note", rule(verb, "secrets"), rule(verb, "secrets", "vault.example.com"))
        for verb in ("get", "list", "watch", "create", "update", "patch", "delete")
    ),
    ("sensitive-access", "note", "note", rule("get,update", "secrets", names="tls"), rule("get", "configmaps")),
    *(
        ("sensitive-access", "warning", "warning", rule(verb, f"pods/{below}"), rule(verb, "pods/log,pods/eviction"))
        for verb in ("get", "create")
        for below in ("exec", "attach", "portforward", "proxy")
    ),
    ("sensitive-access", "warning", "warning", rule("patch", "pods/ephemeralcontainers"), rule("patch", "pods/resize")),
    ("sensitive-access", "warning", "warning", rule("get", "services/proxy"), rule("get", "services")),
    *(
        ("sensitive-access", "note", "note", rule("update", resource, group), rule("get", resource, group))
        for resource, group in [
            ("endpoints", ""),
            ("endpointslices", "discovery.k8s.io"),
            ("services/status", ""),
            ("networkpolicies", "networking.k8s.io"),
            ("ingresses", "networking.k8s.io"),
            ("pods/status", ""),
        ]
    ),
    ("sensitive-access", "note", None, rule("patch", "nodes/status"), rule("patch", "jobs/status", "batch")),
    ("sensitive-access", "note", None, rule("deletecollection", "jobs", "batch"), rule("delete", "jobs", "batch")),
    ("sensitive-access", "note", "note", rule("delete", "events"), rule("create,patch", "events")),
]
IDS = [" ".join(re.findall('"(.+)"', hit)) for *_, hit, _ in ROWS]


def verdicts(text):
    return [(finding.check, finding.severity) for finding in findings(RISKS, text)]


@pytest.mark.parametrize(("check", "cluster_wide", "namespaced", "hit", "near_miss"), ROWS, ids=IDS)
def test_row(check, cluster_wide, namespaced, hit, near_miss):
    assert verdicts(role(hit) + binding()) == [(check, cluster_wide)]
    assert verdicts(role(hit)) == [(check, cluster_wide)]
    assert verdicts(role(hit) + binding(within="apps")) == ([(check, namespaced)] if namespaced else [])
    assert verdicts(role(near_miss) + binding()) == []


@pytest.mark.parametrize(("check", "severity", "_", "hit", "near_miss"), ROWS, ids=IDS)
def test_row_added_by_a_pull_request(tmp_path, check, severity, _, hit, near_miss):
    old = rule("get", "leases", "coordination.k8s.io")
    base = role(old) + binding()
    found = reported(tmp_path, base, role(old, when("extra", hit)) + binding(), RISKS)
    assert [(f["check"], f["severity"], f["path"]) for f in found] == [(check, severity, TEMPLATE)]
    assert reported(tmp_path, base, role(old, near_miss) + binding(), RISKS) == []


def test_no_row_lacks_a_case():
    grants = [grant for *_, hit, _ in ROWS for finding in findings(RISKS, role(hit)) for grant in finding.grants]
    met = {risk for grant in grants for risk, _ in matches(grant) if risk.concerns(grant.name)}
    assert [risk.allows for risk in risks() if risk not in met] == []


@pytest.mark.parametrize("risk", risks(), ids=lambda risk: risk.allows)
def test_a_row_names_real_things_and_says_what_to_do(risk):
    assert risk.check in RISK_CHECKS
    assert risk.groups and risk.resources and risk.verbs
    assert risk.instead.endswith(".")
    assert risk.source.startswith("https://")
    if set(risk.groups) <= set(vocabulary().groups):
        for resource in risk.resources:
            assert any(exists(group, resource) for group in risk.groups)
            assert any(row is risk for row, _ in matches(Grant("*", resource, "*")))


def test_unnamed_configmaps_count_where_the_cluster_keeps_its_own():
    writer = role(rule("update", "configmaps"))
    assert verdicts(writer + binding(within="kube-system")) == [("escalation", "warning")]
    assert verdicts(writer + binding(within="apps")) == []


def test_the_two_halves_of_approval_may_come_from_two_roles():
    signer = role(rule("approve", "signers", CERTS), name="signer")
    assert ("escalation", "error") in verdicts(role(APPROVAL) + signer + binding() + binding("signer"))
    assert verdicts(role(APPROVAL) + signer + binding() + binding("signer", to="other")) == []


def test_a_rule_has_one_finding_for_each_check_and_they_share_a_comment():
    found = findings(RISKS, role(rule("get,list,create,patch", "secrets,pods/exec,namespaces")))
    assert sorted(finding.check for finding in found) == ["escalation", "sensitive-access"]
    assert len({finding.rule for finding in found}) == 1
