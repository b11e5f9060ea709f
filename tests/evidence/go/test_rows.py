"""What the libraries around client-go and controller-runtime send with a client that they are given."""

import pytest

from tests.evidence.go.module import operator, summary
from tests.evidence.repository import program_of

CSR = "certificates.k8s.io/certificatesigningrequests"
LEASES = "coordination.k8s.io/leases"
KNOWN = "r.Create(ctx, &batchv1.Job{})\n"


def sent(body, *imports, items="", require="", **others):
    """What the program sends besides one known request, which keeps it from being doubted for sending none."""
    files = operator(KNOWN + body, items, **others)
    listed = "".join(f'\t"{path}"\n' for path in imports)
    files["cmd/main.go"] = files["cmd/main.go"].replace("\n)\n", f"\n{listed})\n", 1)
    files["go.mod"] += require
    return (
        summary(files)
        .replace("create batch/jobs; ", "")
        .replace("; create batch/jobs", "")
        .replace("create batch/jobs", "")
        .strip()
    )


@pytest.mark.parametrize(
    ("package", "body", "expected"),
    [
        ("k8s.io/client-go/util/retry", "retry.OnError(nil, nil, nil)", ""),
        ("k8s.io/client-go/util/apply", "apply.NewRequest(cs.CoreV1().RESTClient(), nil)", "? * *"),
        ("k8s.io/client-go/util/certificate", "certificate.NewManager(&certificate.Config{})", ""),
        (
            "k8s.io/client-go/util/certificate",
            "certificate.NewManager(&certificate.Config{ClientsetFn: kit.Connect})",
            f"(create {CSR}); (get {CSR}); (list {CSR}); (watch {CSR})",
        ),
        ("k8s.io/client-go/util/certificate/csr", "csr.WaitForCertificate(ctx, cs)", f"list {CSR}; watch {CSR}"),
        (
            "github.com/prometheus/client_golang/api",
            "h, _ := rest.HTTPClientFor(nil); _ = api.Config{Client: h}",
            "? * *",
        ),
        ("k8s.io/apiserver/pkg/server/healthz", 'healthz.InstallPathHandler(nil, "/healthz")', ""),
        ("k8s.io/apiserver/pkg/server/options", "options.NewSecureServingOptions().WithLoopback().AddFlags(nil)", ""),
        ("k8s.io/apiserver/pkg/server/options", "options.NewRecommendedOptions().Audit.Validate()", ""),
        ("k8s.io/apiserver/pkg/server/options", "options.NewAdmissionOptions().ApplyTo(nil)", "? * *"),
        ("k8s.io/kubernetes/pkg/controller", 'controller.PatchNodeTaints(ctx, cs, "a", nil, nil)', "patch nodes"),
        (
            "k8s.io/kubernetes/pkg/controller",
            "_ = controller.RealRSControl{KubeClient: cs}",
            "(patch apps/replicasets)",
        ),
        (
            "k8s.io/kubernetes/pkg/controller",
            "controller.NewPodControllerRefManager(nil, widget).ClaimPods(ctx, nil)",
            "(delete pods); (update example.com/widgets/finalizers)",
        ),
        ("k8s.io/kubernetes/pkg/controller/job", "job.NewController(ctx, cs)", "? * *"),
        (
            "github.com/cert-manager/cert-manager/pkg/util/cmapichecker",
            'checker, _ := cmapichecker.New(ctrl.GetConfigOrDie(), "a"); checker.Check(ctx)',
            "(create cert-manager.io/certificaterequests); (create cert-manager.io/certificates)",
        ),
        ("k8s.io/kubectl/pkg/cmd/util", "util.CheckErr(nil)", ""),
        ("k8s.io/kubectl/pkg/cmd/util", "util.NewFactory(nil)", "? * *"),
        (
            "k8s.io/apiserver/pkg/server/options",
            "options.NewDelegatingAuthorizationOptions().ApplyTo(nil)",
            "(create authorization.k8s.io/subjectaccessreviews)",
        ),
        (
            "k8s.io/kubectl/pkg/drain",
            'drain.RunNodeDrain(&drain.Helper{Client: cs}, "a")',
            "(create pods/eviction); (delete pods); (get apps/daemonsets); (get pods); list pods",
        ),
        (
            "k8s.io/kubectl/pkg/drain",
            "drain.RunCordonOrUncordon(&drain.Helper{Client: cs})",
            "patch nodes; (update nodes)",
        ),
        ("k8s.io/kubectl/pkg/drain", "kit.Empty(&drain.Helper{Client: cs})", "? * *"),
        (
            "github.com/kubernetes-csi/csi-lib-utils/leaderelection",
            'leaderelection.NewLeaderElection(cs, "a", nil).Run()',
            f"create {LEASES}; (create events); get {LEASES}; (patch events); update {LEASES}; (update events)",
        ),
        ("github.com/kubernetes-csi/csi-lib-utils/rpc", "rpc.GetDriverName(ctx, nil)", ""),
        ("github.com/kubernetes-csi/csi-lib-utils/rpc", "rpc.Unheard(ctx, cs)", "? * *"),
        (
            "github.com/fluxcd/pkg/runtime/patch",
            "patch.NewSerialPatcher(&corev1.Pod{}, r.Client).Patch(ctx, nil)",
            "(get pods); (list pods); (patch pods); (patch pods/status); (watch pods)",
        ),
        ("github.com/fluxcd/pkg/runtime/secrets", "secrets.ProxyURLFromSecretRef(ctx, r.Direct, key)", "(get secrets)"),
        (
            "github.com/fluxcd/pkg/ssa",
            "ssa.NewResourceManager(r.Client)",
            "? create *; delete *; get *; list *; patch *; watch *",
        ),
        (
            "github.com/banzaicloud/operator-tools/pkg/reconciler",
            "it := reconciler.NewGenericReconciler(r.Client); it.CreateResource(&corev1.Pod{})\n"
            "it.Client.Delete(ctx, &corev1.Node{})",
            "(create pods); delete nodes; (get pods); list pods; watch pods",
        ),
        ("k8s.io/client-go/scale", "scale.New(cs).Scales(key.Name).Update(ctx, kit.Resource())", "? update */scale"),
        (
            "k8s.io/cli-runtime/pkg/genericclioptions",
            "config, _ := genericclioptions.NewConfigFlags(true).ToRESTConfig(); kubernetes.NewForConfig(config)",
            "",
        ),
        ("k8s.io/cli-runtime/pkg/genericclioptions", "kit.Sync(genericclioptions.NewConfigFlags(true))", "? * *"),
    ],
)
def test_a_library_sends_what_its_rows_say(package, body, expected):
    assert sent(body, package) == expected


