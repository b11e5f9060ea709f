"""A request is set against the chart's arguments, and against the namespaces and the cluster where a grant holds."""

import pytest

from tests.charts import audited, findings, reviewed
from tests.evidence.go.module import WORKLOAD, chart, operator, role

BASE = "example.com/widgets get,list,watch"
SET_UP = "ctrl.NewControllerManagedBy(mgr).For(&widgetv1.Widget{}).Complete(r)"
JOB = "r.Create(ctx, &batchv1.Job{})"
IMPORTS = 'import (\n"flag"; "k8s.io/client-go/tools/clientcmd"; ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"\n'


def install(body="", start="", options="", container="", values="", rules=(), more=""):
    files = operator(body, start=f"{SET_UP}; {start}", options=options) | chart(BASE, *rules)
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", IMPORTS)
    lines = "\n      - name: manager\n        image: example.com/widget-operator:1\n        command: [/manager]\n"
    lines += "".join(f"        {line}\n" for line in container.splitlines())
    files["chart/templates/manager.yaml"] = WORKLOAD.partition(" [{name: manager, image")[0] + lines + more
    return files | {"chart/values.yaml": values}


def lacks(files, base=None):
    result = reviewed(base, files, evidence=True) if base else audited(files, evidence=True)
    return [(found.severity, found.grants[0].resource) for found in findings(result, "missing-permission")]


def test_a_pull_request_that_only_adds_an_argument_is_reviewed():
    options = 'LeaderElection: *flag.Bool("leader-elect", false, "")'
    base = install(options=options)
    assert lacks(base) == []
    assert lacks(install(options=options, container="args: [--leader-elect]"), base) == [("error", "leases")]


@pytest.mark.parametrize(
    ("container", "default", "test"),
    [
        ("env: [{name: MODE, value: {{ .Values.mode | quote }} }]", '""', 'os.Getenv("MODE") != ""'),
        ('env: [{name: MODE, value: "{{ .Values.mode }}"}]', '""', 'os.Getenv("MODE") == "jobs"'),
        ("args:\n- --mode={{ .Values.mode }}", '""', '*flag.String("mode", "", "") != ""'),
        ("args:\n- --mode={{ .Values.mode }}", "pods", '*flag.String("mode", "", "") == "jobs"'),
        ("args:\n- --mode={{ .Values.mode }}", "false", '*flag.Bool("mode", false, "")'),
    ],
)
def test_a_value_of_the_chart_that_is_passed_on_is_named(container, default, test):
    files = install(f"if r.OnOpenShift {{ {JOB} }}", f"r.OnOpenShift = {test}", "", container, f"mode: {default}")
    (finding,) = findings(audited(files, evidence=True), "missing-permission")
    assert finding.severity == "warning"
    assert "`.Values.mode`" in finding.message


def test_a_variable_that_other_values_set_in_place_of_those_in_force():
    container = """env:
{{- if .Values.pods }}
- {name: MODE, value: pods}
{{- else }}
- {name: MODE, value: jobs}
{{- end }}"""
    start = 'mode, ok := os.LookupEnv("MODE"); if !ok { mode = "none" }; r.OnOpenShift = mode == "jobs"'
    assert lacks(install(f"if r.OnOpenShift {{ {JOB} }}", start, "", container, "pods: true")) == [("warning", "jobs")]


AT_HOME = (
    role(["configmaps get,list,watch,create", "events create,patch"], "election")
    .replace("ClusterRole", "Role")
    .replace("name: election", "name: election\n  namespace: system")
    + """---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: election, namespace: system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: election}
subjects: [{kind: ServiceAccount, name: manager, namespace: system}]
"""
)
MAP = "r.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: %s}})"
READ = "r.Get(ctx, key, &corev1.ConfigMap{})"
BY_FIELD = "ByObject: map[client.Object]ctrlcache.ByObject{&corev1.ConfigMap{}: {Field: kit.InNamespace()}}"


@pytest.mark.parametrize(
    ("body", "cache", "expected"),
    [
        (MAP % "widget.Namespace", "", ["configmaps"]),
        (MAP % '"system"', "", []),
        (READ, "", ["configmaps"]),
        ('r.Recorder.Event(widget, "Normal", "Made", "")', "", ["events"]),
        (MAP % "widget.Namespace", 'DefaultNamespaces: map[string]ctrlcache.Config{"system": {}}', []),
        (READ, BY_FIELD, []),
    ],
)
def test_a_role_in_the_operators_namespace_does_not_reach_those_of_its_users(body, cache, expected):
    start = 'r.Recorder = mgr.GetEventRecorderFor("widgets")'
    files = install(body, start, f"Cache: ctrlcache.Options{{ {cache} }}", more=AT_HOME)
    assert [resource for _, resource in lacks(files)] == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [("clientcmd.RESTConfigFromKubeConfig(kit.Bytes())", []), ("rest.InClusterConfig()", [("error", "nodes")])],
)
def test_a_client_for_another_cluster_needs_nothing_here(config, expected):
    body = f"config, _ := {config}; other, _ := kubernetes.NewForConfig(config); other.CoreV1().Nodes().List(ctx, all)"
    assert lacks(install(body)) == expected


@pytest.mark.parametrize(("sink", "expected"), [("b.StartRecordingToSink(kit.Sink())", ["events"]), ("print()", [])])
def test_a_recorder_sends_once_its_broadcaster_has_a_sink(sink, expected):
    start = f"b := record.NewBroadcaster(); {sink}; r.Recorder = b.NewRecorder(nil, corev1.EventSource{{}})"
    files = install('r.Recorder.Event(widget, "Normal", "Made", "")', start)
    assert [resource for _, resource in lacks(files)] == expected


def test_the_advice_names_a_role_that_is_installed():
    spare = AT_HOME.replace("configmaps", "pods")
    files = install("r.Delete(ctx, &corev1.Pod{})", more=f"{{{{ if .Values.spare }}}}\n{spare}{{{{ end }}}}")
    (finding,) = findings(audited(files, evidence=True), "missing-permission")
    assert finding.role.name == "manager-role"
