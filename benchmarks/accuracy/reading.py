"""Whether the permissions that are read are those that helm and kustomize give."""

from benchmarks.accuracy.clone import Clone
from benchmarks.accuracy.report import Row, grant, grants, listed
from benchmarks.accuracy.tally import Case, Tally


def charts(case: Case, clone: Clone, tally: Tally) -> None:
    """A chart under several sets of values. The first set is its baseline."""
    baseline = case["variants"][0]
    for variant in case["variants"]:
        report = clone.run("audit", "--no-evidence", "--rev", case["commit"], case["chart"], values=variant["set"])
        permissions = report.of_chart("permissions", case["chart"])
        rendered = listed(variant["permissions"])
        active = grants(permission for permission in permissions if permission["active"])
        tally.expect("rendered", rendered, active)
        tally.fault("not_rendered_by_helm", active - rendered)
        tally.fault("silent_miss", set() if report.unread else rendered - active)
        tally.count(variants=1, variants_exact=active == rendered)
        if variant is baseline:
            tally.expect("behind_a_switch", _switched_on(case) - rendered, grants(permissions))
            _check_lines(permissions, case, clone, tally)


def _switched_on(case: Case) -> set[str]:
    found: set[str] = set()
    for variant in case["variants"]:
        if variant["kind"] == "switch":
            found |= listed(variant["permissions"])
    return found


def _check_lines(permissions: list[Row], case: Case, clone: Clone, tally: Tally) -> None:
    places, right = set(), set()
    for permission in permissions:
        place = f"{permission['verb']} at {permission['path']}:{permission['line']}"
        places.add(place)
        if clone.has_verb_on_its_line(case["commit"], permission):
            right.add(place)
    tally.expect("lines", places, right)


def changes(case: Case, clone: Clone, tally: Tally) -> None:
    """A merged commit, against the difference between helm's two renderings."""
    report = clone.run("review", "--no-evidence", case["base"], case["head"], values=case["set"])
    found = report.of_chart("changes", case["chart"])
    for kind, by_role in (("added", "added_to_a_role"), ("removed", "removed_from_a_role")):
        reported = grants(change for change in found if change["change"] in (kind, "condition"))
        in_force = grants(change for change in found if change["change"] == kind and change["active"])
        tally.fault(f"{kind}_missed", listed(case[kind]) - reported)
        tally.fault(f"{kind}_wrongly", in_force - listed(case[by_role]))
    fired = {finding["check"] for finding in report.findings}
    changes_nothing = case["kind"].startswith("no change")
    tally.fault("check_silent", set(case["fires"]) - fired)
    tally.fault("false_alarm", fired if changes_nothing else fired & set(case["quiet"]))
    if case["binding_added"] and not report.of_chart("bindings", case["chart"]):
        tally.fault("binding_missed", {case["kind"]})
    tally.count(pulls=1, pulls_right=not tally.misses)


def overlays(case: Case, clone: Clone, tally: Tally) -> None:
    """An overlay, against the roles that `kustomize build` prints."""
    report = clone.run("audit", "--no-evidence", "--rev", case["commit"], case["overlay"])
    built: set[str] = set()
    for role, rows in case["roles"].items():
        built.update(f"{role}: {one}" for one in listed(rows))
    found, permissions = set(), []
    for permission in report.permissions:
        for entry in permission.get("installed", ()):
            if entry["install"] == case["overlay"]:
                found.add(f"{entry['role']['kind']} {entry['role']['name']}: {grant(permission)}")
                permissions.append(permission)
    tally.expect("built", built, found)
    tally.fault("not_built_by_kustomize", found - built)
    tally.count(overlays=1, overlays_exact=found == built)
    _check_lines(permissions, case, clone, tally)
