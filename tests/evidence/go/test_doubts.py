"""Whatever may send a request that is not traced must leave a doubt, or a needed permission would be called unused."""

import pytest

from tests.evidence.go.module import operator, summary
from tests.evidence.repository import doubts_of, program_of

KNOWN = "r.Create(ctx, &corev1.Pod{})\n"
PATH = '"/var/run/secrets/kubernetes.io/serviceaccount/token"'
TOKEN = f"os.ReadFile({PATH})"
SHOWN = (
    "create subjectaccessreviews; create tokenreviews; "
    "get */proxy; get custom; get namespaces; get nodes; get pods; get services"
)
TRANSPORT = "h, _ := rest.HTTPClientFor(nil); _ = h.Transport"


@pytest.mark.parametrize(
    ("body", "items", "expected"),
    [
        ("r.Delete(ctx, kit.Decode())", "", "delete *"),
        ("r.Status().Update(ctx, kit.Decode())", "", "update */status"),
        ("var o client.Object = &corev1.Pod{}; kit.Fill(&o); r.Delete(ctx, o)", "", "delete *"),
        ("dynamic.NewForConfigOrDie(nil).Resource(kit.Gvr()).List(ctx, o)", "", "list *"),
        ("kit.Sync(r.Client)", "", "* *"),
        ("kit.Sync(r)", "", "* *"),
        ("kit.Sync(kit.Options{Client: cs})", "", "* *"),
        ("kit.Sync(ctrl.GetConfigOrDie())", "", "* *"),
        ('kit.Sync(cs.CoreV1().Secrets("a"))', "", "* secrets"),
        ('kit.Sync(cs.RbacV1().Roles("a"))', "", "* *"),
        ("kit.Sync(base{})", "type base struct{}\nfunc (base) GetClient() client.Client { panic(0) }", "* *"),
        ("kit.Sync(connect)", "func connect() client.Client { panic(0) }", "* *"),
        ("var d deleter = r.Client; kit.Sync(d)", "type deleter interface { Delete(a, b any) }", "* *"),
        ("drop := func(o client.Object) { r.Delete(ctx, o) }; drop(widget); kit.Each(drop)", "", "delete *"),
        ("kubekit.Reconcile(ctx)", "", "* *"),
        ("kubekit.SetOwner(widget, widget)", "", "update */finalizers"),
        ("action.NewInstall(nil)", "", "* *"),
        ("kit.Thing().Delete(ctx, &corev1.Secret{})", "", "delete secrets; delete secrets/status"),
        (
            "var d deleter = fake{}; d = kit.Thing(); d.Delete(ctx, &corev1.Secret{})",
            "type deleter interface { Delete(a, b any) }\ntype fake struct{}\nfunc (fake) Delete(a, b any) {}",
            "delete secrets; delete secrets/status",
        ),
        ('cs.CoreV1().Pods("a").Teleport(ctx)', "", "* pods"),
        ("cs.CoreV1().RESTClient().Delete().AbsPath(key.Name).Do(ctx)", "", "delete *; deletecollection *"),
        ('cs.CoreV1().RESTClient().Put().AbsPath("/api/v1/" + key.Name).Do(ctx)', "", "update *"),
        ("h, _ := rest.HTTPClientFor(nil); _ = h.Transport", "", "* *"),
        ('exec.Command("kubectl", "apply")', "", "* *"),
        ("exec.CommandContext(ctx, key.Name)", "", "* *"),
        ('exec.Command("git", "fetch")', "", ""),
        (f"t, _ := {TOKEN}; kit.Login(string(t))", "", SHOWN),
        (f't, _ := {TOKEN}; kit.Login("Bearer " + string(t)); os.Getenv("KUBERNETES_SERVICE_HOST")', "", "* *"),
        (f't, _ := {TOKEN}; kit.Post(t, "/apis/batch/v1/namespaces/%s/jobs")', "", f"* jobs; {SHOWN}"),
        (f't, _ := {TOKEN}; kit.Post(t, "/api/v1/query")', "", SHOWN),
        ("kit.Login(token())", f"func token() []byte {{ t, _ := {TOKEN}; return t }}", SHOWN),
        ("kit.Login(kit.Options{File: file})", f"const file = {PATH}", SHOWN),
        (f't, err := {TOKEN}; kit.Log(len(t), err); os.Getenv("KUBERNETES_SERVICE_HOST")', "", ""),
        ('if c := ctrl.GetConfigOrDie(); key.Name == "" || c.BearerTokenFile != "" { panic(0) }', "", ""),
        ('if c := ctrl.GetConfigOrDie(); c.BearerToken != "" { kit.Login(c.BearerToken) }', "", SHOWN),
        (f'{TRANSPORT}; kit.Get("/livez"); _ = rest.Config{{APIPath: "/apis"}}', "", ""),
        (f'{TRANSPORT}; kit.Get("/livez"); _ = rest.Config{{APIPath: "/apis"}}; kit.Get("/apis")', "", "* *"),
        ("_, err := os.Stat(file); kit.Log(err)", f"const file = {PATH}", ""),
        ("kit.Add(corev1.VolumeMount{MountPath: file})", f"const file = {PATH}", ""),
        ('n, _ := os.ReadFile(dir + "/namespace"); kit.Log(n)', f"const dir = {PATH.replace('/token', '')}", ""),
        ('n, _ := os.ReadFile(dir + "/token"); kit.Log(n)', f"const dir = {PATH.replace('/token', '')}", SHOWN),
        (f'{TRANSPORT}; kit.Get("%s/api/v1/namespaces/%s/services/%s/proxy")', "", "* services/proxy"),
        (f'{TRANSPORT}; kit.Get("/api/v1/namespaces/" + key.Name)', "", "* *"),
        (f'{TRANSPORT}; kit.Get("/livez")', "", ""),
        (f'{TRANSPORT}; kit.Get("/livez"); kit.Get("/api/v1/" + key.Name)', "", "* *"),
        ('os.ReadFile("/var/run/secrets/example.com/serviceaccount/token")', "", ""),
        ('kit.Fetch(ctx, "a"); kit.Thing().Get(ctx, "a"); ctrl.Log.Info("a", r)', "", ""),
        (
            "r.Update(ctx, &corev1.Secret{}); kit.Each(own)",
            "var own = controllerutil.SetControllerReference",
            "delete secrets; update */finalizers",
        ),
        ("own(widget, &corev1.Secret{}, nil)", "var own = controllerutil.SetControllerReference", ""),
        ('config := ctrl.GetConfigOrDie(); rest.TransportFor(config); kit.Get("livez/ping")', "", ""),
        ('ctrl.GetConfigOrDie().TransportConfig(); kit.Get("/livez"); kit.NewSingleHostReverseProxy()', "", "* *"),
    ],
)
def test_doubts(body, items, expected):
    assert doubts_of(program_of(operator(KNOWN + body, items))) == expected


