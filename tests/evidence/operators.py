"""A Rust operator with its chart, and what a review says of it."""

from tests.charts import audited, chart, findings, reviewed, role, rule
from tests.evidence.repository import crate

RBAC = "rbac.authorization.k8s.io"
OWN = "{name: main, image: 'acme/widget-operator:1'}"


def call(kind, method):
    arguments = {"get": "n", "list": "&lp", "create": "&pp, &x", "delete": "n, &dp", "replace": "n, &pp, &x"}
    written = f"{method}({arguments[method]})" if method in arguments else method
    return f"Api::<{kind}>::all(client.clone()).{written}.await?;"


def applies(kind):
    return call(kind, "patch(n, &pp, &Patch::Apply(x))")


def binds(name):
    reference = f'RoleRef {{ kind: "ClusterRole".into(), name: {name}.into() }}'
    return f"let x = RoleBinding {{ role_ref: {reference} }}; {call('RoleBinding', 'create')}"


def may_bind(*names):
    return rule("clusterroles", "bind", group=RBAC) + f"  resourceNames: {list(names)}\n"


def workload(containers=OWN, account="op", name="op", kind="Deployment"):
    pod = f"    spec:\n      serviceAccountName: {account}\n      containers: [{containers}]\n"
    return f"apiVersion: apps/v1\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n  template:\n{pod}"


def binding(role_name="op", subject="op", kind="ServiceAccount"):
    return (
        f"apiVersion: {RBAC}/v1\nkind: ClusterRoleBinding\nmetadata:\n  name: {role_name}-{subject}\n"
        f"roleRef: {{kind: ClusterRole, name: '{role_name}'}}\n"
        f"subjects: [{{kind: {kind}, name: {subject}, namespace: default}}]\n"
    )


def operator(rules, body, items="", values="", **templates):
    """`body` starts on line 4 of `main.rs`. The account, the role and the Deployment are all named `op`."""
    templates = {"deployment": workload(), "binding": binding()} | templates
    return chart(role(rules), values, **templates) | crate(body, items)


def verdicts(files, role_name="op"):
    """By verb and resource, as in "get pods"."""
    installs = audited(files, evidence=True).installs
    return {
        f"{held.verb} {held.resource or held.url}": one.usage.of(held)
        for one in installs
        for held in one.head.permissions
        if held.role.name == role_name
    }


def usages(files, role_name="op"):
    return {words: verdict.usage for words, verdict in verdicts(files, role_name).items()}


def raised(check, head, base=None):
    """The findings of a review, or with no base, of an audit."""
    return findings(reviewed(base, head, evidence=True) if base else audited(head, evidence=True), check)
