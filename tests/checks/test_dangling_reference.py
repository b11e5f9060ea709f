import pytest

from tests import charts
from tests.risks.manifests import account, binding, findings, line, role, rule, tree, when

CHECK = "dangling-reference"
READ = rule("get", "pods")
BASE = role(READ) + account("op") + binding()


@pytest.mark.parametrize(
    ("head", "cause", "advice"),
    [
        (account("op") + binding(), "name: op # role", "Restore it"),
        (account("op") + binding(to="op,web"), "name: op # role", "Restore it"),
        (role(READ, name="new") + account("op") + binding(), "name: op # role", "Did you mean ClusterRole `new`?"),
        (role(READ, kind="Role") + account("op") + binding(), "name: op # role", "Did you mean Role `op`?"),
        (role(READ) + account("op") + binding("po", name="op"), "name: po # role", "Did you mean ClusterRole `op`?"),
        (role(READ) + account("x-op") + binding("x-op", "x-op"), "name: x-op # role", "Did you mean ClusterRole `op`?"),
        (role(READ) + binding(), 'name: "op"', "no workload gets the role"),
        (role(READ) + account("op") + binding(to="po"), 'name: "po"', "Did you mean ServiceAccount `op`?"),
    ],
)
def test_a_binding_that_the_change_breaks(head, cause, advice):
    (finding,) = findings(CHECK, head, BASE)
    assert (finding.severity, line(head, finding)) == ("error", cause)
    assert advice in finding.detail


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (BASE, account("op")),
        (BASE, role(READ, name="new") + account("new") + binding("new", "new")),
        (BASE, role(READ) + account("op") + binding("view", name="op")),
        (BASE, account("op") + binding("platform-reader", name="op")),
        (BASE, BASE + binding("platform-reader")),
        (BASE, role(READ) + account("op") + binding(to="op,prometheus")),
        (binding("outside"), binding("outside") + role(READ)),
        (None, binding("outside")),
    ],
)
def test_roles_and_accounts_from_elsewhere_are_left_alone(base, head):
    assert findings(CHECK, head, base) == []


BROKEN = "{{ if }}\n"
BOUND = account("op") + binding()
OTHER = role(rule("get", "nodes"), name="other")
ABSENT = {
    "chart/Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0\ndependencies: [{name: roles, version: 1.0.0}]\n"
}


def chart(template=BOUND, **others):
    return charts.chart(template, **others)


def plain(**files):
    return {f"deploy/{name}.yaml": text for name, text in files.items()}


UNREAD = {
    "its template breaks": (chart(roles=role(READ)), chart(roles=role(READ) + BROKEN)),
    "its YAML breaks": (chart(roles=role(READ)), chart(roles=role(READ) + "\t- [\n")),
    "its helper breaks": (
        chart(roles='{{ include "r" . }}', helpers='{{ define "r" }}\n' + role(READ) + "{{ end }}"),
        chart(roles='{{ include "r" . }}', helpers='{{ define "r" }}\n' + role(READ)),
    ),
    "its name cannot be made": (chart(roles=role(READ)), chart(roles=role(READ, name='{{ include "gone" . }}'))),
    "it moves to a file that breaks": (chart(roles=role(READ)), chart(moved=role(READ) + BROKEN)),
    "it moves to a file that was broken": (
        chart(roles=role(READ), more=OTHER + BROKEN),
        chart(more=OTHER + BROKEN + role(READ)),
    ),
    "it moves to a dependency that is not there": (chart(roles=role(READ)), chart() | ABSENT),
    "its template is mended": (chart(roles=role(READ) + BROKEN), chart(roles=role(READ))),
    "the binding is pointed at it": (
        chart(OTHER + account("op") + binding("other", name="op"), roles=role(READ) + BROKEN),
        chart(OTHER + BOUND, roles=role(READ) + BROKEN),
    ),
    "the account's template breaks": (
        chart(role(READ) + binding(), accounts=account("op")),
        chart(role(READ) + binding(), accounts=account("op") + BROKEN),
    ),
    "the account's manifest breaks": (
        plain(bound=role(READ) + binding(), account=account("op")),
        plain(bound=role(READ) + binding(), account=account("op") + "\t- [\n"),
    ),
    "a manifest breaks": (plain(bound=BOUND, role=role(READ)), plain(bound=BOUND, role=role(READ) + "\t- [\n")),
}


@pytest.mark.parametrize(("base", "head"), UNREAD.values(), ids=UNREAD)
def test_what_is_merely_unread_is_not_gone(base, head):
    assert charts.findings(charts.reviewed(base, head), CHECK) == []


def test_a_rename_in_plain_view_counts_beside_a_file_that_was_never_readable():
    base, head = (chart(roles=role(READ, name=name), more=OTHER + BROKEN) for name in ("op", "new"))
    (finding,) = charts.findings(charts.reviewed(base, head), CHECK)
    assert "Did you mean ClusterRole `new`?" in finding.detail


def test_a_role_that_is_switched_off_without_its_binding():
    (finding,) = findings(CHECK, when("extra", role(READ)) + BOUND, BASE)
    assert "The role is off with the values in force, and on when `.Values.extra`." in finding.detail
    assert findings(CHECK, when("extra", role(READ) + BOUND), BASE) == []
    assert findings(CHECK, tree(when("extra", role(READ)) + BOUND, "extra: true"), BASE) == []
    assert findings(CHECK, role(READ) + when("create", account("op")) + binding(), BASE) == []


def test_a_role_that_moves_to_another_namespace_without_its_binding():
    base, head = (role(READ, kind="Role", namespace=home) + binding(within="a", role_kind="Role") for home in "ab")
    (finding,) = findings(CHECK, head, base)
    assert "It is now in `b`, and the binding looks in `a`." in finding.detail


def test_a_manifest_that_moves_to_another_folder_is_not_gone():
    base = plain(bound=BOUND, role=role(READ))
    moved = plain(bound=BOUND) | {"deploy/cluster/role.yaml": role(READ)}
    assert charts.findings(charts.reviewed(base, moved), CHECK) == []
    assert len(charts.findings(charts.reviewed(base, plain(bound=BOUND)), CHECK)) == 1
