"""One finding for one cause, however many rules have it. Like merging, this only shortens a review's report.

Requests for a comment fold with each other, and so do unused permissions. A risk is never folded.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.base.prose import code, series
from bot.checks import escalation, sensitive_access, undocumented_rule, unused_permission, wildcard
from bot.checks.registry import with_values_file
from bot.checks.unexplained import ASK_FOR_A_REASON, called_in, unexplained
from bot.compare.people import roles_for_people
from bot.model.comparison import Change, Comparison
from bot.model.findings import Finding
from bot.model.rbac import Grant, Permission, Place, Ref
from bot.model.wording import summary
from bot.review.merging import places_in_words
from bot.review.related import parent, risky

_TRIED = 50  # groups with one resource in common, that a finding is compared with
_LOWERED_BY_A_COMMENT = {module.CHECK.name for module in (escalation, sensitive_access, wildcard)}
_CALLS_REMOVED = "calls removed"  # the cause of all old grants that a pull request leaves without a use


class _Part(NamedTuple):
    comparison: Comparison
    finding: Finding
    permissions: Sequence[Permission]  # those that it is about
    cause: Hashable  # what it has in common with findings on other resources, or None

    @property
    def asks_for_a_comment(self) -> bool:
        return self.finding.check in ASK_FOR_A_REASON

    @property
    def is_for_people(self) -> bool:
        return self.asks_for_a_comment and self.finding.role in roles_for_people(self.comparison)

    @property
    def parents(self) -> frozenset[Hashable]:
        return frozenset(map(parent, self.finding.grants))


def by_cause(findings: Sequence[tuple[Comparison, Finding]]) -> list[tuple[Comparison, Finding]]:
    """Return the findings, with those of one cause as one. That keeps them as its `parts`."""
    found, parts = [], []
    for comparison, finding in _asked_once(findings):
        if part := _part(comparison, finding):
            parts.append(part)
        else:
            found.append((comparison, finding))
    parts.sort(key=lambda part: part.finding.place)
    for alike in grouped(parts, _scope).values():
        for group in _groups(alike):
            found.append((group[0].comparison, _folded(group) if len(group) > 1 else group[0].finding))
    return found


def _asked_once(findings: Sequence[tuple[Comparison, Finding]]) -> Iterator[tuple[Comparison, Finding]]:
    """Yield the findings. A request for a comment is a note where a risk's warning asks for that very comment."""
    warned: dict[Hashable, set[Grant]] = {}
    for comparison, finding in findings:
        if finding.check in _LOWERED_BY_A_COMMENT and finding.severity == "warning" and not comparison.auditing:
            warned.setdefault((finding.role, finding.rule), set()).update(finding.grants)
    for comparison, finding in findings:
        is_request = finding.check in ASK_FOR_A_REASON and finding.severity == "warning"
        if is_request and warned.get((finding.role, finding.rule), set()).issuperset(finding.grants):
            finding = replace(finding, severity="note")
        yield comparison, finding


def _part(comparison: Comparison, finding: Finding) -> _Part | None:
    """Return the finding as one that can be folded, unless it says something that only holds for its rule."""
    if comparison.auditing:  # An audit lists old debt rule by rule.
        return None
    if finding.check == unused_permission.CHECK.name:
        return _unused_part(comparison, finding)
    if finding.check not in ASK_FOR_A_REASON:
        return None
    bare = unexplained(comparison)
    changes = [bare[held] for held in _permissions(comparison, finding) if held in bare]
    entries = _new_entries(changes)
    # An old rule that lost its comment or its `resourceNames` has a finding that says so.
    if not changes or bool(entries) == (finding.check == undocumented_rule.CHECK.name):
        return None
    return _Part(comparison, finding, [change.permission for change in changes], entries)


def _unused_part(comparison: Comparison, finding: Finding) -> _Part | None:
    permissions = _permissions(comparison, finding)
    verdicts = [comparison.usage.of(held) for held in permissions]
    if not verdicts or not all(verdict.usage == "unused" and verdict.certain for verdict in verdicts):
        return None
    added = _additions(comparison)
    changes = [added[held] for held in permissions if held in added]
    return _Part(comparison, finding, permissions, _new_entries(changes) if changes else _CALLS_REMOVED)


def _new_entries(changes: Iterable[Change]) -> Hashable:
    """Return what the rule's lists gained, or None for a new rule."""
    return frozenset(change.new_items for change in changes if change.new_items) or None


def _permissions(comparison: Comparison, finding: Finding) -> list[Permission]:
    """Return what writes the finding's grants: in its own rule, where another rule repeats one."""
    found: list[Permission] = []
    for grant in finding.grants:
        written = _written(comparison).get((finding.role, grant), [])
        found += [held for held in written if finding.rule in (held.rule, held.marker)] or written[:1]
    return list(dict.fromkeys(found))


@memoized
def _written(comparison: Comparison) -> dict[tuple[Ref | None, Grant], list[Permission]]:
    found: dict[tuple[Ref | None, Grant], list[Permission]] = {}
    for held in comparison.head.permissions:
        for grant in held.grants:
            found.setdefault((held.role, grant), []).append(held)
    return found


@memoized
def _additions(comparison: Comparison) -> dict[Permission, Change]:
    return {change.permission: change for change in comparison.added}


def _scope(part: _Part) -> Hashable:
    """Return what findings must share to fold. The roles for people on one kind come as a set."""
    role = None if part.is_for_people else part.finding.role
    return part.comparison, part.asks_for_a_comment, part.finding.severity, role


