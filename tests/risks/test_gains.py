"""A review speaks of what a change widens, with or without a new rule."""

import pytest

from tests.risks.manifests import RBAC, account, binding, findings, line, role, rule, severities, tree, when

CHECK = "sensitive-access"
READ = rule("get", "secrets")
OTHER = rule("get", "configmaps")
READER = role(READ)
PICK = "example.com/pick"
PICKER = role(name="all", selects=PICK) + binding("all")

WIDER = {
    "a rule": (role(OTHER) + binding(), role(OTHER, READ) + binding(), "- apiGroups:"),
    "a verb": (READER + binding(), role(rule("get,list", "secrets")) + binding(), '- "list"'),
    "a resource": (role(OTHER), role(rule("get", "configmaps,secrets")), '- "secrets"'),
    "names dropped": (role(rule("get", "secrets", names="tls")), READER, "- apiGroups:"),
    "a subject": (READER + binding(), READER + binding(to="op,web"), 'name: "web"'),
    "a first binding": (READER, READER + binding(), 'name: "op"'),
    "a wider binding": (READER + binding(within="apps"), READER + binding(), 'name: "op"'),
    "a Role made a ClusterRole": (
        role(READ, kind="Role") + binding(within="default", role_kind="Role"),
        READER + binding(),
        'name: "op"',
    ),
    "an unbound Role made a ClusterRole": (role(READ, kind="Role"), READER, "kind: ClusterRole"),
    "a label": (READER + PICKER, role(READ, label=PICK) + PICKER, f'{PICK}: "true"'),
    "a built-in label": (READER, role(READ, label=f"{RBAC}/aggregate-to-view"), f'{RBAC}/aggregate-to-view: "true"'),
    "a selector": (
        role(READ, label=PICK) + role(name="all", selects="x") + binding("all"),
        role(READ, label=PICK) + PICKER,
        f'- matchLabels: {{{PICK}: "true"}}',
    ),
    "a switch removed": (role(OTHER, when("read", READ)), role(OTHER, READ), "- apiGroups:"),
}
NO_WIDER = {
    "another rule": (READER + binding(), role(READ, OTHER) + binding()),
    "a rule removed": (role(READ, OTHER), role(OTHER)),
    "names added": (READER, role(rule("get", "secrets", names="tls"))),
    "a wildcard spelt out": (role(rule("*", "secrets")), role(rule("get,list", "secrets"))),
    "a narrower binding": (READER + binding(), READER + binding(within="apps")),
    "a second binding": (READER + binding(), READER + binding() + binding(name="again")),
    "a renamed role": (READER + binding(), role(READ, name="new") + binding("new")),
    "a renamed account": (READER + account("op") + binding(), READER + account("new") + binding(to="new")),
    "a move between one account's roles": (
        role(READ, OTHER) + binding(),
        role(OTHER) + binding() + role(READ, name="more") + binding("more"),
    ),
    "a label that nothing selects": (READER + PICKER, role(READ, label="team") + PICKER),
    "a switch added": (role(OTHER, READ), role(OTHER, when("read", READ))),
}


@pytest.mark.parametrize(("base", "head", "cause"), WIDER.values(), ids=WIDER)
def test_wider_access_is_reported_on_the_line_that_causes_it(base, head, cause):
    (finding,) = findings(CHECK, head, base)
    assert (finding.severity, line(head, finding)) == ("warning", cause)


@pytest.mark.parametrize(("base", "head"), NO_WIDER.values(), ids=NO_WIDER)
def test_access_that_is_no_wider_is_not_reported(base, head):
    assert findings((CHECK, "wildcard"), head, base) == []


@pytest.mark.parametrize("text", [role(OTHER, when("read", READ)), READER + when("read", binding())])
def test_turning_a_switch_on_by_default_widens(text):
    off, on = tree(text, "read: false"), tree(text, "read: true")
    assert severities(CHECK, on, off) == ["warning"]
    assert severities(CHECK, off, on) == []


