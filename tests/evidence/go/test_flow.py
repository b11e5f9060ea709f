"""How the kind of an object is found."""

import pytest

from tests.evidence.go.module import operator, summary

POD, BOTH = "create pods", "create pods; create secrets"
SAVE = "func save(c client.Client, o client.Object) { c.Create(nil, o) }"


@pytest.mark.parametrize(
    ("body", "items", "expected"),
    [
        ("var pod corev1.Pod; r.Create(ctx, &pod)", "", POD),
        (
            "l := []client.Object{&corev1.Pod{}}; copy(l, []client.Object{&corev1.Secret{}}); r.Create(ctx, l[0])",
            "",
            BOTH,
        ),
        (
            "put(r.Client, struct{ o client.Object }{&corev1.Pod{}})",
            "func put(c client.Client, it struct{ o client.Object }) { c.Create(nil, it.o) }",
            POD,
        ),
        ("r.Create(ctx, new(corev1.Pod))", "", POD),
        ("pod, _ := build(); r.Create(ctx, pod.DeepCopy())", "func build() (*corev1.Pod, error) { panic(0) }", POD),
        ("r.Create(ctx, build())", "func build() client.Object { return &corev1.Pod{} }", POD),
        ("r.Create(ctx, &Worker{})", "type Worker = corev1.Pod", POD),
        ("var h holder; r.Create(ctx, h.pod)", "type holder struct { pod *corev1.Pod }", POD),
        ("h := holder{o: &corev1.Pod{}}; r.Create(ctx, h.o)", "type holder struct { o client.Object }", POD),
        ("var l corev1.PodList; for i := range l.Items { r.Create(ctx, &l.Items[i]) }", "", POD),
        ("items, _ := meta.ExtractList(&corev1.PodList{}); r.Create(ctx, items[0].(client.Object))", "", POD),
        ("for _, o := range []client.Object{&corev1.Pod{}, &corev1.Secret{}} { r.Create(ctx, o) }", "", BOTH),
        ("var l []client.Object; l = append(l, &corev1.Pod{}, &corev1.Secret{}); r.Create(ctx, l[0])", "", BOTH),
        ("save(r.Client, &corev1.Pod{}); save(r.Client, &corev1.Secret{})", SAVE, BOTH),
        ("do := func(o client.Object) { r.Create(ctx, o) }; do(&corev1.Pod{})", "", POD),
        (
            "all(r.Client, &corev1.Pod{}, &corev1.Secret{})",
            "func all(c client.Client, os ...client.Object) { for _, o := range os { c.Create(nil, o) } }",
            BOTH,
        ),
        ("put(r.Client, &corev1.Pod{})", "func put[T client.Object](c client.Client, o T) { c.Create(nil, o) }", POD),
        (
            "put[corev1.Pod](r.Client)",
            "func put[T any, P interface{ *T; client.Object }](c client.Client) { c.Create(nil, P(new(T))) }",
            POD,
        ),
        (
            "s := store[*corev1.Pod]{r.Client}; s.put()",
            "type store[T client.Object] struct { c client.Client }\n"
            "func (s store[T]) put() { var o T; s.c.Create(nil, o) }",
            POD,
        ),
        (
            "r.Create(ctx, same(&corev1.Pod{})); same(&corev1.Secret{})",
            "func same(o client.Object) client.Object { return o }",
            POD,
        ),
        (
            "o := reflect.New(reflect.TypeOf(&corev1.Pod{}).Elem()).Interface().(client.Object); r.Create(ctx, o)",
            "",
            POD,
        ),
        (
            "for _, b := range []builder{pods{}, secrets{}} { r.Create(ctx, b.Build()) }",
            "type builder interface { Build() client.Object }\ntype pods struct{}\ntype secrets struct{}\n"
            "func (pods) Build() client.Object { return &corev1.Pod{} }\n"
            "func (secrets) Build() client.Object { return &corev1.Secret{} }",
            "(create pods); (create secrets)",
        ),
        (
            'm := map[string]client.Object{"a": &corev1.Pod{}}; fill(m); for _, o := range m { r.Create(ctx, o) }',
            'func fill(m map[string]client.Object) { m["b"] = &corev1.Secret{} }',
            "create pods; (create secrets)",
        ),
        (
            "l := list{&corev1.Pod{}}; l.add(); r.Create(ctx, l[0])",
            "type list []client.Object\nfunc (l *list) add() { *l = append(*l, &corev1.Secret{}) }",
            "create pods; (create secrets)",
        ),
        (
            "var w writer = r.Client; w.Create(ctx, &corev1.Pod{})",
            "type writer interface { Create(context.Context, client.Object, ...client.CreateOption) error }",
            "(create pods)",
        ),
        ("r.Create(ctx, &corev1.Pod{})", "func unused(c client.Client) { c.Delete(nil, &corev1.Pod{}) }", POD),
    ],
)
def test_typed_objects(body, items, expected):
    assert summary(operator(body, items)) == expected


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        ('u.SetGroupVersionKind(schema.GroupVersionKind{Group: "a.io", Kind: "Policy"})', "get a.io/policies"),
        ('u.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))', "get apps/deployments"),
        ('u.SetAPIVersion("batch/v1"); u.SetKind("Job")', "get batch/jobs"),
        ('u = &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod"}}', "get pods"),
        (
            "m, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Pod{})\n"
            "u = &unstructured.Unstructured{Object: m}",
            "get pods",
        ),
        ('u.SetAPIVersion("batch/v1"); u.SetKind(widget.Spec.Kind)', "? get *"),
        ("u = &unstructured.Unstructured{}", "? get *"),
    ],
)
def test_unstructured_objects_are_read_past_the_cache(made, expected):
    assert summary(operator(f"var u *unstructured.Unstructured; {made}\nr.Get(ctx, key, u)")) == expected


