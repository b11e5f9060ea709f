"""Messages say each thing once, and nothing that their reader would take wrongly."""

import pytest

from bot.model.kinds import Kind
from bot.report import markdown
from bot.report.explain import explain
from tests.charts import audited, chart, findings, reviewed, role, rule
from tests.evidence.go import module as go
from tests.evidence.kubectl import test_scripts as scripts
from tests.evidence.operators import RBAC, binds, call, may_bind, operator, raised
from tests.fix.program import DEPLOYMENT
from tests.fix.test_markers import GO, marker, project


def test_several_unused_verbs_share_a_sentence():
    body = "".join(call("Pod", method) for method in ("get", "list", "replace", "watch(&wp, v)"))
    (finding,) = raised("unused-permission", operator(rule("pods", "get", "create", "delete", "patch"), body))
    assert finding.detail == "Pods are only read and replaced (`main.rs:4`). Remove them."


def test_several_kinds_share_a_sentence():
    rules = "- apiGroups: ['']\n  resources: [pods, secrets, services, endpoints]\n  verbs: [delete]\n"
    (finding,) = raised("unused-permission", operator(rules, f"{call('Pod', 'get')}\n{call('Secret', 'get')}"))
    assert finding.detail == (
        "Pods and Secrets are only fetched by name (`main.rs:4` and `main.rs:5`). "
        "No code touches Services or Endpoints. Remove them."
    )


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("kubectl apply -f /in/the/image.yaml", "No code names Jobs. A call whose kind is not known (`"),
        ("kubectl get pods", "No code touches Jobs."),
    ],
)
def test_a_kind_is_untouched_only_if_no_call_may_be_about_it(command, said):
    files = scripts.chart(scripts.inline(command), scripts.rule("delete", "jobs", "batch"))
    (finding,) = raised("unused-permission", files)
    assert finding.detail.startswith(said)


def test_an_added_grant_that_is_unused_does_not_read_as_justified():
    base, head = (operator(rule("pods", *verbs), call("Pod", "get")) for verbs in (["get"], ["get", "delete"]))
    shown = markdown.summary(reviewed(base, head, evidence=True))
    assert "| Add · unused | Nothing in the source needs it. Pods are only fetched by name" in shown


def test_owner_references_are_explained_once():
    body = "r.Get(ctx, key, widget)\ncontrollerutil.SetControllerReference(widget, &corev1.Pod{}, nil)\n"
    found = raised("optional-permission", go.operator(body) | go.config("example.com/widgets get,list,watch"))
    assert [finding.detail.count("enforce owner references") for finding in found] == [1]


@pytest.mark.parametrize(
    ("verbs", "title"),
    [
        (["create", "delete", "get"], "Holders of this rule can read, write and delete Secrets across the cluster"),
        (["get"], "`get` on `secrets` can read Secrets across the cluster"),
    ],
)
def test_a_title_does_not_list_verbs_and_then_say_them_again(verbs, title):
    (finding,) = findings(audited(chart(role(rule("secrets", *verbs)))), "sensitive-access")
    assert finding.title == title
    assert finding.message.count("`get` on `secrets`") == 1


@pytest.mark.parametrize(("group", "ability"), [("acme.io", "of its API group"), ("*", "and any API group")])
def test_a_wildcard_is_no_wider_than_its_group(group, ability):
    (finding,) = findings(audited(chart(role(rule("*", "get", group=group)))), "wildcard")
    assert f"can use any resource {ability} across" in finding.title


@pytest.mark.parametrize(
    ("bindings", "body", "where", "holders"),
    [
        ("rolebindings", binds('"worker"'), "in each namespace where the operator binds it", "while it runs."),
        ("clusterrolebindings", binds('"worker"'), "across the cluster", "and may do so across the cluster."),
        ("rolebindings", binds('"other"'), "across the cluster", "Nothing in this install binds"),
    ],
)
def test_a_role_that_the_operator_binds(bindings, body, where, holders):
    rules = rule(bindings, "create", group=RBAC) + may_bind("worker")
    base, head = (
        operator(rules, body, worker=role(granted, "worker"))
        for granted in (rule("pods", "get"), rule("pods", "get") + rule("pods/exec", "create"))
    )
    (finding,) = raised("sensitive-access", head, base)
    assert (finding.severity, finding.title.endswith(where)) == ("warning", True)
    assert holders in finding.detail


def test_explain_has_one_caveat():
    broken = {f"broken{number}": role("{{ end }}", f"r{number}") for number in range(8)}
    answer = explain(audited(chart(role(rule("pods", "get")), **broken)), ["pods"], markdown.NO_LINKS)
    assert answer.count("This may be incomplete") == 1


@pytest.mark.parametrize(
    ("values", "sets", "said"),
    [("a: false", [], "off by default"), ("a: true", ["a=false"], "off with the given values")],
)
def test_only_a_default_is_called_one(values, sets, said):
    template = role("{{- if .Values.a }}\n" + rule("pods", "get") + "{{- end }}")
    assert f"({said})" in markdown.summary(audited(chart(template, values), sets=sets))


