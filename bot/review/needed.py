"""`explanations: unless-used`: a call in the source is reason enough for a grant.

It is also reason enough for a spare verb beside that grant, such as `update` beside `patch`, which lets its holder do
nothing new. Scaffolds write those by the dozen.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from bot.checks import unused_permission
from bot.checks.unexplained import ASK_FOR_A_REASON
from bot.model import cluster
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Grant, Ref
from bot.model.wording import summary
from bot.review.related import risky
from bot.review.twins import Twins

# For each verb, the sets of verbs that allow as much. Whoever can delete and create an object can rewrite it.
_AS_MUCH = {
    "get": (("list",), ("watch",), ("patch",), ("update",)),
    "list": (("watch",),),
    "watch": (("list",),),
    "update": (("patch",), ("create", "delete")),
    "patch": (("update",), ("create", "delete")),
}
_FOR_ADMISSION = {name.partition("/")[2] for name in cluster.ADMISSION_SUBRESOURCES}


class Needed:
    """The grants that the source needs. What one install proves holds for the same holder in every other."""

    def __init__(self, comparisons: Sequence[Comparison], twins: Twins) -> None:
        self._holders: dict[tuple[Comparison, Ref | None], set[int]] = {}
        self._used: set[tuple[Hashable, Grant]] = set()
        for comparison in comparisons:
            for role in comparison.head.roles:
                holders = twins.in_any_mode(twins.of_role(comparison, role))
                self._holders.setdefault((comparison, role.ref), set()).add(holders)
                for held in role.permissions:
                    used = [grant for grant in held.grants if comparison.usage.of(held, grant.name).usage == "used"]
                    self._used.update((holders, grant) for grant in used)
                # What the source sends and the operator may not is for the pods that it gives this role.
                if role.ref in comparison.usage.workload_roles:
                    self._used.update((holders, gap.grant) for gap in comparison.usage.unmet)

    def excuse(self, comparison: Comparison, finding: Finding) -> Finding:
        """Return the finding as a note if the source accounts for all that it names. Others stay as they are."""
        is_unused = finding.check == unused_permission.CHECK.name
        if not (is_unused or finding.check in ASK_FOR_A_REASON) or finding.severity == "note":
            return finding
        rest = [grant for grant in finding.grants if not self._is_spare(comparison, finding.role, grant)]
        if is_unused:
            if rest:
                return finding
            return replace(finding, severity="note", detail=f"{finding.detail} The needed verbs allow as much.")
        rest = [grant for grant in rest if not self._is_used(comparison, finding.role, grant)]
        if not rest:
            return replace(finding, severity="note")
        if len(rest) == len(finding.grants):
            return finding
        return replace(finding, detail=f"{finding.detail} The source does not account for {summary(rest)}.")

    def _is_used(self, comparison: Comparison, role: Ref | None, grant: Grant) -> bool:
        return any((holders, grant) in self._used for holders in self._holders.get((comparison, role), ()))

    def _is_spare(self, comparison: Comparison, role: Ref | None, grant: Grant) -> bool:
        """A risky grant is never spare."""
        for others in _as_much(grant):
            if all(self._is_used(comparison, role, other) for other in others):
                return not any(held.role == role and grant in held.grants for held in risky(comparison))
        return False


def _as_much(grant: Grant) -> Iterator[list[Grant]]:
    """Yield each set of grants that allows as much as this one."""
    resource, _, subresource = str(grant.resource).partition("/")
    if subresource in ("", "status"):
        for verbs in _AS_MUCH.get(grant.verb, ()):
            yield [grant._replace(verb=verb) for verb in verbs]
    if subresource == "status" and grant.verb == "get":  # It returns the whole object.
        yield from ([grant._replace(resource=resource, verb=verb)] for verb in ("get", "list", "watch"))
    # No call shows what only admission asks about. It goes with the request on the resource itself.
    if subresource in _FOR_ADMISSION:
        yield [grant._replace(resource=resource)]
