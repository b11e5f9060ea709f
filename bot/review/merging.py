"""One finding for one cause, however many installs have it. This comes last, and only shortens the report."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.base.prose import code, series
from bot.checks import unused_permission
from bot.checks.unexplained import ASK_FOR_A_REASON, unexplained
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import SEVERITIES, Finding
from bot.model.rbac import Binding, Grant, Permission, Place, Ref, Role
from bot.review.copies import conferred_by
from bot.review.twins import Rank, Source, Twins, nameless

_TRIED = 50
_PLACES_IN_A_MESSAGE = 20
# Why a grant is there, and whether the source needs it, is the same in every mode. How dangerous it is, is not.
_AT_ANY_SCOPE = (*ASK_FOR_A_REASON, unused_permission.CHECK.name)


@dataclass(eq=False)
class _Told:
    """A finding, with what it is about in terms that hold in every install."""

    comparison: Comparison
    finding: Finding
    home: Place  # of its role or binding, where the finding itself may be on a line of source
    source: Source
    points: dict[Hashable, list[str]]  # one for each grant, with its `resourceNames`
    repeats: list["_Told"] = field(default_factory=list)


def merged(findings: Iterable[tuple[Comparison, Finding]], twins: Twins) -> list[tuple[Comparison, Finding]]:
    """Return the findings, less each that others say in full and as severely. Those name its place."""
    candidates = [_told(comparison, finding, twins) for comparison, finding in findings]
    candidates.sort(key=_precedence)
    kept: list[_Told] = []
    by_point: dict[Hashable, list[_Told]] = {}
    for told, *on_its_line in grouped(candidates, lambda told: _line(told.finding)).values():
        # One line is one edit, though a switch or an overlay may give it to several holders.
        as_severe = [told, *(other for other in on_its_line if other.finding.severity == told.finding.severity)]
        originals = next(filter(None, (_originals(one, by_point) for one in as_severe)), [])
        for original in originals:
            original.repeats += [told, *on_its_line]
        if originals:
            continue
        kept.append(told)
        told.repeats += on_its_line
        for other in on_its_line:
            told.points = other.points | told.points
        for point in told.points:
            by_point.setdefault(point, []).append(told)
    return [(told.comparison, _with_places(told)) for told in kept]


def places_in_words(places: Iterable[Place]) -> str:
    return series((code(f"{path}:{line}") for path, line in places), most=_PLACES_IN_A_MESSAGE)


def _precedence(told: _Told) -> tuple[int, int, bool, Rank]:
    """Lowest for the most severe, then for the file that a person edits, and for the mode that is in force."""
    rank, role = told.source.rank, told.source.role
    return SEVERITIES.index(told.finding.severity), rank.authorship, role is not None and not role.active, rank


def _line(finding: Finding) -> Hashable:
    """Return a key that is equal where overlays have one finding on a file that they share."""
    grants = tuple(grant.written for grant in finding.grants)
    return finding.check, finding.place, grants, finding.subject and finding.subject.written


def _originals(told: _Told, by_point: dict[Hashable, list[_Told]]) -> list[_Told]:
    """Return the earlier findings that together make each of this one's points, or none if one is left."""
    found = []
    for point, names in told.points.items():
        for other in by_point.get(point, [])[:_TRIED]:
            if told.source.may_repeat(other.source) and told.source.same_names(
                names, other.source, other.points[point]
            ):
                found.append(other)
                break
        else:
            return []
    return list(dict.fromkeys(found))


def _told(comparison: Comparison, finding: Finding, twins: Twins) -> _Told:
    head = comparison.head
    role = _role_of(comparison, finding)
    binding = _bindings_by_line(comparison).get((finding.place, finding.subject))
    home = binding.role_place if binding else role.place if role else finding.place
    holders: Hashable
    if binding:
        holders = twins.of_binding(comparison, binding)
    elif finding.subject:
        holders = twins.of_subject(comparison, finding.subject)
    elif role and finding.check in _AT_ANY_SCOPE:
        holders = twins.in_any_mode(twins.of_role(comparison, role))
    elif role:
        holders = twins.of_role(comparison, role)
    else:
        holders = finding.place

    points = _points(comparison, finding, holders)
    if not points:
        points[finding.check, holders, conferred_by(head, binding.role) if binding else finding.title] = []
    source = Source(head, home.path, role if finding.check in _AT_ANY_SCOPE else None)
    return _Told(comparison, finding, home, source, points)


