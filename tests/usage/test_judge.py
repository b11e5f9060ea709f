"""Which verdict a permission gets."""

import pytest

from bot.usage.judge import NO_SOURCE
from tests.charts import audited, findings, role, rule
from tests.evidence.operators import OWN, RBAC, binding, binds, call, may_bind, operator, usages, verdicts, workload

PODS, READ = rule("pods", "get", "delete"), call("Pod", "get")
PROVED = {"get pods": "used", "delete pods": "unused"}
ABSTAINED = {"get pods": "used", "delete pods": "unknown"}


def test_a_verdict_cites_its_call():
    found = verdicts(operator(PODS, READ))
    assert {words: verdict.usage for words, verdict in found.items()} == PROVED
    assert [site[:2] for site in found["get pods"].sites] == [("src/main.rs", 4)]


def test_an_unresolved_call_blocks_only_its_verbs():
    found = verdicts(operator(rule("pods", "get", "delete", "list"), f"{READ}\nmystery.delete(n, &dp).await;"))
    assert [verdict.usage for verdict in found.values()] == ["used", "unknown", "unused"]
    assert found["delete pods"].sites[0].line == 5


@pytest.mark.parametrize(
    ("rules", "usage"),
    [
        (rule("*", "get"), "used"),
        (rule("pods", "*"), "used"),
        (rule("jobs", "*", group="batch"), "unused"),
        (rule("pods", "get") + "  resourceNames: [one]", "used"),
        (rule("pods", "get", group="apps"), "unused"),
        (rule("pods/log", "get"), "unused"),
        (rule("securitycontextconstraints", "use", group="security.openshift.io"), "unknown"),
        (rule("securitycontextconstraints", "*", group="security.openshift.io"), "unknown"),
        (rule("endpoints/restricted", "create"), "unknown"),
        (rule("nodes/metrics", "get"), "unknown"),
        (rule("users", "impersonate"), "unknown"),
        ("- nonResourceURLs: [/metrics]\n  verbs: [get]", "unknown"),
    ],
)
def test_wildcards_names_and_what_no_call_shows(rules, usage):
    assert list(usages(operator(rules, READ)).values()) == [usage]


def beside(container):
    return {"deployment": workload(f"{OWN}, {container}")}


def hook(container):
    return {"hook": workload(container, name="hook", kind="Job")}


UNREAD_USERS = {
    "sidecar": beside("{name: side, image: 'other/agent:1'}"),
    "hook job": hook("{name: hook, image: 'other/tool:1'}"),
    "shell in the operator's image": hook("{name: hook, image: acme/widget-operator, command: [sh, -c, ./clean]}"),
    "kubectl in the operator's image": hook("{name: hook, image: acme/widget-operator, command: [kubectl, delete]}"),
    "second account": {"other": binding(subject="elsewhere")},
    "group": {"other": binding(subject="admins", kind="Group")},
    "template that is not read": {"other": binding(subject="elsewhere") + "{{ end }}"},
}


@pytest.mark.parametrize("templates", UNREAD_USERS.values(), ids=UNREAD_USERS)
def test_a_role_that_may_serve_other_code_is_not_proved_unused(templates):
    assert usages(operator(PODS, READ, **templates)) == ABSTAINED


def test_an_unread_template_that_holds_only_a_role_adds_no_user():
    assert usages(operator(PODS, READ, other=role("{{ end }}", "other"))) == PROVED


def test_unread_code_under_another_account_changes_nothing():
    job = workload("{name: hook, image: 'other/tool:1'}", "hook", "hook", "Job")
    assert usages(operator(PODS, READ, hook=job)) == PROVED


@pytest.mark.parametrize(("account", "expected"), [("op", ABSTAINED), ("product", PROVED)])
def test_pods_that_the_operator_starts_under_its_own_account(account, expected):
    assert usages(operator(PODS, f'{READ} PodSpec {{ service_account_name: Some("{account}".into()) }};')) == expected


@pytest.mark.parametrize(
    ("image", "expected"),
    [("'{{ .Values.side.image }}'", ("unused", False)), ("'other/agent:{{ .Values.side.tag }}'", ("unknown", True))],
    ids=["users choose the image", "users choose only the tag"],
)
def test_a_container_that_is_off_by_default(image, expected):
    files = operator(PODS, READ, **beside(f"{{{{ if .Values.side }}}}{{name: side, image: {image}}}{{{{ end }}}}"))
    verdict = verdicts(files)["delete pods"]
    assert (verdict.usage, verdict.certain) == expected


def test_a_known_sidecar_has_known_needs():
    rules = PODS + rule("tokenreviews", "create", group="authentication.k8s.io")
    files = operator(rules, READ, **beside("{name: proxy, image: 'quay.io/brancz/kube-rbac-proxy:v1'}"))
    assert usages(files) == PROVED | {"create tokenreviews": "used"}


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ("{name: a, image: 'acme/widgetoperator@sha256:0'}", PROVED),
        ("{name: a, image: acme/bundle, command: [/usr/bin/widget-operator, run]}", PROVED),
        ("{name: a, image: acme/bundle, command: [tini, --, /widget-operator]}", PROVED),
        ("{name: a, image: 'controller:latest'}", {"get pods": "unknown", "delete pods": "unknown"}),
        ("{name: a, image: 'other/database:1'}", {"get pods": "unknown", "delete pods": "unknown"}),
    ],
)
def test_a_container_is_matched_to_a_program_by_its_image_or_command(container, expected):
    assert usages(operator(PODS, READ, deployment=workload(container))) == expected