def test_a_marker_gives_the_plural():
    assert summary(operator("r.Create(ctx, &widgetv1.Mouse{})")) == "create example.com/mice"


def test_a_crd_gives_the_plural():
    names = "  names:\n    kind: Widget\n    plural: widgetry\n"
    crd = f"kind: CustomResourceDefinition\nspec:\n  group: example.com\n{names}"
    assert summary(operator("r.Create(ctx, widget)") | {"crd.yaml": f"---\n{crd}"}) == "create example.com/widgetry"


def test_the_scheme_gives_the_group():
    files = operator("r.Create(ctx, widget)")
    files["api/v1/types.go"] = files["api/v1/types.go"].replace("// +groupName=example.com", "")
    files["api/v1/group.go"] = (
        'package v1\nimport "k8s.io/apimachinery/pkg/runtime/schema"\n'
        'const Group = "b.io"\nvar GroupVersion = schema.GroupVersion{Group: Group, Version: "v1"}\n'
    )
    assert summary(files) == "create b.io/widgets"


def test_the_group_of_a_type_from_another_module():
    assert summary(operator("r.Create(ctx, &routev1.Route{})")) == "create route.openshift.io/routes"
    assert summary(operator("r.Create(ctx, &gadgetv1.Gadget{})")) == "? create gadgets"
    marker = "// +kubebuilder:rbac:groups=example.org,resources=gadgets,verbs=delete"
    named = operator("r.Create(ctx, &gadgetv1.Gadget{})", marker)
    assert summary(named) == "create example.org/gadgets"


def test_a_generated_clientset_of_the_repository():
    files = operator('set, _ := versioned.NewForConfig(nil); set.ExampleV1().Widgets("a").List(ctx, o)')
    path = "pkg/client/clientset/versioned"
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", f'import (\n"example.com/widget-operator/{path}"')
    files[f"{path}/clientset.go"] = "// Code generated by client-gen. DO NOT EDIT.\npackage versioned\n"
    assert summary(files) == "list example.com/widgets"


def test_a_wrapper_of_a_generated_client_adds_no_request():
    verbs = ("Get", "List", "Watch", "Create", "Update", "Patch", "Delete")
    wrapper = "type timed struct { inner typed.PodInterface }\n"
    wrapper += "".join(f"func (t timed) {verb}(a, b, c any) {{ t.inner.{verb}(a, b, c) }}\n" for verb in verbs)
    assert summary(operator('var pods typed.PodInterface = timed{}; pods.Get(ctx, "a", o)', wrapper)) == "get pods"
    assert summary(operator('timed{}.Delete(ctx, "a", o)', wrapper)) == "delete pods"
