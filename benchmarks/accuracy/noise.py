"""How often operators' real commits would fail as pull requests, and whether those that should still do."""

import tempfile
from pathlib import Path

from benchmarks.accuracy.clone import Clone
from benchmarks.accuracy.tally import Case, Tally


def pulls(case: Case, clone: Clone, tally: Tally) -> None:
    review = ("review", f"{case['commit']}^", case["commit"])
    report = clone.run(*review)
    if case["touches"] == "source":
        tally.fault("source_only_fails", {claim["check"] for claim in report.claims} | report.unread)
        return
    tally.count(pulls=1, failing=report.status != 0, errors_and_warnings=len(report.claims))
    if not case.get("bumps_an_absent_dependency"):
        tally.fault("unread", report.unread)

    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "rbac-bot.yml")
        settings.write_text("explanations: unless-used\n")
        lenient = clone.run(*review, "--settings", str(settings))
    tally.count(failing_unless_used=lenient.status != 0)
    if wanted := case.get("worth_acting_on"):
        resources = {_resource(grant) for grant in lenient.claimed(wanted["check"])}
        tally.expect("worth_acting_on", {wanted["resource"]}, resources)


def _resource(grant: str) -> str:
    """Return "deployments" for "apps:deployments/scale get"."""
    target = grant.split()[0]
    return target.rpartition(":")[2].partition("/")[0]
