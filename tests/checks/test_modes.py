"""A chart whose `namespaced` switch gives a Role in place of a ClusterRole."""

import subprocess
from textwrap import indent

import pytest
import yaml

from tests import charts, oracles
from tests.apiserver import cluster, collection, unique
from tests.evidence.go import module
from tests.risks.manifests import binding, role, rule, when
from tests.risks.program import operator

CHECKS = ("missing-permission", "conditional-permission", "ineffective-rule", "drift")
PODS = rule("list", "pods", why="Finds the servers.")
SERVICES = rule("list", "services", why="Finds their addresses.")
NODES = rule("list", "nodes", why="Finds their zones.")
ZONES = rule("list", "zones", "example.com", why="Finds their zones.")
ZONE_CRD = """\
kind: CustomResourceDefinition
spec:
  group: example.com
  scope: %s
  names: {kind: Zone, plural: zones}
"""


def lists(*kinds):
    return operator("".join(f"Api::<{kind}>::all(client.clone()).list(&params).await?;" for kind in kinds))


def arms(in_role, in_cluster_role, namespaced=False):
    narrow = role(*in_role, kind="Role") + binding(within="default", role_kind="Role")
    return charts.chart(when("namespaced", narrow, role(*in_cluster_role) + binding()), f"namespaced: {namespaced}")


def shared(*rules):
    """One ClusterRole, which the switch binds in a namespace or everywhere."""
    return charts.chart(role(*rules) + when("namespaced", binding(within="default"), binding()), "namespaced: false")


def told(head, base=None):
    result = charts.reviewed(base, head, evidence=True) if base else charts.audited(head, evidence=True)
    found = [finding for finding in result.findings if finding.check in CHECKS]
    return [(finding.check, finding.severity, finding.title) for finding in found]


@pytest.mark.parametrize(("namespaced", "severity"), [(False, "warning"), (True, "error")])
def test_the_role_arm_must_meet_the_sources_needs_itself(namespaced, severity):
    files = arms([PODS], [PODS, SERVICES], namespaced) | lists("Pod", "Service")
    title = "With `.Values.namespaced`, the source needs `list` on `services`"
    assert told(files) == [("missing-permission", severity, title)]


def test_a_binding_counts_whose_namespace_is_empty_until_its_mode_is_chosen():
    narrow = role(PODS, kind="Role") + binding(within='{{ include "watched" . }}', role_kind="Role")
    narrow += role(NODES, name="nodes") + binding("nodes")
    template = (
        '{{- if include "watched" . }}\n' + narrow + "{{- else }}\n" + role(PODS, NODES) + binding() + "{{- end }}"
    )
    helpers = '{{- define "watched" }}{{ .Values.old | default .Values.watched }}{{ end }}'
    assert told(charts.chart(template, 'old: ""\nwatched: ""', helpers=helpers) | lists("Pod", "Node")) == []


def test_arms_may_differ_in_what_the_source_does_not_need():
    assert told(arms([PODS], [PODS, SERVICES]) | lists("Pod")) == []


def test_a_role_that_both_modes_have_meets_the_need():
    files = arms([PODS], [PODS, SERVICES]) | lists("Pod", "Service")
    extra = role(SERVICES, name="extra") + binding("extra")
    assert told(files | {"chart/templates/extra.yaml": extra}) == []


@pytest.mark.parametrize("chart", [shared(PODS, NODES), arms([PODS], [PODS, NODES])])
def test_a_needed_cluster_scoped_kind_is_not_granted_within_a_namespace(chart):
    title = "With `.Values.namespaced`, the source needs `list` on `nodes`"
    assert told(chart | lists("Pod", "Node")) == [("missing-permission", "warning", title)]


def test_a_new_need_is_one_finding_and_an_old_one_none():
    base = arms([PODS], [PODS]) | lists("Pod")
    head = arms([PODS], [PODS, SERVICES]) | lists("Pod", "Service")
    assert [check for check, _, _ in told(head, base)] == ["missing-permission"]
    assert told(head | lists("Service", "Pod"), head) == []


