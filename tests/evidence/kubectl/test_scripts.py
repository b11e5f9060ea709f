"""Charts whose Jobs run kubectl, in a repository with no program."""

import json
from textwrap import indent

import pytest

from bot.evidence.kubectl.calls import SCRIPT_BYTES
from tests import charts
from tests.risks.manifests import account, binding, role, rule, when

JOB = """\
apiVersion: batch/v1
kind: Job
metadata: {name: sweep}
spec:
  template:
    spec:
      serviceAccountName: op
      volumes: [{name: scripts, configMap: {name: scripts}}]
      containers:
        - name: main
          image: example.org/kubectl:1
"""
MOUNT = "volumeMounts: [{name: scripts, mountPath: /opt}]\n"
PODS = rule("list", "pods", why="Finds the servers.")


def inline(script):
    return "command: [sh, -ec]\nargs:\n  - |\n" + indent(script, "    ") + "\n"


def config_map(script):
    return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: scripts}\ndata:\n  run.sh: |\n" + indent(script, "    ")


def chart(container, *rules, values="", **templates):
    rbac = role(*(rules or [PODS])) + binding() + account("op")
    return charts.chart(rbac, values, job=JOB + indent(container, " " * 10), **templates)


def missing(files):
    found = charts.findings(charts.audited(files, evidence=True), "missing-permission")
    return " ".join(sorted(f"{grant.target}:{grant.verb}" for finding in found for grant in finding.grants))


def usage(files):
    (install,) = charts.audited(files, evidence=True).installs
    return [install.usage.of(permission).usage for permission in install.head.permissions]


@pytest.mark.parametrize(
    ("container", "lacks"),
    [
        ("command: [kubectl, delete, pvc, data, --wait=false]", "persistentvolumeclaims:delete"),
        ("command: [/bin/kubectl]\nargs: [-n, a, get, sts, db]", "apps/statefulsets:get"),
        ("args: [get, secret/tls]", "secrets:get"),
        ('command: [kubectl, get, "$(KIND)", a]\nenv: [{name: KIND, value: svc}]', "services:get"),
        ("lifecycle: {preStop: {exec: {command: [sh, -c, kubectl get svc]}}}", "services:list"),
        ("command: [kubectl, get, pods]", ""),
        ("command: [kubectl, get, svc]\nenv: [{name: KUBECONFIG, value: /other}]", ""),
    ],
)
def test_a_command_line(container, lacks):
    assert missing(chart(container + "\n")) == lacks


@pytest.mark.parametrize(
    ("script", "lacks"),
    [
        ("kubectl delete cm a --wait", "configmaps:delete configmaps:list configmaps:watch"),
        ("kubectl delete cm a", "configmaps:delete"),
        ("kubectl delete ns a", "namespaces:delete namespaces:list namespaces:watch"),
        ("kubectl delete ns a $FLAGS", "namespaces:delete"),
        ('x=$(kubectl get \\\n  -o json secret "$NAME")', "secrets:get"),
        ("kubectl get 2>/dev/null svc -l a=b | xargs -n 1 kubectl get cm --all", "configmaps:list services:list"),
        ('for kind in svc cm; do timeout 5 kubectl get "$kind"; done', "configmaps:list services:list"),
        ('K="kubectl -n a"\n$K get svc', "services:list"),
        ("f() { kubectl get svc; }\nf", "services:list"),
        ("trap 'kubectl get svc' EXIT", "services:list"),
        ('sh -c "kubectl get svc"', "services:list"),
        ("cat <<EOF | kubectl create -f -\napiVersion: batch/v1\nkind: Job\nEOF", "batch/jobs:create"),
        ("kubectl create secret generic a --dry-run=client -o yaml | kubectl apply -f -", "secrets:get secrets:patch"),
        ("f() { kubectl get svc; }", ""),
        ("# kubectl get svc\necho kubectl get svc\necho 'kubectl get svc'", ""),
        ("kind=svc\nkind=cm\nkubectl get $kind", ""),
        ("kubectl get svc $ARGUMENTS", ""),
        ("kubectl --kubeconfig /other get svc", ""),
        ("kubectl exec web -- kubectl get svc", "pods/exec:create pods:get"),
        ("kubectl get {{ .Values.kind }} a", ""),
        ("kubectl create cm a --dry-run=client", ""),
    ],
)
def test_an_inline_script(script, lacks):
    assert missing(chart(inline(script))) == lacks