def test_each_program_speaks_only_for_its_own_account():
    helper = workload("{name: a, image: acme/widget-operator, command: [/cleaner]}", "cleaner", "cleaner")
    files = operator(PODS, READ, helper=helper, its=role(PODS, "cleaner"), bound=binding("cleaner", "cleaner"))
    files["src/bin/cleaner.rs"] = files["src/main.rs"].replace(READ, call("Pod", "delete"))
    assert usages(files) == PROVED
    assert usages(files, "cleaner") == {"get pods": "unused", "delete pods": "used"}


def test_a_kustomize_patch_adds_its_sidecar_only_where_it_is_listed():
    source = {path: text for path, text in operator(PODS, READ).items() if not path.startswith("chart/")}
    manifests = {"rbac/role.yaml": role(PODS), "rbac/binding.yaml": binding(), "manager/manager.yaml": workload()}
    files = source | {f"config/{path}": text for path, text in manifests.items()}
    patch = workload("{name: main}, {name: side, image: other/agent}", "op", "prefixed-op")
    listing = f"resources: {list(manifests)}\n"
    files |= {"config/patch.yaml": patch, "config/kustomization.yaml": listing}
    assert usages(files) == PROVED
    listing += "patches: [{path: patch.yaml, target: {kind: Deployment}}]\n"
    assert usages(files | {"config/kustomization.yaml": listing}) == ABSTAINED


NODES = rule("nodes", "list")
BINDER = rule("rolebindings", "create", group=RBAC)


def test_a_product_role_is_unknown():
    files = operator(BINDER + may_bind("product"), binds('"product"'), product=role(NODES, "product"))
    assert usages(files) == {"create rolebindings": "used", "bind clusterroles": "used"}
    assert verdicts(files, "product")["list nodes"].reason == (
        "The operator binds this role (`main.rs:4`) for other pods, whose needs its source does not show."
    )


@pytest.mark.parametrize(("rules", "instead"), [("", ("product",)), (may_bind("product"), ())])
def test_a_grant_that_only_carries_a_binding_is_unused(rules, instead):
    files = operator(BINDER + NODES + rules, binds('"product"'), product=role(NODES, "product"))
    verdict = verdicts(files)["list nodes"]
    assert (verdict.usage, verdict.bind_instead) == ("unused", instead)


@pytest.mark.parametrize("name", ["chosen", '"view"'])
def test_any_grant_may_carry_a_binding_whose_rules_are_not_known(name):
    assert usages(operator(BINDER + NODES, binds(name)))["list nodes"] == "unknown"


def test_bind_is_judged_for_each_name():
    files = operator(BINDER + may_bind("product", "old"), binds('"product"'), product=role(NODES, "product"))
    by_name = verdicts(files)["bind clusterroles"].by_name
    assert {name: verdict.usage for name, verdict in by_name.items()} == {"product": "used", "old": "unused"}


def test_a_rule_that_the_operator_writes_into_a_role_is_used():
    written = 'json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});'
    files = operator(PODS + rule("roles", "create", group=RBAC), written + call("Role", "create"))
    assert usages(files) == PROVED | {"create roles": "used"}


@pytest.mark.parametrize(
    ("rules", "usage"),
    [
        ("", "unused"),
        (rule("roles", "create", group=RBAC), "unknown"),
        (rule("roles", "create", "escalate", group=RBAC), "unused"),
        (BINDER, "unknown"),
    ],
)
def test_a_write_of_unknown_kind_may_be_a_role_or_a_binding(rules, usage):
    assert usages(operator(NODES + rules, call("DynamicObject", "create")))["list nodes"] == usage


def test_a_newer_library_is_said_once_and_leaves_no_certainty():
    files = operator(PODS, READ) | {"Cargo.lock": '[[package]]\nname = "kube"\nversion = "99.0.0"\n'}
    verdict = verdicts(files)["delete pods"]
    assert (verdict.usage, verdict.certain) == ("unused", False)
    assert audited(files, evidence=True).notices == (
        "The call tables end before `kube 99.0.0`, so an unused permission is only a note.",
    )


def test_a_repository_in_another_language_gets_one_line():
    files = {path: text for path, text in operator(PODS, "").items() if path.startswith("chart/")} | {"main.py": ""}
    assert set(usages(files).values()) == {"unknown"}
    assert audited(files, evidence=True).notices == (NO_SOURCE,)


def test_a_program_past_a_limit_gets_one_line():
    files = operator(PODS, 'r#" ' * 100_000)
    assert set(usages(files).values()) == {"unknown"}
    assert audited(files, evidence=True).notices == (
        "The source of `widget-operator` was not read, as it takes more than the limit of 1,500,000 steps.",
    )


def test_impersonation_in_code_is_shown_in_the_finding():
    files = operator(rule("users", "impersonate"), 'config.auth_info.impersonate = Some("auditor".into());')
    (finding,) = findings(audited(files, evidence=True), "impersonation")
    assert "`auditor`" in finding.message
    assert "`main.rs:4`" in finding.message
    assert usages(files) == {"impersonate users": "used"}
