"""What each library call needs. Brackets mark a need that keeps a grant alive but is never missing."""

import pytest

from bot.evidence.go.libraries import Libraries
from bot.model import cluster
from bot.model.purpose import Purpose
from tests.evidence.go.module import operator, summary
from tests.evidence.repository import program_of

CACHED = "(get pods); list pods; watch pods"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r.Get(ctx, key, &corev1.Pod{})", CACHED),
        ("r.Client.List(ctx, &corev1.PodList{})", "list pods; watch pods"),
        ("r.Direct.Get(ctx, key, &corev1.Pod{})", "get pods"),
        ("r.Direct.List(ctx, &corev1.PodList{})", "list pods"),
        ("c, _ := client.New(nil, client.Options{}); c.Get(ctx, key, &corev1.Pod{})", "get pods"),
        ("r.Create(ctx, &batchv1.Job{})", "create batch/jobs"),
        ("r.Update(ctx, widget)", "update example.com/widgets"),
        ("r.Delete(ctx, &networkingv1.NetworkPolicy{})", "delete networking.k8s.io/networkpolicies"),
        ("r.DeleteAllOf(ctx, &corev1.Pod{})", "deletecollection pods"),
        ("r.Patch(ctx, &corev1.Pod{}, client.MergeFrom(nil))", "patch pods"),
        ("r.Patch(ctx, &corev1.Pod{}, client.Apply)", "(create pods); patch pods"),
        ("r.Patch(ctx, &corev1.Pod{}, client.RawPatch(types.ApplyPatchType, nil))", "(create pods); patch pods"),
        ('r.Apply(ctx, corev1ac.Service("a", "b").WithLabels(nil))', "(create services); patch services"),
        ("r.Status().Update(ctx, widget)", "update example.com/widgets/status"),
        ("r.Status().Patch(ctx, widget, nil)", "patch example.com/widgets/status"),
        ('r.SubResource("eviction").Create(ctx, &corev1.Pod{}, nil)', "create pods/eviction"),
        (
            "controllerutil.SetControllerReference(widget, &corev1.Pod{}, nil)",
            "(update example.com/widgets/finalizers)",
        ),
        ("metav1.NewControllerRef(widget, gvk)", "(update example.com/widgets/finalizers)"),
        ('controllerutil.AddFinalizer(widget, "a"); r.Update(ctx, widget)', "update example.com/widgets"),
        (
            "pod := &corev1.Pod{}; controllerutil.SetOwnerReference(widget, pod, nil); r.Update(ctx, pod)",
            "(delete pods); update pods",
        ),
        ("pod := &corev1.Pod{}; pod.SetOwnerReferences(nil); r.Update(ctx, pod)", "(delete pods); update pods"),
        (
            "pod := &corev1.Pod{}; pod.ObjectMeta.OwnerReferences = nil; r.Update(ctx, pod)",
            "(delete pods); update pods",
        ),
        ("pod := &corev1.Pod{}; pod.SetOwnerReferences(nil); r.Create(ctx, pod)", "create pods"),
        ("_ = metav1.OwnerReference{BlockOwnerDeletion: ptr.To(true)}", "? update */finalizers"),
        ("_ = metav1.OwnerReference{BlockOwnerDeletion: ptr.To(false)}; r.Create(ctx, &corev1.Pod{})", "create pods"),
    ],
)
def test_controller_runtime_client(body, expected):
    assert summary(operator(body)) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("CreateOrUpdate(ctx, r.Client, pod, func() error { pod.Labels = nil; return nil })", "update pods"),
        ("CreateOrUpdate(ctx, r.Client, pod, func() error { return fill(pod) })", "update pods"),
        ("CreateOrUpdate(ctx, r.Client, pod, func() error { return nil })", "(update pods)"),
        ("CreateOrUpdate(ctx, r.Client, pod, nil)", "(update pods)"),
        ("CreateOrPatch(ctx, r.Client, pod, mutate)", "patch pods; (patch pods/status)"),
    ],
)
def test_an_upsert_writes_only_what_its_function_changes(call, expected):
    files = operator(f"pod := &corev1.Pod{{}}; controllerutil.{call}", "func fill(*corev1.Pod) error { return nil }")
    assert summary(files) == f"create pods; (get pods); list pods; {expected}; watch pods"


def test_an_upsert_need_not_create_the_object_that_is_reconciled():
    start = "ctrl.NewControllerManagedBy(mgr).For(&widgetv1.Widget{}).Complete(r)"
    assert "(create example.com/widgets)" in summary(operator("ctrl.CreateOrUpdate(ctx, r, widget, f)", start=start))


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(r)", "list pods; watch pods"),
        ('b := ctrl.NewControllerManagedBy(mgr).Named("a"); b = b.Owns(&corev1.Pod{})', "list pods; watch pods"),
        ("ctrl.NewControllerManagedBy(mgr).Watches(&corev1.Pod{}, nil)", "list pods; watch pods"),
        ("source.Kind[client.Object](mgr.GetCache(), &corev1.Pod{}, nil)", "list pods; watch pods"),
        ("source.Kind(mgr.GetCache(), &corev1.Pod{}, nil)", "list pods; watch pods"),
        ('mgr.GetFieldIndexer().IndexField(nil, &corev1.Pod{}, "a", nil)', "list pods; watch pods"),
        ('mgr.GetEventRecorderFor("a")', "(create events); (patch events)"),
        ('mgr.GetEventRecorderFor("a").Event(nil, "", "", "")', "create events; patch events"),
        ('mgr.GetEventRecorder("a").Eventf(nil)', "create events.k8s.io/events; patch events.k8s.io/events"),
        (
            "_ = server.Options{FilterProvider: filters.WithAuthenticationAndAuthorization}",
            "(create authentication.k8s.io/tokenreviews); (create authorization.k8s.io/subjectaccessreviews)",
        ),
    ],
)
def test_manager(start, expected):
    assert summary(operator(start=start)) == expected


