"""A request is set against the chart's arguments, and against the namespaces and the cluster where a grant holds."""

import pytest

from tests.charts import audited, findings, reviewed
from tests.evidence.go.module import WORKLOAD, chart, config, operator, role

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
    head = install(options=options, container="args:\n- --verbose\n- --leader-elect")
    (finding,) = findings(reviewed(base, head, evidence=True), "missing-permission")
    assert (finding.severity, finding.grants[0].resource) == ("error", "leases")
    assert "switches it on, with `--leader-elect`" in finding.message
    assert head[finding.place.path].splitlines()[finding.place.line - 1].endswith("- --leader-elect")


@pytest.mark.parametrize(
    ("container", "default", "test"),
    [
        ("env: [{name: MODE, value: {{ .Values.mode | quote }} }]", '""', 'os.Getenv("MODE") != ""'),
        ('env: [{name: MODE, value: "{{ .Values.mode }}"}]', '""', 'os.Getenv("MODE") == "jobs"'),
        ("args:\n- --mode={{ .Values.mode }}", '""', '*flag.String("mode", "", "") != ""'),
        ("args:\n- --mode={{ .Values.mode }}", "pods", '*flag.String("mode", "", "") == "jobs"'),
        ("args:\n- --mode={{ .Values.mode | default false }}", "", '*flag.Bool("mode", false, "")'),
        ('args:\n- {{ printf "--mode=%t" .Values.mode | quote }}', "false", '*flag.Bool("mode", false, "")'),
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
        (READ, BY_FIELD.replace("ConfigMap", "Secret"), ["configmaps"]),
        (READ, BY_FIELD.replace("corev1.ConfigMap", "widgetv1.Widget"), []),
        ("maps := cs.CoreV1().ConfigMaps(widget.Namespace); maps.Create(ctx, nil, none)", "", ["configmaps"]),
        ("cs.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, all)", "", ["configmaps"]),
        ('cs.CoreV1().ConfigMaps("system").List(ctx, all)', "", []),
        ("r.Direct.Get(ctx, client.ObjectKeyFromObject(widget), &corev1.ConfigMap{})", "", ["configmaps"]),
        ("r.Direct.List(ctx, &corev1.ConfigMapList{})", "", ["configmaps"]),
        ("r.Direct.List(ctx, &corev1.ConfigMapList{}, client.InNamespace(widget.Namespace))", "", ["configmaps"]),
        ('r.Direct.List(ctx, &corev1.ConfigMapList{}, client.InNamespace("system"))', "", []),
        (
            "m := metav1.ObjectMeta{Namespace: req.Namespace}; r.Create(ctx, &corev1.ConfigMap{ObjectMeta: m})",
            "",
            ["configmaps"],
        ),
    ],
)
def test_a_role_in_the_operators_namespace_does_not_reach_those_of_its_users(body, cache, expected):
    start = 'r.Recorder = mgr.GetEventRecorderFor("widgets")'
    files = install(body, start, f"Cache: ctrlcache.Options{{ {cache} }}", more=AT_HOME)
    assert [resource for _, resource in lacks(files)] == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("clientcmd.RESTConfigFromKubeConfig(kit.Bytes())", []),
        ("clientcmd.NewDefaultClientConfig(clientcmd.Load(kit.Bytes()), nil).ClientConfig()", []),
        ("&rest.Config{Host: widget.Spec.Kind}, 0", []),
        ('clientcmd.BuildConfigFromFlags("", "")', [("error", "nodes")]),
        ("rest.InClusterConfig()", [("error", "nodes")]),
    ],
)
def test_a_client_for_another_cluster_needs_nothing_here(config, expected):
    body = f"config, _ := {config}; other, _ := kubernetes.NewForConfig(config); other.CoreV1().Nodes().List(ctx, all)"
    assert lacks(install(body)) == expected
    body = f"config, _ := {config}; c, _ := client.New(config, none); "
    body += "controllerutil.CreateOrUpdate(ctx, c, &corev1.Node{}, f)"
    assert lacks(install(body)) == expected


def test_a_configuration_that_is_wrapped_in_many_places_is_followed_once():
    """With each chain followed by itself, this has billions of them."""
    body = "config, _ := clientcmd.RESTConfigFromKubeConfig(kit.Bytes()); "
    body += 'config = rest.AddUserAgent(config, "op"); ' * 30
    body += "other, _ := kubernetes.NewForConfig(config); other.CoreV1().Nodes().List(ctx, all)"
    assert ("error", "nodes") not in lacks(install(body))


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


