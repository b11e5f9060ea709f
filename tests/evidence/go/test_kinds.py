"""The resource of an object whose type is in another module, or whose kind is copied from another object."""

import pytest

from bot.evidence.languages import SOURCE
from bot.trees.inputs import inputs
from tests.evidence.go.module import operator, summary
from tests.evidence.go.test_rows import sent
from tests.evidence.repository import program_of, tree_of

VENDORED = "vendor/example.org/gadgets/api/v1"


def creating(path, kind="Gadget", items="", **more):
    files = operator(f"r.Create(ctx, &other.{kind}{{}})", items)
    files["cmd/main.go"] = files["cmd/main.go"].replace("\n)\n", f'\nother "{path}"\n)\n', 1)
    return files | more


def crd(group, kind="Gadget", plural="gadgets"):
    return f"""\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {plural}.{group}
spec:
  group: {group}
  scope: Namespaced
  names:
    kind: {kind}
    plural: {plural}
"""


def markers(*groups):
    return "".join(f"// +kubebuilder:rbac:groups={group},resources=gadgets,verbs=create\n" for group in groups)


@pytest.mark.parametrize(
    ("path", "kind", "expected"),
    [
        ("sigs.k8s.io/cluster-api/api/v1beta1", "MachineSet", "create cluster.x-k8s.io/machinesets"),
        ("sigs.k8s.io/cluster-api/api/ipam/v1beta2", "IPAddressClaim", "create ipam.cluster.x-k8s.io/ipaddressclaims"),
        (
            "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1",
            "Application",
            "create argoproj.io/applications",
        ),
        ("globex.dev/kit/pkg/apis/tools.globex.dev/v1", "Gadget", "create tools.globex.dev/gadgets"),
        ("globex.dev/kit/pkg/apis/tools/v1", "Gadget", "? create gadgets"),
        ("k8s.io/api/batch/v9", "Shift", "(create batch/shifts)"),
    ],
)
def test_a_group_from_the_table_or_the_path(path, kind, expected):
    assert summary(creating(path, kind)) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v1/doc.go", "// +groupName=toys.io\npackage v1"),
        ("v1/info.go", 'package v1\nvar GroupVersion = schema.GroupVersion{\n\tGroup: "toys.io", Version: "v1"}'),
        ("register.go", 'package toys\nconst (\n\tGroupName = "toys.io"\n)'),
    ],
)
def test_a_group_from_a_vendored_package(name, text):
    path = f"vendor/globex.dev/kit/apis/toys/{name}"
    files = creating("globex.dev/kit/apis/toys/v1") | {path: text, "vendor/globex.dev/kit/kit.go": "package kit"}
    assert summary(files) == "create toys.io/gadgets"
    assert {found for found in inputs(tree_of(files), SOURCE) if found.startswith("vendor/")} == {path}


def test_a_plural_from_a_vendored_marker():
    types = "// +groupName=toys.io\npackage v1\n"
    types += "// +kubebuilder:resource:path=gadgetry\ntype Gadget struct{}\ntype Gizmo struct{}"
    for kind, resource in (("Gadget", "gadgetry"), ("Gizmo", "gizmos")):
        files = creating("example.org/gadgets/api/v1", kind) | {f"{VENDORED}/types.go": types}
        assert summary(files) == f"create toys.io/{resource}"


def test_a_group_from_the_only_crd_of_that_name():
    files = creating("globex.dev/kit/api/v1")
    assert summary(files | {"a.yaml": crd("toys.io")}) == "create toys.io/gadgets"
    assert summary(files | {"a.yaml": crd("toys.io"), "b.yaml": crd("tools.io")}) == "? create gadgets"


def test_the_repositorys_own_kind_is_no_namesake_of_a_foreign_type():
    files = creating("globex.dev/kit/api/v1", "Widget") | {"a.yaml": crd("example.com", "Widget", "widgets")}
    assert summary(files) == "? create widgets"


