"""The rules and markers that the `comment` step writes for, and the evidence that may speak for each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.base.prose import code
from bot.compare.people import with_role_comments
from bot.fix.markers import generated_roles
from bot.fix.reading import Reading
from bot.inputs.markers import Marker
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.purpose import Purpose
from bot.model.rbac import Grant, Install, Permission, Place, Role
from bot.model.usage import Verdict
from bot.review.copies import Copies
from bot.review.explanations import share_explanations
from bot.review.related import with_related_reasons
from bot.review.twins import Twins

_ELECTIONS = (Purpose.LEADER_ELECTION, Purpose.LEADER_ELECTION_BY_FILE, Purpose.LEADER_ELECTION_EVENTS)


def undocumented(reading: Reading) -> dict[Place, dict[Permission, Verdict]]:
    """Return each hand-kept rule and marker that lacks a comment, with the verdicts on what it grants."""
    explained = _explained_elsewhere(reading.comparisons)
    markers = generated_roles(reading)
    verdicts: dict[Place, dict[Permission, Verdict]] = {}
    bare: set[Place] = set()
    for comparison, role in reading.roles:
        commented = {rule.place for rule in role.rules if rule.comment}
        for held, verdict in _own_verdicts(reading, comparison, role).items():
            if not held.marker and held.rule.path in reading.built:
                continue
            has_comment = held in explained or (held.comment if held.marker else held.rule in commented)
            for place in _places(held, markers.get(role, ())):
                here = replace(held, marker=place) if held.marker else held
                verdicts.setdefault(place, {})[here] = verdict
                if not has_comment and reading.asks_for("undocumented-rule", role, here):
                    bare.add(place)
    return {place: found for place, found in verdicts.items() if place in bare}


def _places(held: Permission, markers: Sequence[Marker]) -> list[Place]:
    """Several controllers may each have a marker for one permission, and each has its own reason."""
    if not held.marker:
        return [held.rule]
    grant = held.grants[0].written
    return [marker.place for marker in markers if grant in marker.grants] or [held.marker]


def _explained_elsewhere(comparisons: Sequence[Comparison]) -> set[Permission]:
    """Return what a review takes as explained, and what a plain manifest repeats: its original gets the comment."""
    twins = Twins(comparisons)
    copies = Copies(comparisons, twins, keep_verdicts=False)
    found: set[Permission] = set()
    for comparison in comparisons:
        if not comparison.head.format.templated:
            _, copy = copies.split(comparison)
            found.update(change.permission for change in copy.changes)
    headed = [with_role_comments(comparison) for comparison in comparisons]
    for comparison in with_related_reasons(share_explanations(headed, twins), twins):
        found.update(change.permission for change in comparison.changes if change.reason)
    return found


def _own_verdicts(reading: Reading, comparison: Comparison, role: Role) -> dict[Permission, Verdict]:
    """The role for leader election often repeats what the main role grants. The controllers' calls are not its own."""
    verdicts = {held: reading.verdict(comparison, held) for held in role.permissions}
    if role.ref.kind != "Role" or not any(map(_is_for_election, verdicts.values())):
        return verdicts
    wider = dict(_held_cluster_wide(comparison.head, role))
    for rule in role.rules:
        others = [wider[held.grants[0]] for held in rule.permissions if held.active and held.grants[0] in wider]
        if others and not any(_is_for_election(verdicts[held]) for held in rule.permissions):
            reason = f"{code(others[0].ref.written.name)} grants this too, so no call shows why this role needs it."
            verdicts.update(dict.fromkeys(rule.permissions, Verdict(reason=reason)))
    return verdicts


def _is_for_election(verdict: Verdict) -> bool:
    return any(need.purpose in _ELECTIONS for need in verdict.needs)


def _held_cluster_wide(install: Install, role: Role) -> Iterator[tuple[Grant, Role]]:
    """Yield what the role's holders are granted across the cluster, each with the role that does it."""
    holders = {binding.subject for binding in access(install).reach(role)}
    for other in install.roles:
        bindings = access(install).reach(other)
        if any(binding.active and binding.cluster_wide and binding.subject in holders for binding in bindings):
            yield from ((held.grants[0], other) for held in other.permissions if held.active)