@pytest.mark.parametrize(
    ("command", "script", "lacks"),
    [
        ("[/opt/run.sh]", "#!/bin/bash\nkubectl get svc", "services:list"),
        ("[bash, -o, pipefail, /opt/run.sh]", "kubectl get svc", "services:list"),
        ("[sh, -c, 'cd /opt && ./run.sh']", "kubectl get svc", "services:list"),
        ("[/bin/run.sh]", "kubectl get svc", ""),
        ("[/opt/run.sh]", "#!/usr/bin/env python3\nkubectl get svc", ""),
        ("[/opt/run.sh, a]", 'case "$1" in b) kubectl get svc;; esac', ""),
    ],
)
def test_a_mounted_script(command, script, lacks):
    assert missing(chart(f"command: {command}\n{MOUNT}", scripts=config_map(script))) == lacks


def test_a_script_that_the_container_does_not_mount_is_not_its_own():
    assert missing(chart("command: [/opt/run.sh]\n", scripts=config_map("kubectl get svc"))) == ""


@pytest.mark.parametrize(
    "data",
    ['  run.sh: |\n{{ .Files.Get "files/run.sh" | indent 4 }}', '{{ (.Files.Glob "files/*").AsConfig | indent 2 }}'],
)
def test_a_script_from_a_file_of_the_chart(data):
    scripts = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: scripts\ndata:\n{data}\n"
    files = chart(f"command: [/opt/run.sh]\n{MOUNT}", scripts=scripts)
    assert missing(files | {"chart/files/run.sh": "set -e\nkubectl get svc\n"}) == "services:list"


def test_plain_manifests_with_windows_line_ends():
    texts = [role(PODS) + binding(), JOB + indent(f"command: [/opt/run.sh]\n{MOUNT}", " " * 10)]
    texts.append(config_map("kubectl get \\\n  svc\n"))
    files = {f"deploy/{index}.yaml": text.replace("\n", "\r\n").encode() for index, text in enumerate(texts)}
    assert missing(files) == "services:list"