def test_rows_hold_for_a_later_major_version_of_their_module():
    module = "sigs.k8s.io/sig-storage-lib-external-provisioner/v10"
    found = sent("controller.NewProvisionController(cs)", f"{module}/controller", require=f"require {module} v10.0.1\n")
    assert "(create persistentvolumes)" in found
    assert "?" not in found


@pytest.mark.parametrize(
    ("webhook", "mutates"),
    [("Type: rotator.Mutating", True), ("Type: kit.Type()", True), ("Type: rotator.CRDConversion", False), ("", False)],
)
def test_the_rotator_touches_only_the_webhooks_that_it_is_given(webhook, mutates):
    found = sent(f"rotator.AddRotator(nil, &rotator.CertRotator{{Webhooks: []rotator.WebhookInfo{{{{{webhook}}}}}}})")
    assert ("mutatingwebhookconfigurations" in found) == mutates
    assert "validatingwebhookconfigurations" in found


@pytest.mark.parametrize(("lock", "maps"), [("resourcelock.LeasesResourceLock", False), ("key.Name", True)])
def test_a_lock_that_is_a_lease_takes_no_config_map(lock, maps):
    found = sent(f"resourcelock.New({lock})", "k8s.io/client-go/tools/leaderelection/resourcelock", client="v0.26.0")
    assert ("configmaps" in found) == maps