@pytest.mark.parametrize(
    ("path", "groups", "expected"),
    [
        ("globex.dev/kit/apis/toys/v1", ["toys.io", "tools.io"], "create toys.io/gadgets"),
        ("globex.dev/kit/api/v1", ["toys.globex.dev"], "create toys.globex.dev/gadgets"),
        ("globex.dev/kit/api/v1", ["toys.io"], "(create toys.io/gadgets) ? create gadgets"),
        ("globex.dev/kit/apis/tools/v1", ["toys.globex.dev"], "(create toys.globex.dev/gadgets) ? create gadgets"),
        (
            "globex.dev/kit/apis/networking/v1",
            ["networking.toys.io"],
            "(create networking.toys.io/gadgets) ? create gadgets",
        ),
    ],
)
def test_a_marker_decides_only_where_the_import_path_agrees(path, groups, expected):
    assert summary(creating(path, items=markers(*groups))) == expected


@pytest.mark.parametrize(
    ("package", "accessors", "expected"),
    [
        (
            "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned",
            "GatewayV1().HTTPRoutes",
            "list gateway.networking.k8s.io/httproutes",
        ),
        (
            "github.com/openshift/client-go/route/clientset/versioned",
            "RouteV1().Routes",
            "list route.openshift.io/routes",
        ),
        ("k8s.io/metrics/pkg/client/clientset/versioned", "MetricsV1beta1().PodMetricses", "list metrics.k8s.io/pods"),
        ("globex.dev/kit/pkg/client/clientset/versioned", "GatewayV1().HTTPRoutes", "? list httproutes"),
    ],
)
def test_the_group_of_another_projects_client(package, accessors, expected):
    assert sent(f'versioned.NewForConfigOrDie(nil).{accessors}("a").List(ctx, o)', package) == expected


COPY = "u := &unstructured.Unstructured{}; u.SetGroupVersionKind(gvk); r.Delete(ctx, u)"


