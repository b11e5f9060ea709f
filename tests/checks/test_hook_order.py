import pytest

from tests.charts import audited, chart, findings, reviewed
from tests.checks.releases import Helm, account, binding, hook, role, workload
from tests.risks.manifests import when

CHECK = "hook-order"
PRE, POST = "pre-install", "post-install"
KEEP = {"helm.sh/resource-policy": "keep"}


def access(annotations=None):
    return account("op", annotations) + role("op", annotations) + binding("op", annotations)


def raised(template, values=""):
    return findings(audited(chart(template, values)), CHECK)


# The template, and the end of the finding's title.
RELEASES = {
    "before the install": (access() + workload("task", hook(PRE)), "before ServiceAccount `op` exists"),
    "after the install": (access() + workload("task", hook(POST)), None),
    "lighter hooks": (access(hook(PRE, -1)) + workload("z", hook(PRE)), None),
    "heavier hooks": (access(hook(PRE, 10)) + workload("z", hook(PRE, 9)), "before ServiceAccount `op` exists"),
    "an earlier name": (access(hook(PRE)) + workload("a", hook(PRE)), "before ServiceAccount `op` exists"),
    "a later name": (access(hook(PRE)) + workload("z", hook(PRE)), None),
    "the same name": (access(hook(PRE)) + workload("op", hook(PRE)), None),
    "deleted only after the phase": (access(hook(PRE, -1, "hook-succeeded")) + workload("a", hook(PRE)), None),
    "deleted in an earlier phase": (
        access(hook(PRE, policy="before-hook-creation, hook-succeeded")) + workload("task", hook(POST)),
        "after ServiceAccount `op` is deleted",
    ),
    "left by an earlier phase": (access(hook(PRE)) + workload("task", hook(POST)), None),
    "of a later phase": (access(hook(POST)) + workload("task", hook(PRE)), "before ServiceAccount `op` exists"),
    "an ordinary binding": (
        account("op", hook(PRE)) + role() + binding() + workload("task", hook(PRE)),
        "before RoleBinding `op` exists",
    ),
    "an ordinary role": (
        account("op", hook(PRE)) + role() + binding("op", hook(PRE), kind="Role") + workload("task", hook(PRE)),
        "before Role `op` exists",
    ),
    "before the uninstall": (access() + workload("task", hook("pre-delete")), None),
    "after the uninstall": (access() + workload("task", hook("post-delete")), "after ServiceAccount `op` is deleted"),
    "kept by the uninstall": (access(KEEP) + workload("task", hook("post-delete")), None),
}


@pytest.mark.parametrize(("template", "fault"), RELEASES.values(), ids=RELEASES)
def test_it_fires_where_helms_job_has_no_access(tmp_path, template, fault):
    assert [finding.title.partition(" runs ")[2] for finding in raised(template)] == ([fault] if fault else [])
    helm = Helm(tmp_path)
    assert helm.run("install", chart(template)) is None
    assert helm.run("uninstall") is None
    assert helm.allowed == [fault is None]


@pytest.mark.parametrize(("base", "breaks"), [(access(), False), (role("other") + binding("other"), True)])
def test_an_upgrade_has_only_the_previous_releases_objects(tmp_path, base, breaks):
    head = access() + workload("task", hook("pre-upgrade"))
    assert len(findings(reviewed(chart(base), chart(head)), CHECK)) == breaks
    helm = Helm(tmp_path)
    assert helm.run("install", chart(base)) is None
    assert helm.run("upgrade", chart(head)) is None
    assert helm.allowed == [not breaks]


def test_the_bindings_of_a_shared_account_may_be_for_the_other_workload():
    shared = account("op", hook(PRE, -1)) + role() + binding() + workload("server", kind="Deployment")
    assert raised(shared + workload("task", hook(PRE))) == []
    assert len(raised(shared + workload("task", hook(PRE), command="kubectl"))) == 1


def test_a_binding_may_be_for_a_later_hook_of_the_account():
    first = access(hook(PRE, -1)) + workload("first", hook(PRE))
    more = role("more", hook(PRE, 1)) + binding("more", hook(PRE, 1), role="more")
    assert raised(first + more + workload("second", hook(PRE, 2))) == []
    assert len(raised(first + more)) == 1


def test_what_the_chart_does_not_make_or_helm_does_not_wait_for_is_not_judged():
    assert raised(access() + workload("task", hook(PRE), runs_as="supplied")) == []
    assert raised(access() + workload("task", hook(PRE), kind="Deployment")) == []
    assert raised(when("create", access()) + workload("task", hook(PRE)), "create: false") == []


def test_a_chart_with_no_role_is_checked_too():
    assert len(raised(account() + workload("task", hook("Pre-Install")))) == 1


def test_annotations_behind_one_switch_go_together():
    def annotated(text, weight):
        annotations = f'  annotations:\n    helm.sh/hook: {PRE}\n    helm.sh/hook-weight: "{weight}"\n'
        return text.replace("metadata:\n", "metadata:\n" + when("hooks", annotations))

    for values in "hooks: true", "hooks: false":
        assert raised(annotated(account(), -1) + annotated(workload(), 0), values) == []
        assert len(raised(account() + annotated(workload(), 0), values)) == 1


def test_an_old_fault_is_for_the_audit_until_it_is_switched_on():
    template = access() + when("migrate", workload("task", hook(PRE)))
    off, on = chart(template, "migrate: false"), chart(template, "migrate: true")
    assert findings(reviewed(on, chart(template + role("more"), "migrate: true")), CHECK) == []
    assert len(findings(reviewed(off, on), CHECK)) == 1


@pytest.mark.parametrize("case", ["before the install", "an ordinary binding", "an ordinary role"])
@pytest.mark.parametrize(("named", "accepted"), [("op", True), ("another", False)])
def test_an_exception_names_the_role_that_the_hook_goes_without(case, named, accepted):
    settings = f"exceptions: {{check: hook-order, role: {named}, reason: It is applied by hand first.}}"
    result = audited(chart(RELEASES[case][0]) | {".github/rbac-bot.yml": settings})
    assert [finding.check for finding in result.accepted] == [CHECK] * accepted
    assert len(findings(result, CHECK)) == (not accepted)


def test_a_hook_whose_account_is_bound_to_nothing_has_no_role():
    (finding,) = raised(account("op") + workload("task", hook(PRE)))
    assert finding.role is None
