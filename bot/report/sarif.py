"""The findings as SARIF 2.1.0, for code scanning."""

import hashlib
from collections import Counter
from typing import Any
from urllib.parse import quote

from bot.checks.registry import CHECKS
from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.model.result import Review

Json = dict[str, Any]

_DESCRIPTIONS = {
    **{check.name: check.description for check in CHECKS},
    "unread": "Something that should hold RBAC could not be read.",
    "not-checked": "Something that may affect access was not checked.",
}


def report(review: Review) -> Json:
    """Return a log of one run. Code scanning ignores suppressions, so an accepted finding is left out."""
    results = [_finding(finding) for finding in review.findings]
    for unread in review.unread:
        results.append(_result("unread", "error", f"Not read: {unread.reason}.", unread.place, unread.place.path))
    for entry in review.not_checked:
        level = "error" if review.fail_on_unchecked else "note"
        message = f"Not checked: {entry.what}: {entry.reason}."
        results.append(_result("not-checked", level, message, Place(entry.path, entry.line or 1), entry.what))
    _number_repeats(results)
    rules = [_rule(name) for name in sorted({result["ruleId"] for result in results})]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "rbac-bot", "rules": rules}}, "results": results}],
    }


def _rule(name: str) -> Json:
    description = _DESCRIPTIONS[name]
    advice = "Each result says why it matters and what to write instead. rbac-bot's docs/checks.md has examples."
    return {
        "id": name,
        "name": name,
        "shortDescription": {"text": description},
        "fullDescription": {"text": f"Kubernetes RBAC. {description}"},
        "help": {"text": f"{description} {advice}"},
    }


def _finding(finding: Finding) -> Json:
    """A folded finding is known by its first part, so that an alert on that goes on."""
    first = finding.unfolded[0]
    check, install, role, subject = first.identity
    identity = repr((check, install, role, sorted(repr(grant.written) for grant in first.grants), subject))
    result = _result(finding.check, finding.severity, finding.message, finding.place, identity)
    if others := dict.fromkeys(finding.also):
        result["relatedLocations"] = [{"id": number, **_location(place)} for number, place in enumerate(others, 1)]
    return result


def _location(place: Place) -> Json:
    file = {"uri": quote(place.path, errors="surrogateescape")}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": place.line}}}


def _result(rule: str, level: str, message: str, place: Place, identity: str) -> Json:
    """`identity` holds no line number, so that an alert stays the same when its rule moves."""
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": message.replace("[", "\\[").replace("]", "\\]")},  # SARIF reads `[text](target)` as a link.
        "locations": [_location(place)],
        "partialFingerprints": {"rbacBot/v1": hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:32]},
    }


def _number_repeats(results: list[Json]) -> None:
    """Give each result the one fingerprint that code scanning reads: a hash, and which of its like it is."""
    seen = Counter[str]()
    for result in results:
        digest = result["partialFingerprints"]["rbacBot/v1"][:16]
        seen[digest] += 1
        result["partialFingerprints"]["primaryLocationLineHash"] = f"{digest}:{seen[digest]}"