def test_a_new_rule_with_a_new_binding_is_told_once():
    (finding,) = findings(CHECK, READER + binding(), account("op"))
    assert "held by ServiceAccount `op`" in finding.detail


def test_a_move_to_a_role_with_more_subjects_widens():
    shared = binding() + binding("shared", to="op,web")
    base = role(READ, OTHER) + role(OTHER, name="shared") + shared
    assert severities(CHECK, role(OTHER) + role(OTHER, READ, name="shared") + shared, base) == ["warning"]


def test_the_finding_on_a_binding_names_subject_role_and_grant():
    (finding,) = findings(CHECK, READER + binding(to="op,web"), READER + binding())
    assert finding.title == "This binding lets ServiceAccount `web` read Secrets across the cluster"
    assert "ClusterRole `op` grants `get` on `secrets`." in finding.detail
    assert (finding.role.name, finding.subject.name) == ("op", "web")


WHY = "Copies the registry login into each tenant."


@pytest.mark.parametrize(
    ("base", "head", "severity"),
    [
        (None, role(rule("get", "secrets", why=WHY)), "note"),
        (None, role(rule("get", "secrets", why="get secrets")), "warning"),
        (role(rule("get", "secrets", why=WHY)), role(rule("get,delete", "secrets", why=WHY)), "warning"),
        (READER, READER + binding(why=WHY), "note"),
        (role(rule("get", "secrets", why=WHY)), role(rule("get", "secrets", why=WHY)) + binding(), "warning"),
    ],
)
def test_only_a_reason_for_the_change_makes_a_warning_a_note(base, head, severity):
    assert severities(CHECK, head, base) == [severity]


def test_scope_follows_the_arm_that_the_rule_is_in():
    bindings = when("wide", binding(), binding(within="apps"))
    assert severities(CHECK, role(when("wide", READ, OTHER)) + bindings) == ["warning"]
    (finding,) = findings(CHECK, role(when("wide", OTHER, READ)) + bindings)
    assert (finding.severity, finding.title) == ("note", "`get` on `secrets` can read Secrets in namespace `apps`")


def test_a_role_of_either_kind_is_told_once_at_its_worst():
    text = role(READ, kind="{{ if .Values.wide }}ClusterRole{{ else }}Role{{ end }}")
    (finding,) = findings(CHECK, text)
    assert finding.severity == "warning"
    assert "off with the values in force, and on when `.Values.wide`" in finding.detail


@pytest.mark.parametrize(
    ("before", "after", "resource", "severity"),
    [
        ("list", "list,watch", "secrets", "note"),
        ("list", "get,list", "secrets", "note"),
        ("update", "patch", "secrets", "note"),
        ("get", "get,list", "secrets", "warning"),
        ("list", "list,watch,patch", "secrets", "warning"),
        ("list", "get,list", "pods/exec", "warning"),
    ],
)
def test_a_verb_that_allows_no_more_than_an_old_one_is_a_note(before, after, resource, severity):
    assert severities(CHECK, role(rule(after, resource)), role(rule(before, resource)))[0] == severity


def test_a_crowd_of_new_subjects_shares_one_finding():
    def names(count):
        return binding(to=",".join(["op", *(f"web-{number}" for number in range(count))]))

    few = findings(CHECK, READER + names(2), READER + binding())
    assert [finding.subject.name for finding in few] == ["web-0", "web-1"]
    (finding,) = findings(CHECK, READER + names(40), READER + binding())
    assert "ServiceAccount `web-2` and 37 more read Secrets" in finding.title


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (READER, "Name the Secrets in `resourceNames`, or grant this in a Role."),
        (role(READ, kind="Role"), "Name the Secrets in `resourceNames` where you can."),
    ],
)
def test_the_advice_leaves_out_what_is_already_done(text, advice):
    assert advice in findings(CHECK, text)[0].detail
    assert "resourceNames" not in findings(CHECK, role(rule("get", "secrets", names="tls")))[0].detail
