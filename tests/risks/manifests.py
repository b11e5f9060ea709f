"""Short ways to write the templates of a chart, and to ask one check about them."""

import json

from bot.review.flow import Options, audit, review
from bot.settings.policy import Settings
from tests import charts
from tests.charts import read_installs

RBAC = "rbac.authorization.k8s.io"
OPTIONS = Options(Settings(), evidence=False)
RISK_CHECKS = ("impersonation", "admin-binding", "wildcard", "escalation", "sensitive-access", "ineffective-rule")


def policy(verbs, resources, groups="", names=""):
    """One rule as the API has it. Each argument is a list of words with commas between."""
    if resources.startswith("/") or groups is None:
        return {"nonResourceURLs": resources.split(","), "verbs": verbs.split(",")}
    fields = {"apiGroups": groups.split(","), "resources": resources.split(","), "verbs": verbs.split(",")}
    return fields | ({"resourceNames": names.split(",")} if names else {})


def written(fields, why=""):
    """A rule as YAML, with each item on its own line."""
    lines = [line for key, words in fields.items() for line in (f"{key}:", *(f"- {json.dumps(w)}" for w in words))]
    return (f"# {why}\n" if why else "") + "- " + "\n  ".join(lines) + "\n"


def rule(verbs, resources, groups="", names="", why=""):
    return written(policy(verbs, resources, groups, names), why)


def role(*rules, name="op", kind="ClusterRole", label="", selects="", namespace=""):
    return (
        f"---\napiVersion: {RBAC}/v1\nkind: {kind}\nmetadata:\n  name: {name}\n"
        + (f"  namespace: {namespace}\n" if namespace else "")
        + (f'  labels:\n    {label}: "true"\n' if label else "")
        + (f'aggregationRule:\n  clusterRoleSelectors:\n  - matchLabels: {{{selects}: "true"}}\n' if selects else "")
        + ("rules:\n" + "".join(rules) if rules else "")
    )


def binding(role="op", to="op", *, within="", role_kind="ClusterRole", kind="ServiceAccount", home="default", **more):
    """A ClusterRoleBinding, or `within` a namespace a RoleBinding. `name` and `why` may follow."""
    why = f"# {more['why']}\n" if "why" in more else ""
    namespace = f"  namespace: {home}\n" if kind == "ServiceAccount" else ""
    return (
        f"---\napiVersion: {RBAC}/v1\nkind: {'' if within else 'Cluster'}RoleBinding\nmetadata:\n"
        + f"  name: {more.get('name', role)}\n"
        + (f"  namespace: {within}\n" if within else "")
        + f"roleRef:\n  kind: {role_kind}\n  name: {role} # role\nsubjects:\n"
        + "".join(f'{why}- kind: {kind}\n  name: "{subject}"\n{namespace}' for subject in to.split(","))
    )


def account(name):
    return f"---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n"


def when(switch, text, otherwise=""):
    return f"{{{{- if .Values.{switch} }}}}\n{text}" + (otherwise and f"{{{{- else }}}}\n{otherwise}") + "{{- end }}\n"


def tree(text, values="", files=None):
    return charts.tree(charts.chart(text, values) | (files or {}))


def install(text, values=""):
    (only,) = read_installs(tree(text, values))
    assert not only.unread
    return only


def audited(text):
    """The comparison that a check sees in an audit."""
    (only,) = audit(tree(text), OPTIONS).installs
    return only


def findings(checks, head, base=None):
    """Those of an audit, or with a base, of a review. Each side is a template's text or a tree."""
    head, base = (tree(side) if isinstance(side, str) else side for side in (head, base))
    result = audit(head, OPTIONS) if base is None else review(base, head, OPTIONS)
    assert not result.unread
    return [
        finding for finding in result.findings if finding.check in ([checks] if isinstance(checks, str) else checks)
    ]


def severities(checks, head, base=None):
    return [finding.severity for finding in findings(checks, head, base)]


def line(text, finding):
    """The source line that a finding sits on."""
    return text.split("\n")[finding.place.line - 1].strip()
