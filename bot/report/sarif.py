"""The findings as SARIF 2.1.0, for code scanning."""

import hashlib
from typing import Any
from urllib.parse import quote

from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.model.result import Review


def report(review: Review) -> dict[str, Any]:
    """Return a log of one run. An accepted finding is a suppressed result, and an unread file is an error."""
    results = [_finding(finding) for finding in (*review.findings, *review.accepted)]
    results += [_result("unread", "error", f"Not read: {entry.reason}.", entry.place) for entry in review.unread]
    for entry in review.not_checked:
        level = "error" if review.fail_on_unchecked else "note"
        message = f"Not checked: {entry.what}: {entry.reason}."
        results.append(_result("not-checked", level, message, Place(entry.path, entry.line or 1)))
    rules = [{"id": rule, "name": rule} for rule in sorted({result["ruleId"] for result in results})]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "rbac-bot", "rules": rules}}, "results": results}],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    identity = repr((finding.check, finding.install, finding.role, sorted(map(repr, finding.grants)), finding.subject))
    result = _result(finding.check, finding.severity, finding.message, finding.place)
    result["partialFingerprints"] = {"rbacBot/v1": hashlib.sha256(identity.encode()).hexdigest()[:32]}
    if finding.accepted:
        result["suppressions"] = [{"kind": "external", "justification": finding.accepted}]
    return result


def _result(rule: str, level: str, message: str, place: Place) -> dict[str, Any]:
    location = {
        "artifactLocation": {"uri": quote(place.path, errors="surrogateescape")},
        "region": {"startLine": place.line},
    }
    text = message.replace("[", "\\[").replace("]", "\\]")  # SARIF reads `[text](target)` as a link.
    return {"ruleId": rule, "level": level, "message": {"text": text}, "locations": [{"physicalLocation": location}]}