@pytest.mark.parametrize("written", ["", "[*corev1.Node]"])
def test_as_reconciler_gets_the_object(written):
    items = "type nodes struct{}\nfunc (nodes) Reconcile(ctx context.Context, node *corev1.Node) {}"
    found = sent(
        f"reconcile.AsReconciler{written}(r.Direct, nodes{{}})",
        "sigs.k8s.io/controller-runtime/pkg/reconcile",
        items=items,
    )
    assert found == "get nodes"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('cs.CoordinationV1().Leases("a").Update(ctx, kit.Lease())', f"(create {LEASES}); update {LEASES}"),
        ("r.Update(ctx, &corev1.Endpoints{})", "(create endpoints); update endpoints"),
        ("r.Update(ctx, &corev1.Service{Spec: kit.Spec()})", "(create services); update services"),
        ("r.Update(ctx, &corev1.Service{})", "update services"),
        ("r.Status().Update(ctx, &corev1.Service{Spec: kit.Spec()})", "update services/status"),
        ("r.Update(ctx, &corev1.Pod{Spec: kit.Spec()})", "update pods"),
    ],
)
def test_an_update_of_some_kinds_may_create(body, expected):
    assert sent(body) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ('Resource("nodes").Name(key.Name).Suffix("proxy", "stats")', "(update nodes/proxy)"),
        ('Resource("nodes").Name("a").Suffix("proxy/stats").Suffix("summary")', "(update nodes/proxy)"),
        ('Resource("nodes").Suffix("a")', "(update nodes)"),
        ('Resource("nodes").Suffix("a", "proxy")', "(update nodes/proxy)"),
        ('Resource("nodes").Name("a").SubResource("proxy", "logs").Suffix("kube")', "(update nodes/proxy)"),
        ('Resource("nodes").Name("a").Suffix(key.Name)', "? update nodes/*"),
        ('AbsPath("/apis/example.net/v1").Resource("pods")', "(update example.net/pods)"),
        ('AbsPath("/apis", "apps", "v1", "namespaces", key.Name, "deployments")', "(update apps/deployments)"),
        ('AbsPath("/api/v1").Suffix("nodes", "a")', "(update nodes)"),
        ('AbsPath(fmt.Sprintf("/api/v1/nodes/%v/proxy/stats", key.Name))', "(update nodes/proxy)"),
        ('AbsPath("/api/v1/namespaces/" + key.Name)', "? update *"),
        ('AbsPath("/apis/" + key.Name)', "? update *"),
        ('AbsPath("/apis/" + key.Name + "/jobs")', "? update *"),
        ('AbsPath("/apis", batchv1.SchemeGroupVersion.String(), "jobs")', "? update *"),
        ('AbsPath("/api/v1/nodes/a").Resource("proxy")', "(update nodes/proxy)"),
        ('AbsPath("/apis")', ""),
        ('AbsPath("/apis/apps")', ""),
        ('AbsPath("/apis/apps/v1")', ""),
        ('AbsPath("/healthz")', ""),
        ('Prefix("a").Resource("nodes")', "(update nodes) ? * *"),
    ],
)
def test_the_path_of_a_request_built_by_hand(steps, expected):
    assert sent(f"cs.CoreV1().RESTClient().Put().{steps}.Do(ctx)", "fmt") == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ('Get().Resource("pods").Do(ctx)', "(list pods)"),
        ('Get().Resource("pods").Name(key.Name).Do(ctx)', "(get pods)"),
        ('Get().Resource("pods").Watch(ctx)', "(watch pods)"),
        ('Get().Resource("pods").Stream(ctx)', "(list pods); (watch pods)"),
        ('Delete().Resource("pods").Do(ctx)', "(deletecollection pods)"),
        ('Delete().Resource("pods").Suffix("a").Do(ctx)', "(delete pods)"),
    ],
)
def test_the_verb_of_a_request_built_by_hand(steps, expected):
    assert sent(f"cs.CoreV1().RESTClient().{steps}") == expected


@pytest.mark.parametrize(("given", "expected"), [("&cloud.Config{}", ""), ("&kubeclusters.Config{}", "? * *")])
def test_a_package_that_its_sdk_sets_up_makes_no_client_of_kubernetes(given, expected):
    assert sent(f"kubeclusters.NewClient({given})", "globex.dev/cloud", "globex.dev/cloud/kubeclusters") == expected


@pytest.mark.parametrize("api", ["custom", "external"])
def test_a_client_for_metrics_is_a_doubt_about_its_own_group(api):
    files = operator(f"{KNOWN}metrics.NewForConfig(ctrl.GetConfigOrDie())")
    library = f'import (metrics "k8s.io/metrics/pkg/client/{api}_metrics"'
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", library)
    assert [doubt.group for doubt in program_of(files).doubts] == [f"{api}.metrics.k8s.io"]


def test_a_login_to_vault_is_no_clientset():
    files = operator(KNOWN + 'login, _ := vault.NewKubernetesAuth("a"); kit.Login(ctx, login)')
    library = 'import (vault "github.com/hashicorp/vault/api/auth/kubernetes"'
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", library)
    assert summary(files) == "(create authentication.k8s.io/tokenreviews); create batch/jobs"


@pytest.mark.parametrize(("given", "expected"), [("*grpc.ClientConn", ""), ("kit.Options", "? * *")])
def test_a_client_of_a_grpc_server_is_none_of_kubernetes(given, expected):
    body = f"var to {given}; operator.NewOperatorClient(to).Mutate(ctx, nil)"
    assert sent(body, "google.golang.org/grpc", "globex.dev/plugins/operator") == expected
