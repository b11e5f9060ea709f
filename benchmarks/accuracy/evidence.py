"""Whether the verdicts from the source agree with what maintainers went on to add and remove."""

import re

from benchmarks.accuracy.clone import Clone
from benchmarks.accuracy.report import Report, Row, grants, grants_named, judged, listed
from benchmarks.accuracy.tally import Case, Tally

MISSING = "missing-permission"
JUDGED_PERCENT = 80


def audits(case: Case, clone: Clone, tally: Tally) -> None:
    """A Rust operator's chart, before and after its maintainers audited it."""
    before = clone.run("audit", "--rev", case["base"], case["chart"], values=case["set"])
    unused_before = _audited_side(before, case, tally)
    tally.expect("removals", listed(case["removed"]), unused_before)
    advised = grants_named(finding for finding in before.findings if "bind" in finding["message"])
    tally.fault("removal_breaks_binding", (unused_before & listed(case["removable_only_with_bind"])) - advised)

    after = clone.run("audit", "--rev", case["head"], case["chart"], values=case["set"])
    tally.expect("overlooked_by_the_audit", listed(case["kept_but_unused"]), _audited_side(after, case, tally))


def _audited_side(report: Report, case: Case, tally: Tally) -> set[str]:
    """Count the wrong claims. Return the operator's grants that every rule giving them has as unused."""
    permissions = report.of_chart("permissions", case["chart"])
    own = [one for one in permissions if one["role"]["name"] == case["operator_role"]]
    workloads = [one for one in permissions if one["role"]["name"] != case["operator_role"]]
    unused = grants(own) - grants(one for one in own if one["usage"] != "unused")
    needed_by_workloads = judged(workloads, "unused") & listed(case["workload_kept"])
    tally.fault("called_unused_wrongly", (unused & listed(case["needed"])) | needed_by_workloads)
    tally.fault("called_missing_wrongly", report.claimed(MISSING) - listed(case["added"]))
    tally.fault("used_without_evidence", judged((one for one in permissions if not one["evidence"]), "used"))
    return unused


def missing(case: Case, clone: Clone, tally: Tally) -> None:
    """A permission that a Go operator shipped without: before the fix, after it, and at the commit that caused it."""
    lacking = listed(case["missing"])
    not_lacking = listed(case.get("not_missing", ()))
    before = clone.run("audit", "--rev", case["base"], *case["paths"]).claimed(MISSING)
    fixed = clone.run("audit", "--rev", case["head"], *case["paths"])
    after = fixed.claimed(MISSING)
    only_unused = judged(fixed.permissions, "unused") - judged(fixed.permissions, "used")
    tally.expect("missing", lacking, before)
    tally.fault("still_missing_after_fix", after & lacking)
    tally.fault("called_missing_wrongly", after & not_lacking)
    tally.fault("called_unused_wrongly", only_unused & lacking)
    tally.fault("other_claims_to_check", after - lacking - not_lacking)
    tally.count(fixes=1, fixes_found=bool(before & lacking), fixes_found_whole=lacking <= before)
    if cause := case.get("cause"):
        caught = clone.run("review", f"{cause}^", cause).claimed(MISSING) & lacking
        tally.fault("cause_passed_review", set() if caught else {cause[:9]})
        tally.count(causes=1, causes_caught=bool(caught))


def unused(case: Case, clone: Clone, tally: Tally) -> None:
    """A Go operator's role just before its maintainers cleaned it up."""
    removed = listed(case["removed"])
    permissions = clone.run("audit", "--rev", case["base"], *case["paths"]).permissions
    called_unused = judged(permissions, "unused")
    tally.expect("removals", removed, called_unused)
    tally.fault("removed_but_called_used", (judged(permissions, "used") & removed) - called_unused)
    tally.fault("called_unused_wrongly", called_unused & listed(case["needed"]))
    if removed:
        tally.count(cleanups=1, summed_percent=100 * len(removed & called_unused) // len(removed))


def operators(case: Case, clone: Clone, tally: Tally) -> None:
    """A whole Go operator: the share of its own permissions with a verdict, and claims read against its source."""
    report = clone.run("audit", "--rev", case["commit"])
    own = [permission for permission in report.permissions if _is_the_operators(permission, case)]
    with_verdict = judged(own, "used") | judged(own, "unused")
    percent = 100 * len(with_verdict) // len(grants(own)) if own else 0
    if percent < JUDGED_PERCENT:
        tally.fault("mostly_unknown", {f"{percent}% judged"})
    missing_now = grants_named(claim for claim in report.claims if claim["check"] == MISSING and _in_force(claim))
    tally.fault("called_missing_wrongly", missing_now & listed(case["not_missing"]))
    tally.fault("called_unused_wrongly", judged(own, "unused") & listed(case["needed"]))
    tally.expect("real_gaps", listed(case["missing"]), report.claimed(MISSING))
    tally.expect("known_unused", listed(case["unused"]), judged(report.permissions, "unused"))
    errors = sum(claim["severity"] == "error" for claim in report.claims)
    tally.count(operators=1, operators_judged=percent >= JUDGED_PERCENT, summed_percent=percent, errors=errors)


def _is_the_operators(permission: Row, case: Case) -> bool:
    if case["other_roles"] and re.search(case["other_roles"], permission["role"]["name"]):
        return False
    return bool(re.search(case["role_paths"], permission["path"]))


def _in_force(claim: Row) -> bool:
    """A warning that names the values under which a request is sent says nothing of the values in force."""
    return bool(claim["severity"] == "error" or ".Values." not in claim["message"])
