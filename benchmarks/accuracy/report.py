"""rbac-bot's JSON and the cases' rows, both as sets of grants such as "apps:deployments get"."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]
"""A permission, a change, a binding or a finding."""


@dataclass(frozen=True)
class Report:
    data: dict[str, list[Row]]
    status: int

    @property
    def permissions(self) -> list[Row]:
        return self.data["permissions"]

    @property
    def findings(self) -> list[Row]:
        return self.data["findings"]

    @property
    def claims(self) -> list[Row]:
        """The errors and warnings. A note claims nothing."""
        return [finding for finding in self.findings if finding["severity"] != "note"]

    @property
    def unread(self) -> set[str]:
        return {entry["path"] for entry in self.data["unread"]}

    def of_chart(self, key: str, chart: str) -> list[Row]:
        return [row for row in self.data[key] if row["chart"] == chart]

    def claimed(self, check: str) -> set[str]:
        """Return the grants that this check's errors and warnings name."""
        return grants_named(finding for finding in self.claims if finding["check"] == check)


def grant(permission: Row) -> str:
    target = permission.get("url") or permission["resource"]
    if permission.get("group"):
        target = f"{permission['group']}:{target}"
    return f"{target} {permission['verb']}"


def grants(permissions: Iterable[Row]) -> set[str]:
    return {grant(permission) for permission in permissions}


def grants_named(findings: Iterable[Row]) -> set[str]:
    found: set[str] = set()
    for finding in findings:
        found |= grants(finding["permissions"])
    return found


def judged(permissions: Iterable[Row], usage: str) -> set[str]:
    """Return the grants that have this verdict."""
    return grants(permission for permission in permissions if permission["usage"] == usage)


def listed(rows: Iterable[str]) -> set[str]:
    """Return the grants in a case's rows, each of which reads "group:resource verb,verb"."""
    found = set()
    for row in rows:
        target, _, verbs = row.rpartition(" ")
        for verb in verbs.split(","):
            found.add(f"{target} {verb}")
    return found
