import pytest

from tests.charts import chart, findings, reviewed
from tests.checks.releases import NAMESPACE, Helm, account, binding, hook, role
from tests.risks.manifests import when

CHECK = "broken-upgrade"
BEFORE = role() + binding()


def raised(base, head, old_values="", new_values=""):
    return findings(reviewed(chart(base, old_values), chart(head, new_values)), CHECK)


def renamed(annotations=None, name="op"):
    return role("reader") + binding(name, annotations, role="reader")


UPGRADES = {
    "another role": (BEFORE, renamed(), True),
    "another kind": (BEFORE, binding(kind="ClusterRole"), True),
    "renamed with its role": (BEFORE, renamed(name="reader"), False),
    "another subject": (BEFORE, role() + binding(to="agent"), False),
    "a hook that is made anew": (
        role() + binding("op", hook("pre-install,pre-upgrade")),
        renamed(hook("pre-install,pre-upgrade")),
        False,
    ),
    "a hook that was deleted": (
        role() + binding("op", hook("pre-install,pre-upgrade", policy="hook-succeeded")),
        renamed(hook("pre-install,pre-upgrade", policy="hook-succeeded")),
        False,
    ),
    "a hook that stays": (
        role() + binding("op", hook("pre-install,pre-upgrade", policy="hook-failed")),
        renamed(hook("pre-install,pre-upgrade", policy="hook-failed")),
        True,
    ),
    "a hook that no upgrade runs": (
        role() + binding("op", hook("pre-install", policy="hook-failed")),
        renamed(hook("pre-install", policy="hook-failed")),
        False,
    ),
}


@pytest.mark.parametrize(("base", "head", "breaks"), UPGRADES.values(), ids=UPGRADES)
def test_it_fires_where_helm_fails(tmp_path, base, head, breaks):
    assert len(raised(base, head)) == breaks
    helm = Helm(tmp_path)
    assert helm.run("install", chart(base)) is None
    failure = helm.run("upgrade", chart(head))
    assert "cannot change roleRef" in failure if breaks else failure is None


def test_it_sits_on_the_role_and_says_to_rename_the_binding():
    (finding,) = raised(BEFORE, renamed())
    assert renamed().split("\n")[finding.place.line - 1] == "  name: reader"
    assert finding.severity == "error" and "Rename the binding too" in finding.detail


def test_an_arm_counts_once_the_same_values_lead_to_it():
    arms = role() + role("reader") + when("narrow", binding(role="reader"), binding())
    assert raised(BEFORE, arms, "", "narrow: false") == []
    assert raised(arms, arms + account(), "narrow: false", "narrow: false") == []
    assert len(raised(BEFORE, arms, "", "narrow: true")) == 1
    assert len(raised(arms, arms, "narrow: false", "narrow: true")) == 1


def test_a_binding_that_is_off_breaks_for_those_who_turned_it_on():
    (finding,) = raised(when("extra", BEFORE), when("extra", renamed()))
    assert ".Values.extra" in finding.detail


def test_loose_files_that_hold_one_name_are_alternatives():
    one, other = (binding(role=name, home="ops") for name in ("view", "reader"))
    base = {"deploy/small.yaml": one}
    assert findings(reviewed(base, base | {"deploy/large.yaml": other}), CHECK) == []
    assert len(findings(reviewed(base, {"deploy/small.yaml": other}), CHECK)) == 1
    assert len(findings(reviewed(base, {"deploy/moved.yaml": other}), CHECK)) == 1


def overlay(rbac, more=""):
    return {
        "base/rbac.yaml": rbac.replace(NAMESPACE, "system"),
        "base/kustomization.yaml": "resources: [rbac.yaml]\n",
        "prod/kustomization.yaml": f"resources: [../base]\nnamespace: prod\n{more}",
    }


def test_an_overlay_is_judged_by_the_names_that_it_installs():
    before = overlay(BEFORE, "namePrefix: a-\n")
    (finding,) = findings(reviewed(before, overlay(renamed(), "namePrefix: a-\n")), CHECK)
    assert finding.place.path == "base/rbac.yaml" and "`a-op`" in finding.title and "`a-reader`" in finding.title
    assert findings(reviewed(before, overlay(renamed(), "namePrefix: b-\n")), CHECK) == []


def test_a_patch_that_changes_the_role():
    patch = (
        "patches:\n- target: {kind: RoleBinding}\n  patch: |\n    - {op: replace, path: /roleRef/name, value: other}\n"
    )
    (finding,) = findings(reviewed(overlay(BEFORE), overlay(BEFORE, patch)), CHECK)
    assert finding.place.path == "prod/kustomization.yaml"