def _points(comparison: Comparison, finding: Finding, holders: Hashable) -> dict[Hashable, list[str]]:
    check, grants = finding.check, finding.grants
    if check in ASK_FOR_A_REASON:
        check = ASK_FOR_A_REASON[0]
        grants = tuple(grant for grant in grants if (finding.role, grant) in _bare(comparison)) or grants
    points: dict[Hashable, list[str]] = {}
    for grant, alike in grouped(grants, nameless).items():
        names = [one.name for one in alike if one.name is not None]
        points[check, holders, grant] = names if len(names) == len(alike) else []
    return points


def _role_of(comparison: Comparison, finding: Finding) -> Role | None:
    """Plain manifests may have several roles of one name, each in its own file."""
    roles = access(comparison.head).roles(finding.role) if finding.role else []
    in_its_file = [role for role in roles if role.place.path == finding.place.path]
    generated = [role for role in roles if any(held.marker == finding.place for held in role.permissions)]
    return next(iter(in_its_file or generated or roles), None)


@memoized
def _bindings_by_line(comparison: Comparison) -> dict[tuple[Place, Ref | None], Binding]:
    found: dict[tuple[Place, Ref | None], Binding] = {}
    for binding in comparison.head.bindings:
        for place in binding.place, binding.role_place:
            # Where a switch picks the binding's kind, the finding is about the wider one.
            if (place, binding.subject) not in found or binding.cluster_wide:
                found[place, binding.subject] = binding
    return found


@memoized
def _bare(comparison: Comparison) -> set[tuple[Ref | None, Grant]]:
    """Return each role and grant that lacks a reason."""
    found: set[tuple[Ref | None, Grant]] = set()
    for permission, change in unexplained(comparison).items():
        found.update((permission.role, grant) for grant in change.grants)
    return found


def _with_places(told: _Told) -> Finding:
    if not told.repeats:
        return told.finding
    places = _other_places(told)
    finding = _best_informed(told)
    detail = finding.detail
    if places:
        detail += f" The same holds in {places_in_words(places)}."
    repeats = tuple(repeat.finding for repeat in told.repeats)
    return replace(told.finding, title=finding.title, detail=detail, also=places, repeats=repeats)


def _best_informed(told: _Told) -> Finding:
    """A generated role that nothing binds is there to be copied. The copy that is bound knows who holds the risk."""
    own = told.finding
    if own.check in _AT_ANY_SCOPE or _is_bound(told):
        return own
    for repeat in told.repeats:
        other = repeat.finding
        if (other.check, other.severity, other.grants) == (own.check, own.severity, own.grants) and _is_bound(repeat):
            return other
    return own


def _is_bound(told: _Told) -> bool:
    role = _role_of(told.comparison, told.finding)
    return role is None or bool(access(told.comparison.head).reach(role))


def _other_places(told: _Told) -> tuple[Place, ...]:
    """Two installs may have their finding on one line of source. Then the other's rule is named, or its role."""
    places = set()
    for repeat in told.repeats:
        if repeat.finding.place != told.finding.place:
            places.add(repeat.finding.place)
        elif repeat.home.path != told.home.path:
            places.update(_generated_rules(repeat) or [repeat.home])
    return tuple(sorted(places | _generated_rules(told))) if places else ()


def _generated_rules(told: _Told) -> set[Place]:
    """Return the rules that the finding's marker yields for its grants."""
    grants = set(told.finding.grants)
    generated = _by_marker(told.comparison).get((told.finding.role, told.finding.place), ())
    return {held.rule for held in generated if not grants.isdisjoint(held.grants)}


@memoized
def _by_marker(comparison: Comparison) -> dict[tuple[Ref | None, Place | None], list[Permission]]:
    return grouped(comparison.head.permissions, lambda held: (held.role, held.marker))