def test_the_certificate_rotator_is_no_doubt():
    found = summary(operator(start="rotator.AddRotator(mgr, nil)"))
    assert "(update secrets)" in found
    assert "?" not in found


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Pod{}}}}", "unsure"),
        ("Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Node{}}}}", "cached"),
        ("NewClient: custom", "unsure"),
    ],
)
def test_options_that_take_a_read_past_the_cache(options, expected):
    needs = {"cached": CACHED, "unsure": "(get pods); (list pods); (watch pods)"}
    assert summary(operator("r.Get(ctx, key, &corev1.Pod{})", options=options)) == needs[expected]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('cs.CoreV1().Pods("a").Get(ctx, "b", o)', "get pods"),
        ('cs.NetworkingV1().Ingresses("a").Watch(ctx, o)', "watch networking.k8s.io/ingresses"),
        ('sets := cs.AppsV1().StatefulSets("a"); sets.UpdateStatus(ctx, nil, o)', "update apps/statefulsets/status"),
        ('cs.AppsV1().Deployments("a").UpdateScale(ctx, "b", nil, o)', "update apps/deployments/scale"),
        ('cs.CoreV1().Pods("a").Patch(ctx, "b", types.MergePatchType, nil, o, "status")', "patch pods/status"),
        ('cs.CoreV1().Pods("a").GetLogs("b", nil).Stream(ctx)', "get pods/log"),
        ('cs.PolicyV1().Evictions("a").Evict(ctx, nil)', "create pods/eviction"),
        ('cs.CoreV1().ServiceAccounts("a").CreateToken(ctx, "b", nil, o)', "create serviceaccounts/token"),
        (
            'cs.CoreV1().RESTClient().Post().Resource("pods").Name("a").SubResource("exec").URL()',
            "create pods/exec; (get pods/exec)",
        ),
        ('informers.NewSharedInformerFactory(cs, 0).Core().V1().Pods().Lister().Get("a")', "list pods; watch pods"),
        ('cache.NewListWatchFromClient(cs.CoreV1().RESTClient(), "pods", "", nil)', "list pods; watch pods"),
        (
            'gvr := schema.GroupVersionResource{Group: "a.io", Version: "v1", Resource: "things"}\n'
            'dynamic.NewForConfigOrDie(nil).Resource(gvr).Namespace("a").Delete(ctx, "b", o)',
            "delete a.io/things",
        ),
        ("cs.Discovery().ServerVersion(); r.Create(ctx, &corev1.Pod{})", "create pods"),
        (
            'cs.CoreV1().RESTClient().Get().AbsPath("/apis/a.io/v1").Do(ctx); r.Create(ctx, &corev1.Pod{})',
            "create pods",
        ),
    ],
)
def test_client_go(body, expected):
    assert summary(operator(body)) == expected


@pytest.mark.parametrize(
    ("version", "locks"),
    [
        ("v0.6.5", {"configmaps"}),
        ("v0.9.2", {"configmaps", "leases"}),
        ("v0.12.0", {"leases"}),
        ("v0.22.1", {"leases"}),
    ],
)
def test_the_version_in_go_mod_chooses_the_lock(version, locks):
    program = program_of(operator(options="LeaderElection: elect", runtime=version))
    assert {need.resource for need in program.needs} == locks | {"events"}


def test_leader_election_that_is_always_on_needs_its_lease():
    assert "; get coordination.k8s.io/leases" in summary(operator(options="LeaderElection: true"))
    assert summary(operator("r.Create(ctx, &corev1.Pod{})", options="LeaderElection: false")) == "create pods"


def test_an_old_watch_names_its_kind_in_a_source():
    start = "ctrl.NewControllerManagedBy(mgr).Watches(&source.Kind{Type: &corev1.Pod{}}, nil)"
    assert summary(operator(start=start, runtime="v0.14.6")) == "list pods; watch pods"


def test_a_replace_directive_decides_the_version():
    files = operator(options="LeaderElection: elect")
    files["go.mod"] += "replace sigs.k8s.io/controller-runtime => sigs.k8s.io/controller-runtime v0.6.0\n"
    assert "configmaps" in summary(files)


def test_a_library_newer_than_the_tables_is_named():
    assert program_of(operator(runtime="v0.99.0")).newer_libraries == ("sigs.k8s.io/controller-runtime v0.99.0",)
    assert program_of(operator()).newer_libraries == ()


def test_every_row_that_sends_has_real_verbs_and_a_reason():
    libraries = Libraries({})
    sending = []
    for rows in [*libraries.calls.values(), *libraries.fields.values()]:
        sending += [row for row in rows if row.sends]
    verbs = set()
    for row in sending:
        verbs.update(row.verbs)
        assert row.purpose is not Purpose.NONE or row.doubt or row.raw, row
    assert verbs == cluster.REQUEST_VERBS