PATCHES = """func patch(cs kubernetes.Interface, subresources ...string) {
    cs.CoreV1().Pods("a").Patch(nil, "a", types.JSONPatchType, nil, metav1.PatchOptions{}, subresources...) }"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('patch(cs, "status")', [("error", "pods/status")]),
        ("patch(cs)", [("error", "pods")]),
        ('patch(cs); if widget.Spec.Exposed { patch(cs, "status") }', [("error", "pods"), ("warning", "pods/status")]),
    ],
)
def test_a_helper_sends_the_subresource_that_each_caller_gives_it(body, expected):
    files = install(body)
    files["cmd/main.go"] += PATCHES
    assert lacks(files) == expected


@pytest.mark.parametrize(("method", "expected"), [("Create", [("error", "tokenreviews")]), ("Delete", [])])
def test_a_verb_that_a_review_does_not_serve_is_not_missing(method, expected):
    files = install(f"r.{method}(ctx, &authn.TokenReview{{}})")
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", 'import (authn "k8s.io/api/authentication/v1"')
    assert lacks(files) == expected


ELECTION = 'LeaderElection: *flag.Bool("leader-elect", false, "")'
LEASES = AT_HOME.replace('""\n  resources:\n  - configmaps', "coordination.k8s.io\n  resources:\n  - leases").replace(
    "- watch", "- update"
)
IF_AVAILABLE = "args:\n{{- if .Values.available }}\n- --leader-elect\n{{- end }}"
BOTH = "and .Values.available .Values.leases"


@pytest.mark.parametrize(
    ("container", "switch", "values", "expected"),
    [
        (IF_AVAILABLE, ".Values.available", "", []),
        (IF_AVAILABLE, ".Values.leases", "", ["warning"]),
        (IF_AVAILABLE, BOTH, "", ["warning"]),
        (IF_AVAILABLE, BOTH, "leases: true", []),
        (IF_AVAILABLE, BOTH, "available: true", ["error"]),
        (IF_AVAILABLE.replace(".Values.available", "gt (int .Values.n) 1"), "ge (int .Values.n) 2", "n: 1", []),
        (f"{IF_AVAILABLE}\n- --lock={{{{ .Values.leases }}}}", ".Values.leases", "leases: false", []),
        ("args: [--leader-elect]", ".Values.leases", "", ["error"]),
        ("args: [--leader-elect]", ".Values.leases", "leases: true", []),
    ],
)
def test_the_values_that_pass_an_argument_must_bring_its_grant(container, switch, values, expected):
    files = install("", "", ELECTION, container, values, more=f"{{{{ if {switch} }}}}\n{LEASES}{{{{ end }}}}")
    assert [severity for severity, _ in lacks(files)] == expected


def test_only_the_values_to_change_are_named():
    container = f"{{{{- if or .Values.verbose .Values.available }}}}\n{IF_AVAILABLE}\n{{{{- end }}}}"
    (finding,) = findings(
        audited(install("", "", ELECTION, container, "verbose: true"), evidence=True), "missing-permission"
    )
    assert "It is sent only if `.Values.available`." in finding.message


def test_a_gap_names_the_overlay_that_has_it():
    files = operator(start=SET_UP, options=ELECTION) | config(BASE)
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", IMPORTS)
    files["config/kustomization.yaml"] = "resources: [rbac/role.yaml, manager/manager.yaml]"
    files["overlays/one/kustomization.yaml"] = files["overlays/two/kustomization.yaml"] = "resources: [../../config]\n"
    files["overlays/two/kustomization.yaml"] += """patches:
- target: {kind: Deployment}
  patch: "[{op: add, path: /spec/template/spec/containers/0/args, value: [--leader-elect]}]"
"""
    (finding,) = findings(audited(files, evidence=True), "missing-permission")
    assert "No role of `manager` in `overlays/two` grants this" in finding.message


@pytest.mark.parametrize(("default", "expected"), [("false", [("error", "configmaps")]), ("true", [])])
def test_only_the_mode_in_force_says_whether_every_namespace_is_watched(default, expected):
    files = install(READ, values=f"namespaced: {default}", more=AT_HOME)
    kind = "kind: {{ if .Values.namespaced }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}"
    files["chart/templates/manager.yaml"] = files["chart/templates/manager.yaml"].replace(
        "kind: ClusterRoleBinding\nmetadata: {", kind + "\nmetadata: {namespace: system, "
    )
    assert lacks(files) == expected


@pytest.mark.parametrize(("verb", "advice"), [("create", "asks for it, so regenerate"), ("get", "Add a `+kubebuilder")])
def test_a_marker_that_is_there_only_needs_the_role_regenerated(verb, advice):
    markers = "// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch\n"
    markers += f"// +kubebuilder:rbac:groups=batch,resources=jobs,verbs={verb}\n"
    files = operator(JOB, markers, SET_UP) | config(BASE)
    (finding,) = findings(audited(files, evidence=True), "missing-permission")
    assert advice in finding.message


@pytest.mark.parametrize(
    ("body", "rules", "expected"),
    [
        (f"switch kit.Next(ctx).(type) {{ case *routev1.Route: {JOB} }}", [], []),
        (f"if _, ok := kit.Next(ctx).(*routev1.Route); ok {{ {JOB} }}", [], []),
        (f"if _, ok := kit.Next(ctx).(*routev1.Route); ok {{ {JOB} }}", ["route.openshift.io/routes watch"], ["jobs"]),
        (f"if _, ok := kit.Next(ctx).(*routev1.Route); !ok {{ {JOB} }}", [], ["jobs"]),
        (f"var made any = &routev1.Route{{}}; switch made.(type) {{ case *routev1.Route: {JOB} }}", [], ["jobs"]),
    ],
)
def test_code_for_a_kind_that_the_account_cannot_fetch_is_not_known_to_run(body, rules, expected):
    assert [resource for _, resource in lacks(install(body, rules=rules))] == expected
