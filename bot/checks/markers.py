"""A generated role is overwritten, so its findings go on the `+kubebuilder:rbac` markers that it comes from."""

from dataclasses import replace

from bot.model.findings import Finding
from bot.model.rbac import Grant, Install, Place


class Markers:
    """The markers of an install's generated rules."""

    def __init__(self, install: Install) -> None:
        self._by_grant: dict[tuple[Place, Grant], Place] = {}
        self._by_target: dict[tuple[Place, str], Place] = {}  # for a verb that the rule has lost
        self._by_rule: dict[Place, Place] = {}  # for a finding about the comment
        for permission in install.permissions:
            if not permission.marker:
                continue
            for grant in permission.grants:
                self._by_grant[permission.rule, grant] = permission.marker
            self._by_target[permission.rule, permission.target] = permission.marker
            if permission.comment:
                self._by_rule[permission.rule] = permission.marker

    def relocated(self, finding: Finding) -> Finding:
        """Return the finding on its marker, or unchanged if its rule is not generated."""
        marker = self._marker_of(finding)
        return replace(finding, place=marker, rule=marker) if marker else finding

    def _marker_of(self, finding: Finding) -> Place | None:
        rule = finding.rule or finding.place
        if not finding.grants:
            return self._by_rule.get(rule)
        for grant in finding.grants:
            if marker := self._by_grant.get((rule, grant)) or self._by_target.get((rule, grant.target)):
                return marker
        return None
