import pytest

from tests.risks.manifests import RBAC, binding, findings, role, rule, when

CHECKS = ("escalation", "impersonation")
ADMIN = binding("cluster-admin", to="admin-job")
MINT = rule("create", "serviceaccounts/token", names="admin-job")


def about_op(text):
    (finding,) = (finding for finding in findings(CHECKS, text) if finding.role.name == "op")
    return finding


@pytest.mark.parametrize(
    ("grant", "step", "severity"),
    [
        (MINT, "create `serviceaccounts/token`", "error"),
        (rule("impersonate", "serviceaccounts", names="admin-job"), "impersonate `serviceaccounts`", "error"),
        (rule("create", "jobs", "batch"), "create `jobs`", "warning"),
    ],
)
@pytest.mark.parametrize("within", ["", "default"])
def test_the_path_is_shown_in_one_line(grant, step, severity, within):
    finding = about_op(role(grant) + binding(within=within) + ADMIN)
    assert finding.severity == severity
    assert f"ServiceAccount `op` → {step} → `admin-job` → cluster-admin" in finding.detail


@pytest.mark.parametrize(
    "text",
    [
        role(MINT) + binding() + binding("view", to="admin-job"),
        role(MINT) + binding() + binding("cluster-admin", to="another"),
        role(MINT) + binding() + binding("cluster-admin", to="admin-job", kind="User"),
        role(MINT) + binding(within="elsewhere") + ADMIN,
        role(MINT) + binding() + binding("cluster-admin", to="admin-job", within="default"),
        role(MINT) + when("job", ADMIN, binding()),
        role(MINT) + binding(to="admin-job") + ADMIN,
    ],
)
def test_no_path_is_claimed_where_the_grants_do_not_meet(text):
    finding = about_op(text)
    assert finding.severity == "warning"
    assert "→" not in finding.detail


def test_a_path_runs_through_other_accounts():
    middle = role(rule("create", "pods"), name="runner") + binding("runner", to="middle", within="ops")
    admin = role(rule("*", "*", "*"), name="all") + binding("all", to="root", home="ops")
    finding = about_op(role(rule("impersonate", "serviceaccounts", names="middle")) + binding() + middle + admin)
    assert finding.severity == "error"
    assert "→ `middle` → create `pods` → `root` → `*` on `*` → cluster-admin" in finding.detail


def test_bind_ends_a_path_only_beside_the_right_to_write_bindings():
    start = role(MINT) + binding() + binding("binder", to="admin-job")
    bind = rule("bind", "clusterroles", RBAC)
    assert about_op(start + role(bind, rule("create", "clusterrolebindings", RBAC), name="binder")).severity == "error"
    assert about_op(start + role(bind, name="binder")).severity == "warning"


def test_accounts_that_can_become_each_other_lead_nowhere():
    other = role(rule("create", "serviceaccounts/token", names="op"), name="b") + binding("b", to="admin-job")
    assert about_op(role(MINT) + binding() + other).severity == "warning"


def test_no_path_runs_through_an_account_that_is_admin_by_the_same_grant():
    finding = about_op(role(rule("impersonate", "serviceaccounts")) + binding(to="op,twin"))
    assert (finding.severity, "→" in finding.detail) == ("error", False)


def test_a_new_admin_binding_shows_who_else_it_makes_admin():
    base = role(MINT) + binding()
    (finding,) = findings("admin-binding", base + ADMIN, base)
    assert "ServiceAccount `op` → create `serviceaccounts/token` → `admin-job` → cluster-admin" in finding.detail


def test_a_named_account_is_found_among_many_administrators():
    crowd = binding("cluster-admin", to=",".join(f"admin-{number}" for number in range(80)), name="crowd")
    assert about_op(role(MINT) + binding() + crowd + ADMIN).severity == "error"
