import pytest

from tests.risks.manifests import account, binding, findings, line, role, rule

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