def test_a_doubt_names_its_site():
    files = operator("kit.Sync(r.Client)")
    (doubt,) = program_of(files).doubts
    assert doubt.why == "a client is handed to `kit.Sync`, outside the repository"
    assert files[doubt.site.path].split("\n")[doubt.site.line - 1].strip() == doubt.site.text == "kit.Sync(r.Client)"


def test_a_program_with_no_request_is_in_doubt():
    assert summary(operator()) == "? * *"


def test_a_method_that_only_a_library_can_call_keeps_its_grant():
    method = "func (r *Reconciler) Prune() { r.Delete(nil, &corev1.Pod{}) }"
    assert summary(operator(items=method)) == "(delete pods)"


def test_kinds_that_share_a_helper_may_take_different_branches():
    helper = (
        "func sync(c client.Client, o client.Object, gone int) { c.Create(nil, o); if gone > 0 { c.Delete(nil, o) } }"
    )
    body = "sync(r.Client, &corev1.Pod{}, 1); sync(r.Client, &corev1.Secret{}, 0)"
    assert summary(operator(body, helper)) == "create pods; create secrets; (delete pods); (delete secrets)"


def test_a_program_that_makes_no_manager_has_no_cache():
    files = operator(start="mgr.GetClient().Get(nil, key, &corev1.Pod{})")
    files["cmd/main.go"] = files["cmd/main.go"].replace("mgr, _ := ctrl.NewManager(", "var mgr ctrl.Manager; print(")
    assert summary(files) == "(get pods); (list pods); (watch pods)"


@pytest.mark.parametrize(
    ("command", "script", "expected"),
    [
        ('"bash", "./scripts/keys.sh"', "make() { openssl genrsa; }\nmake > key", ""),
        ('"/usr/bin/keys.sh"', "openssl genrsa", ""),
        ('"bash", "./scripts/keys.sh"', "kubectl get pods", "* *"),
        ('"bash", "./scripts/keys.sh"', '"$1" --help', "* *"),
        ('"bash", "./scripts/other.sh"', "openssl genrsa", "* *"),
        ('"sh", "-c", "sleep 1; date"', "", ""),
        ('"sh", "-c", "sleep 1; " + key.Name', "", "* *"),
        ('"sh"', "", "* *"),
    ],
)
def test_a_script_is_doubted_unless_all_that_it_runs_is_harmless(command, script, expected):
    files = operator(f"{KNOWN}exec.Command({command})") | {"scripts/keys.sh": script}
    assert doubts_of(program_of(files)) == expected


@pytest.mark.parametrize(("client", "group"), [("AppsV1", "apps"), ("CoreV1", ""), ("RbacV1", None)])
def test_the_client_of_one_group_is_a_doubt_about_that_group(client, group):
    (doubt,) = program_of(operator(f"{KNOWN}kit.Sync(cs.{client}())")).doubts
    assert (doubt.group, doubt.resource, doubt.verbs) == (group, None, None)
