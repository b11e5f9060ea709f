"""A small Rust operator whose needs are known, to put rules beside."""

from textwrap import dedent

from bot.fix.plan import STEPS, fix
from bot.review.flow import Options
from bot.settings.file import read_settings
from tests.charts import TEMPLATE, chart, role, tree
from tests.evidence.repository import crate

NEEDS = {
    ("", "pods"): {"get", "list"},
    ("", "configmaps"): {"get"},
    ("", "services"): {"get", "list"},
    ("apps", "deployments"): {"delete"},
}
_FUNCTIONS = """
async fn find_peers(client: Client) {
    let pods: Api<Pod> = Api::all(client.clone());
    pods.list(&Default::default()).await; pods.get("leader").await;
    let services: Api<Service> = Api::all(client);
    services.list(&Default::default()).await; services.get("peers").await;
}
async fn load_settings(client: Client) { Api::<ConfigMap>::all(client).get("settings").await; }
async fn retire(client: Client) { Api::<Deployment>::all(client).delete("old", &Default::default()).await; }
const GROUP: &str = "rbac.authorization.k8s.io";
async fn admit_worker(client: Client) {
    let role_ref = RoleRef { api_group: GROUP.into(), kind: "ClusterRole".into(), name: "worker".into() };
    let binding = RoleBinding { role_ref, ..Default::default() };
    Api::<RoleBinding>::all(client).create(&Default::default(), &binding).await;
}
"""
_CALLS = "find_peers(client.clone()).await; load_settings(client.clone()).await; retire(client.clone()).await;"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: op
spec:
  template:
    spec:
      serviceAccountName: op
      containers:
        - name: widget-operator
          image: example.com/widget-operator:1
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: op
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: op}
subjects: [{kind: ServiceAccount, name: op, namespace: default}]
"""


def source(binds=False):
    """With `binds`, the operator also binds the ClusterRole `worker`."""
    return crate(_CALLS + "admit_worker(client).await;" * binds, _FUNCTIONS)


def operator(template, values="", binds=False, **others):
    return source(binds) | chart(template, values, operator=DEPLOYMENT, **others)


def fixed(files, only=STEPS, paths=()):
    """The fix. Every test also shows that it is not refused, and that a second run changes nothing."""
    before = tree(files)
    options = Options(read_settings(before))
    result = fix(before, options, only, paths)
    assert result.refusal is None
    assert fix(before.edited(result.files), options, only, paths).files == {}
    return result


def text(result, path=TEMPLATE):
    return result.files[path].decode()


def rules_after(rules, only=("remove",), **more):
    """What becomes of these rules of the operator's role."""
    return dedent(text(fixed(operator(role(rules), **more), only)).partition("rules:\n")[2])


def lines(block):
    return dedent(block).lstrip("\n").rstrip(" ")