def test_a_grant_that_is_added_to_one_arm_alone_is_drift():
    base = arms([PODS], [PODS])
    drift = [("drift", "warning", "`list` on `services` is added in one mode alone")]
    assert told(arms([PODS], [PODS, SERVICES]), base) == drift
    assert told(arms([PODS, SERVICES], [PODS]), base) == drift
    assert told(arms([PODS, SERVICES], [PODS, SERVICES]), base) == []
    assert told(arms([PODS], [PODS, NODES]), base) == []
    assert told(arms([PODS], [PODS, SERVICES])) == []


@pytest.mark.parametrize(
    ("base", "head"),
    [(shared(PODS), shared(PODS, NODES)), (arms([PODS], [PODS]), arms([PODS, NODES], [PODS, NODES]))],
)
def test_a_new_cluster_scoped_kind_that_a_mode_cannot_grant_is_ineffective(base, head):
    title = "With `.Values.namespaced`, nothing grants `list` on `nodes`"
    assert told(head, base) == [("ineffective-rule", "warning", title)]
    assert "warning" not in [severity for _, severity, _ in told(head)]


@pytest.mark.parametrize(("scope", "checks"), [("Cluster", ["ineffective-rule"]), ("Namespaced", [])])
def test_a_crd_says_whether_its_kind_is_cluster_scoped(scope, checks):
    crd = {"chart/crds/zones.yaml": ZONE_CRD % scope}
    assert [check for check, _, _ in told(shared(PODS, ZONES) | crd, shared(PODS) | crd)] == checks


def test_a_cluster_scoped_kind_behind_the_other_modes_switch_is_fine():
    assert told(shared(PODS, "{{- if not .Values.namespaced }}\n" + NODES + "{{- end }}\n"), shared(PODS)) == []


@pytest.mark.parametrize(("namespaced", "allowed"), [("true", {"pods"}), ("false", {"pods", "services", "nodes"})])
def test_the_api_server_allows_each_mode_only_its_own_arm(namespaced, allowed, tmp_path):
    server = cluster()
    namespace, name = server.namespace(), unique("op")
    narrow = role(PODS, NODES, kind="Role") + binding(within=namespace, role_kind="Role", home=namespace)
    wide = role(PODS, SERVICES, NODES, name=name) + binding(name, home=namespace)
    charts.write(tmp_path, charts.chart(when("namespaced", narrow, wide)))
    command = [oracles.program("helm"), "template", tmp_path / "chart", "--set", f"namespaced={namespaced}"]
    for document in yaml.safe_load_all(subprocess.run(command, capture_output=True, check=True).stdout):
        within = None if document["kind"].startswith("Cluster") else namespace
        server.create(collection(f"{document['kind'].lower()}s", within), document)
    server.settle(namespace)
    token = server.account(namespace, "op")
    paths = {kind: f"/api/v1/namespaces/{namespace}/{kind}" for kind in ("pods", "services")}
    paths["nodes"] = "/api/v1/nodes"
    assert {kind for kind, path in paths.items() if server.call("GET", path, token=token).status == 200} == allowed


@pytest.mark.parametrize(("test", "lacks"), [("==", False), ("!=", True)])
def test_a_call_counts_in_the_mode_whose_variable_turns_it_on(test, lacks):
    call = "r.Direct.List(ctx, &corev1.ServiceList{})"
    source = module.operator(f'r.Direct.List(ctx, &corev1.PodList{{}})\nif os.Getenv("WATCHED") {test} "" {{ {call} }}')
    container = "- name: op\n  image: example.com/widget-operator:1\n"
    container += when("namespaced", "  env: [{name: WATCHED, value: a}]\n")
    pod = "kind: Pod\nmetadata: {name: op}\nspec:\n  serviceAccountName: op\n  containers:\n" + indent(container, "  ")
    files = arms([PODS], [PODS, SERVICES]) | source | {"chart/templates/pod.yaml": pod}
    title = "With `.Values.namespaced`, the source needs `list` on `services`"
    assert told(files) == [("missing-permission", "warning", title)] * lacks