def test_a_plural_keeps_its_capitals():
    assert Kind("networking.k8s.io", "ServiceCIDR", "servicecidrs", False).plural == "ServiceCIDRs"


def test_explain_says_what_is_allowed_before_why_that_matters():
    answer = explain(audited(chart(role(rule("secrets", "get", "update")))), ["secrets"], markdown.NO_LINKS)
    assert "Allows: Read and replace Secrets. Secrets hold tokens" in answer


@pytest.mark.parametrize(("resource", "is_said"), [("pods", False), ("nodes", True)])
def test_explain_keeps_to_the_notices_of_the_installs_that_it_shows(resource, is_said):
    files = operator(rule("pods", "get"), call("Pod", "get")) | {"other/role.yaml": role(rule("nodes", "get"), "x")}
    answer = explain(audited(files, evidence=True), [resource], markdown.NO_LINKS)
    assert ("No workload in `other`" in answer) == is_said


@pytest.mark.parametrize(
    ("resources", "said"),
    [
        ("pods, services", "Allows: Create and replace these resources."),
        ("pods, pods/status", "Allows: Create and replace Pods."),
    ],
)
def test_explain_has_one_sentence_for_several_verbs_and_several_resources(resources, said):
    rules = f"- apiGroups: ['']\n  resources: [{resources}]\n  verbs: [create, update]\n"
    assert said in explain(audited(chart(role(rules))), ["op"], markdown.NO_LINKS)


def test_explain_does_not_repeat_itself_for_a_copy():
    files = chart(role(rule("pods", "get"))) | {"deploy/role.yaml": role(rule("pods", "get"))}
    answer = explain(audited(files), ["pods"], markdown.NO_LINKS)
    assert (answer.count("Allows:"), answer.count("as for ClusterRole `op` above."), answer.count(" · `deploy`")) == (
        1,
        1,
        1,
    )
    files["deploy/role.yaml"] = role("# Find the peers.\n" + rule("pods", "get"))
    assert explain(audited(files), ["pods"], markdown.NO_LINKS).count("Allows:") == 2


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (["*"], ["get", "list"], "| Remove | Narrowed to `get` and `list`. |"),
        (["get", "list"], ["list"], "| Remove | The source still uses it. "),
        (["get", "list"], ["get"], "| Remove | Pods are only fetched by name"),
    ],
)
def test_a_call_does_not_read_as_the_reason_for_a_removal(before, after, said):
    base, head = (operator(rule("pods", *verbs), call("Pod", "get")) for verbs in (before, after))
    assert said in markdown.summary(reviewed(base, head, evidence=True))


def test_an_install_that_is_deleted_needs_no_test_on_a_cluster():
    base = chart(role(rule("pods", "get", "list")))
    assert "a test on a cluster" in markdown.summary(reviewed(base, chart(role(rule("pods", "get")))))
    assert "a test on a cluster" not in markdown.summary(reviewed(base, {"README.md": ""}))


def test_a_risk_at_a_marker_names_the_holder_of_the_bound_copy():
    files = project(marker("secrets", "get"), secrets="get") | chart(role(rule("secrets", "get")), operator=DEPLOYMENT)
    del files["config/manager/manager.yaml"]
    (finding,) = findings(audited(files, evidence=True), "sensitive-access")
    assert (finding.place.path, "It is held by ServiceAccount `op`." in finding.detail) == (GO, True)


def test_a_mode_with_no_table_is_named_as_a_copy():
    def files(*verbs):
        either = "kind: {{ if .Values.local }}Role{{ else }}ClusterRole{{ end }}"
        modes = role(rule("pods", *verbs)).replace("kind: ClusterRole", either)
        generated = project(marker("pods", ";".join(verbs)), pods=" ".join(verbs))
        return generated | chart(modes, "local: false", operator=DEPLOYMENT)

    shown = markdown.summary(reviewed(files("get"), files("get", "list")))
    assert "also in 1 copy: ClusterRole `op` in `chart/templates/role.yaml`." in shown


@pytest.mark.parametrize(("values", "row"), [("a: false\nb: true", " |"), ("a: true\nb: false", " (off by default) |")])
def test_a_rows_switch_is_not_called_off_for_its_roles(values, row):
    template = "{{- if .Values.a }}\n" + role("{{- if .Values.b }}\n" + rule("pods", "get") + "{{- end }}\n{{- end }}")
    assert f"if `.Values.b`{row}" in markdown.summary(audited(chart(template, values)))


@pytest.mark.parametrize(("verbs", "said"), [(["get"], "needs it in"), (["get", "delete"], "needs part of it in")])
def test_a_call_is_not_said_to_need_a_whole_rule(verbs, said):
    (finding,) = raised("undocumented-rule", operator(rule("pods", *verbs), call("Pod", "get")))
    assert said in finding.detail


def test_the_shares_add_up():
    files = operator(rule("pods", "get", "delete", "approve"), call("Pod", "get"))
    assert "34% are used, 33% unused and 33% unknown" in markdown.summary(audited(files, evidence=True))