def test_a_finding_cites_the_line_of_the_command():
    files = chart(inline('echo "é {{ .Release.Name }}" | cat\n\nkubectl get svc'))
    (finding,) = charts.findings(charts.audited(files, evidence=True), "missing-permission")
    (site,) = finding.sites
    assert files[site.path].split("\n")[site.line - 1].strip() == site.text == "kubectl get svc"


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("kubectl get pods", "used"),
        ("kubectl get cm a; sleep 1", "unused"),
        ('kubectl get "$KIND"', "unknown"),
        ("kubectl get all", "unknown"),
        ("kubectl get {{ .Values.kind }}", "unknown"),
        ("kubectl get cm a; curl https://kubernetes", "unknown"),
        ("kubectl get cm a; $NEXT", "unknown"),
        ("kubectl plugin-of-ours", "unknown"),
        ("kubectl get cm a; if then (", "unknown"),
        ("kubectl get cm a; echo " + '"$(echo ' * 5000 + ')"' * 5000, "unknown"),
        ("kubectl get cm a; A='" + "a " * 5000 + "'; echo" + " $A" * 5000, "unknown"),
        ("kubectl get cm a\n" + "#" * SCRIPT_BYTES, "unknown"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_not_constant_is_a_doubt(script, verdict):
    files = chart(inline(script) + "env: [{name: KIND, valueFrom: {}}]\n")
    files["chart/templates/job.yaml"] += "        - {name: other, image: a, command: [kubectl, version]}\n"
    assert usage(files) == [verdict]


def test_another_projects_kind_is_known_by_its_rule():
    granted = rule("get", "certificates", "certs.example.net", why="Waits for it.")
    files = chart(inline("kubectl patch certificate web -p {}"), granted)
    assert (missing(files), usage(files)) == ("certs.example.net/certificates:patch", ["used"])


def test_a_line_and_its_grant_may_share_a_switch():
    script = inline("kubectl get pods\n" + when("services", "kubectl get svc\n"))
    granted = when("services", rule("list", "services", why="Finds its address."))
    files = chart(script, PODS, granted, values="services: false")
    assert usage(files) == ["used", "used"]
    assert not charts.findings(charts.audited(files, evidence=True), "conditional-permission")


def test_a_review_reports_a_changed_command_and_not_old_debt():
    def sweep(*flags):
        command = json.dumps(["kubectl", "delete", "pvc", "--all", *flags])
        return chart(f"command: {command}\n", rule("list,delete", "persistentvolumeclaims"))

    (finding,) = charts.reviewed(sweep("--wait=false"), sweep("--wait"), evidence=True).findings
    assert (finding.severity, finding.title) == ("error", "The source needs `watch` on `persistentvolumeclaims`")
    assert finding.place.path == "chart/templates/job.yaml"
    assert not charts.reviewed(sweep("--wait"), sweep("--wait", "-v=1"), evidence=True).findings


def test_an_overlay_that_renames_the_config_map():
    texts = {"rbac": role(PODS) + binding() + account("op"), "scripts": config_map("kubectl get svc\n")}
    texts["job"] = JOB + indent(f"command: [/opt/run.sh]\n{MOUNT}", " " * 10)
    files = {f"deploy/{name}.yaml": text for name, text in texts.items()}
    files["deploy/kustomization.yaml"] = "namePrefix: a-\nresources: [rbac.yaml, scripts.yaml, job.yaml]\n"
    assert missing(files) == "services:list"


def test_an_argument_behind_a_switch():
    command = "command:\n  - kubectl\n  - get\n" + when("services", "  - svc\n", "  - pods\n")
    assert missing(chart(command, values="services: true")) == "services:list"
    granted = when("services", rule("list", "services", why="Finds its address."))
    assert usage(chart(command, PODS, granted, values="services: false")) == ["used", "used"]


@pytest.mark.parametrize(("services", "severity"), [("true", "error"), ("false", "warning")])
def test_a_line_that_only_other_values_render_is_a_warning(services, severity):
    files = chart(inline("kubectl get pods\n" + when("services", "kubectl get svc\n")), values=f"services: {services}")
    (finding,) = charts.findings(charts.audited(files, evidence=True), "missing-permission")
    assert finding.severity == severity
    assert (".Values.services" in finding.detail) == (severity == "warning")


@pytest.mark.parametrize(
    ("flag", "binding_kind", "lacks"),
    [
        ("-A", "RoleBinding", "pods:list"),
        ("--all-namespaces", "RoleBinding", "pods:list"),
        ("--all-namespaces=false", "RoleBinding", ""),
        ("-A", "ClusterRoleBinding", ""),
    ],
)
def test_a_list_of_all_namespaces_needs_a_cluster_wide_binding(flag, binding_kind, lacks):
    bound = (
        f"apiVersion: rbac.authorization.k8s.io/v1\nkind: {binding_kind}\nmetadata: {{name: op}}\n"
        "roleRef: {kind: ClusterRole, name: op}\nsubjects: [{kind: ServiceAccount, name: op, namespace: default}]\n"
    )
    job = JOB + indent(f"command: [kubectl, get, pods, {flag}]\n", " " * 10)
    assert missing(charts.chart(charts.role(charts.rule("pods", "list")), binding=bound, job=job)) == lacks