@pytest.mark.parametrize(
    ("body", "items", "expected"),
    [
        (
            f"job := &batchv1.CronJob{{}}; gvk := job.GetObjectKind().GroupVersionKind(); {COPY}",
            "",
            "(delete batch/cronjobs)",
        ),
        (f"var to corev1.ObjectReference; gvk := to.GroupVersionKind(); {COPY}", "", "? delete *"),
        (f"var to target; gvk := to.GroupVersionKind(); {COPY}", "type target struct{ metav1.TypeMeta }", "? delete *"),
        (f'gvk := (&corev1.Pod{{}}).GroupVersionKind(); gvk.Kind = "Mouse"; {COPY}', "", "? delete *"),
        (f"gvk := kit.Decode().GroupVersionKind(); {COPY}", "", "? delete *"),
        (
            "u := &unstructured.Unstructured{}; u.SetGroupVersionKind(u.GroupVersionKind()); r.Delete(ctx, u)",
            "",
            "? delete *",
        ),
        (
            'gvk, _ := r.GroupVersionKindFor(&corev1.Pod{}); gvk.Kind += "List"\n'
            "l, _ := r.Scheme().New(gvk); r.DeleteAllOf(ctx, l)",
            "",
            "(deletecollection pods)",
        ),
        (
            "all := []client.Object{&corev1.Pod{}}; add(&all); r.Delete(ctx, all[0])",
            "func add(to *[]client.Object) { *to = append(*to, &corev1.Node{}) }",
            "(delete nodes); delete pods",
        ),
        (
            "all := []client.Object{&corev1.Pod{}}; add(&all); r.Delete(ctx, all[0])",
            "func add(to *[]client.Object) { kit.Fill(to) }",
            "delete pods ? delete *",
        ),
        (
            "all := []client.Object{&corev1.Pod{}}; add(&all); r.Delete(ctx, all[0])",
            "var kept *[]client.Object\nfunc add(to *[]client.Object) { kept = to }",
            "delete pods ? delete *",
        ),
        (
            "drop(r, corev1.Pod{})",
            "func drop[U any, T any](r *Reconciler, it U) { r.Delete(nil, T(&it)) }",
            "delete pods",
        ),
        (
            "all := objects{&corev1.Pod{}}; r.Delete(ctx, all[0])",
            "type objects []client.Object\nfunc (o objects) Swap(i, j int) { o[i], o[j] = o[j], o[i] }",
            "delete pods",
        ),
        (
            'l := &unstructured.UnstructuredList{}; l.SetKind("PodList"); l.SetAPIVersion("v1"); items := l.Items\n'
            "for i := range items { item := &items[i]; r.Delete(ctx, item) }",
            "",
            "delete pods",
        ),
        (
            'kit.Sync(dynamic.NewForConfigOrDie(nil).Resource(schema.GroupVersionResource{"batch", "v1", "jobs"}))',
            "",
            "? * jobs",
        ),
        (
            "meta.EachListItem(&corev1.PodList{}, func(it runtime.Object) { r.Delete(ctx, it.(client.Object)) })",
            "",
            "(delete pods)",
        ),
        (
            "base{r}.Reconcile(ctx, req, &corev1.Pod{})",
            "type base struct{ c client.Client }\n"
            "func (b base) Reconcile(c, q any, o client.Object) { b.c.Delete(c, o) }",
            "delete pods",
        ),
        (
            "for name := range kinds { cache.NewListWatchFromClient(cs.CoreV1().RESTClient(), name) }",
            'var kinds = map[string]bool{"pods": true}',
            "list pods; watch pods",
        ),
        (
            "kinds[key.Name] = true; for name := range kinds { cache.NewListWatchFromClient(cs, name) }",
            'var kinds = map[string]bool{"pods": true}',
            "? list *; watch *",
        ),
    ],
)
def test_a_kind_that_comes_from_elsewhere_in_the_program(body, items, expected):
    assert sent(body, items=items) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('APIVersion: "apps/v1", Kind: "Deployment"', "(update apps/deployments/finalizers)"),
        ("Kind: key.Name, UID: (&corev1.Pod{}).GetObjectMeta().GetUID()", "(update pods/finalizers)"),
        ("Kind: key.Name, UID: corev1.ObjectReference{}.UID", "? update */finalizers"),
        ("Kind: key.Name, UID: key.Name", "? update */finalizers"),
    ],
)
def test_the_owner_of_a_reference_that_is_written_by_hand(fields, expected):
    assert sent(f"_ = metav1.OwnerReference{{{fields}, BlockOwnerDeletion: ptr.To(true)}}") == expected


def test_a_reference_that_may_not_block_is_a_doubt_about_its_owner_alone():
    reference = '_ = metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", BlockOwnerDeletion: kit.Blocks()}'
    assert sent(reference) == "? update pods/finalizers"


def test_a_change_of_owner_is_cited_where_the_object_is_updated():
    items = """
func fresh(r *Reconciler) { r.Create(nil, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{OwnerReferences: kit.Refs()}}) }
func adopt(r *Reconciler, s *corev1.Secret) { controllerutil.SetOwnerReference(nil, s, nil); r.Update(nil, s) }
"""
    needs = program_of(operator("fresh(r); adopt(r, nil)", items)).needs
    assert [need.function for need in needs if need.verb == "delete"] == ["adopt"]


JOBS = 'dynamic.NewForConfigOrDie(nil).Resource(schema.GroupVersionResource{Group: "batch", Resource: "jobs"})'


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('cs.BatchV1().Jobs("a").Get(ctx, "a", o)', "delete batch/jobs; get batch/jobs"),
        (f'{JOBS}.Namespace("a").Get(ctx, "a", o)', "delete batch/jobs; get batch/jobs"),
        (f'{JOBS}.Get(ctx, "a", o, "scale")', "get batch/jobs/scale ? delete *"),
        ('cs.AppsV1().Deployments("a").GetScale(ctx, "a", o)', "get apps/deployments/scale ? delete *"),
    ],
)
def test_an_answer_has_the_kind_that_was_asked_for(answer, expected):
    assert summary(operator(f"found, _ := {answer}; r.Delete(ctx, found)")) == expected