def _groups(parts: list[_Part]) -> Iterator[list[_Part]]:
    if parts[0].is_for_people:
        roles = grouped(parts, lambda part: part.finding.role).values()
        yield from _by_resource(list(roles))
        return
    rest = []
    for cause, alike in grouped(parts, lambda part: part.cause).items():
        if cause and len(alike) > 1:
            yield alike
        else:
            rest += [[part] for part in alike]
    by_resource = _by_resource(rest)
    yield from _by_run_of_markers(by_resource) if parts[0].asks_for_a_comment else by_resource


def _by_run_of_markers(groups: list[list[_Part]]) -> list[list[_Part]]:
    """Join the groups on adjacent markers of one named API group. A comment above the first covers them all."""
    joined: list[list[_Part]] = []
    for group in sorted(groups, key=_first_place):
        if joined and _continues(joined[-1], group):
            joined[-1] += group
        else:
            joined.append(group)
    return joined


def _first_place(group: Iterable[_Part]) -> Place:
    return min(part.finding.place for part in group)


def _continues(above: Sequence[_Part], below: Sequence[_Part]) -> bool:
    """The core group holds too much for one comment."""
    last = max(above, key=lambda part: part.finding.place)
    path, line = last.finding.place
    permissions = list(chain.from_iterable(part.permissions for part in (last, *below)))
    in_one_group = all(held.marker and held.group and held.group == permissions[0].group for held in permissions)
    return in_one_group and _first_place(below) == Place(path, line + 1)


def _by_resource(groups: list[list[_Part]]) -> list[list[_Part]]:
    """Join each group to one that has all of its resources, subresources aside."""
    joined: list[list[_Part]] = []
    by_parent: dict[Hashable, list[tuple[frozenset[Hashable], list[_Part]]]] = {}
    with_parents = [(frozenset[Hashable]().union(*(part.parents for part in group)), group) for group in groups]
    for parents, group in sorted(with_parents, key=lambda entry: -len(entry[0])):
        candidates = by_parent.get(parent(group[0].finding.grants[0]), [])[:_TRIED]
        if wider := next((other for theirs, other in candidates if parents <= theirs), None):
            wider += group
            continue
        joined.append(group)
        for one in parents:
            by_parent.setdefault(one, []).append((parents, group))
    return joined


def _folded(parts: list[_Part]) -> Finding:
    parts = sorted(parts, key=lambda part: (_is_on_subresources(part.finding), part.finding.place))
    comparison, first = parts[0].comparison, parts[0].finding
    grants: list[Grant] = []
    permissions: list[Permission] = []
    copies: set[Place] = set()
    for part in parts:
        grants += part.finding.grants
        permissions += part.permissions
        copies.update(part.finding.also)
    if parts[0].asks_for_a_comment:
        evidence, sites = called_in(comparison, permissions)
        title, detail = _request(parts, grants), evidence + _advice(parts, permissions)
    else:
        title, detail, sites = unused_permission.wording(comparison, permissions)
    places = sorted({part.finding.place for part in parts} - {first.place})
    detail += f" This finding also covers {places_in_words(places)}." if places else ""
    detail += f" The same holds in {places_in_words(sorted(copies))}." if copies else ""
    return replace(
        first,
        title=title,
        detail=with_values_file(comparison, detail),
        grants=tuple(dict.fromkeys(grants)),
        sites=sites,
        also=tuple(dict.fromkeys([*places, *sorted(copies)])),
        repeats=(),
        parts=tuple(part.finding for part in parts),
    )


def _is_on_subresources(finding: Finding) -> bool:
    return all("/" in str(grant.resource) for grant in finding.grants)


def _request(parts: Sequence[_Part], grants: Sequence[Grant]) -> str:
    """Return the title of a request for a comment."""
    if any(part.finding.check != undocumented_rule.CHECK.name for part in parts):
        return f"{summary(grants)} has no explanation"
    roles = list(dict.fromkeys(code(part.permissions[0].role.name) for part in parts))
    if parts[0].is_for_people:
        subject = f"The role {roles[0]} has" if len(roles) == 1 else f"The roles {series(roles)} have"
        return f"{subject} no explanation"
    return f"The rules for {summary(grants)} have no explanation"


def _advice(parts: Sequence[_Part], permissions: Sequence[Permission]) -> str:
    if parts[0].is_for_people:
        several = len({part.finding.role for part in parts}) > 1
        return f"Say who {'each' if several else 'it'} is for, in a comment above the role."
    if permissions[0].marker:
        one, each = "one comment above this marker", "a comment beside each marker"
    else:
        one, each = "one comment on this rule", "a comment on each rule"
    where = one if _first_explains_all(parts, permissions) else each
    return f"Say why {code(permissions[0].role.name)} needs it, in {where}."


def _first_explains_all(parts: Sequence[_Part], permissions: Sequence[Permission]) -> bool:
    """Return whether a comment on the first part would settle the others, as `bot.review.related` decides it."""
    in_a_run = all(_continues([above], [below]) for above, below in pairwise(parts))
    first, others = parts[0], permissions[len(parts[0].permissions) :]
    targets = {held.target for held in first.permissions}
    if any(held in risky(first.comparison) or held.target in targets for held in others):
        return False
    same_entries = all(first.cause and part.cause == first.cause for part in parts)
    return in_a_run or same_entries or all(part.parents <= first.parents for part in parts)