@pytest.mark.parametrize(("made", "expected"), [("(*batchv1.Job)", "delete batch/jobs"), ("batchv1.Of", "? delete *")])
def test_a_conversion_to_a_library_s_kind(made, expected):
    items = f"type job batchv1.Job\nfunc (j *job) Object() client.Object {{ return {made}(j) }}"
    assert summary(operator("r.Delete(ctx, (&job{}).Object())", items)) == expected


def test_subresources_that_are_passed_on_may_be_none():
    items = 'func edit(cs kubernetes.Interface, more ...string) { cs.CoreV1().Pods("").Patch(c, "", t, d, o, more...) }'
    found = summary(operator('edit(cs); edit(cs, "status")', items))
    assert found == "patch pods; patch pods/status"


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ('model.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))', "delete batch/jobs"),
        ("", "? delete *"),
    ],
)
def test_a_package_s_variable_is_given_its_kind_elsewhere(setup, expected):
    items = f"var model = &unstructured.Unstructured{{}}\nfunc init() {{ {setup} }}"
    assert summary(operator("r.Delete(ctx, model.DeepCopy())", items)) == expected


@pytest.mark.parametrize(("package", "group"), [("routev1", "route.openshift.io"), ("kit", None)])
def test_a_resource_that_an_api_package_names_is_in_its_group(package, group):
    program = program_of(operator(f"dynamic.NewForConfigOrDie(nil).Resource({package}.ThingGVR).List(ctx, o)"))
    assert [doubt.group for doubt in program.doubts] == [group]


def test_the_informers_of_a_project_s_main_group():
    informers = "sigs.k8s.io/gateway-api/pkg/client/informers/externalversions/apis/v1"
    found = sent("var routes v1.HTTPRouteInformer; routes.Informer()", informers)
    assert found == "list gateway.networking.k8s.io/httproutes; watch gateway.networking.k8s.io/httproutes"


JOB_KIND, POD_KIND = 'batchv1.SchemeGroupVersion.WithKind("Job")', 'corev1.SchemeGroupVersion.WithKind("Pod")'


@pytest.mark.parametrize("made", ["&unstructured.Unstructured{}", "new(unstructured.Unstructured)"])
@pytest.mark.parametrize(("given", "more"), [("u", "; (delete pods)"), ("&unstructured.Unstructured{}", "")])
def test_a_helper_may_give_an_object_another_kind(made, given, more):
    body = f"u := {made}; u.SetGroupVersionKind({JOB_KIND}); change({given}); r.Delete(ctx, u)"
    items = f"func change(u *unstructured.Unstructured) {{ u.SetGroupVersionKind({POD_KIND}) }}"
    assert summary(operator(body, items)) == f"delete batch/jobs{more}"


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ('fmt.Sprintf("%s/%v", "batch", "v1")', "delete batch/jobs"),
        ('fmt.Sprintf("%s/v1", key.Name)', "? delete jobs"),
        ('fmt.Sprintf("%.2s/v1", "batch")', "? delete jobs"),
    ],
)
def test_a_formatted_api_version(version, expected):
    body = f'u := &unstructured.Unstructured{{}}; u.SetKind("Job"); u.SetAPIVersion({version}); r.Delete(ctx, u)'
    assert sent(body, "fmt") == expected


def test_a_parsed_group_and_version():
    body = 'v, _ := schema.ParseGroupVersion("batch/v1"); dynamic.New(nil).Resource(v.WithResource("jobs")).List(c, o)'
    assert summary(operator(body)) == "list batch/jobs"


def test_a_type_parameter_that_is_inferred_from_its_pointer():
    items = "func drop[T any, PT interface{*T; client.Object}](c client.Client, like PT) { c.Delete(nil, PT(new(T))) }"
    assert summary(operator("drop(r, &corev1.Pod{})", items)) == "delete pods"
