"""`drift`: a pull request changes one description of a program's access, and leaves another behind."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.base.conditions import describe, without
from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.checks.check import Check
from bot.checks.ineffective_rule import ineffective
from bot.checks.missing_permission import new_gaps
from bot.checks.modes import added_to_one_mode
from bot.compare.descriptions import Description, Form, Stated
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import Finding, Severity
from bot.model.rbac import Grant, NotChecked, Permission, Place, is_unknown
from bot.model.wording import grants_of, summary

_REGENERATE = "Run controller-gen (`make manifests`) and commit the result"


class _Lag(NamedTuple):
    leader: Description
    permission: Permission  # the leader's: the base's if it is removed
    grant: Grant
    added: bool
    laggard: Description


def drift(comparison: Comparison) -> Iterator[Finding]:
    """Within one install, only a chart's modes can disagree. `between_descriptions` compares installs."""
    return added_to_one_mode(CHECK, comparison)


def between_descriptions(families: Sequence[Sequence[Description]], auditing: bool) -> Iterator[Finding]:
    """A review reports where they agreed and no longer do. An audit notes the differences that there are."""
    lags: list[_Lag] = []
    for family in families:
        if auditing:
            yield from _old_differences(family)
        else:
            lags += _lags(family)
        yield from _switched_off(family, auditing)
    for group in grouped(lags, _one_finding).values():
        yield _finding(group)


def ungenerated(families: Sequence[Sequence[Description]]) -> Iterator[NotChecked]:
    """Yield each new marker that has reached no role. It changes access, and no other check has seen it."""
    for markers, *others in families:
        if markers.form is not Form.MARKERS:
            continue
        found: dict[Place, list[Grant]] = {}
        for permission, grant, added in _changes(markers):
            if added and not any(other.after.states(grant) for other in others):
                found.setdefault(permission.place, []).append(grant)
        for (path, line), grants in found.items():
            yield NotChecked(path, line, f"the marker for {summary(grants)}", "it is in no generated role yet")


def _one_finding(lag: _Lag) -> tuple[bool, object]:
    """An addition is told where it is written, a removal once for all, and so is what concerns a bundle."""
    is_note = Form.BUNDLE in (lag.leader.form, lag.laggard.form)
    if is_note:
        return lag.added, (lag.leader, Form.BUNDLE)
    return lag.added, lag.permission.rule if lag.added else lag.leader


def _lags(family: Sequence[Description]) -> Iterator[_Lag]:
    """Of the descriptions that make one change, the first leads."""
    led: set[tuple[Grant, bool]] = set()
    for leader in family:
        changes = [change for change in _changes(leader) if (change[1]._replace(name=None), change[2]) not in led]
        led.update((grant._replace(name=None), added) for _, grant, added in changes)
        for permission, grant, added in changes:
            for laggard in family:
                lag = _Lag(leader, permission, grant, added, laggard)
                if laggard is not leader and _is_behind(lag, family) and not _is_excused(lag):
                    yield lag


def _changes(description: Description) -> Iterator[tuple[Permission, Grant, bool]]:
    """Yield each grant that it gains (True) or loses. What a chart has behind a switch is the chart's own affair."""
    before, after = description.before, description.after
    for added, here, there in ((True, after, before), (False, before, after)):
        for permission in here.own:
            if is_unknown(permission.group, permission.resource, permission.verb):
                continue
            if description.form is Form.CHART and added and not _is_unswitched(permission, description):
                continue
            yield from ((permission, grant, added) for grant in permission.grants if not there.states(grant))


def _is_unswitched(permission: Permission, chart: Description) -> bool:
    return permission.active and not _own_switches(permission, chart)


def _own_switches(permission: Permission, chart: Description) -> str | None:
    """Describe the switches that the permission is behind, and its chart's main role is not."""
    roles = access(chart.comparisons[0].head).roles(chart.role)
    return describe(without(permission.condition, roles[0].condition))


def _is_behind(lag: _Lag, family: Sequence[Description]) -> bool:
    leader, _, grant, added, laggard = lag
    if max(leader.form, laggard.form) <= Form.GENERATED:  # These agree to the letter.
        if added and _is_an_excerpt(laggard, family):
            return False
        return laggard.before.states(grant) == laggard.after.states(grant) != added
    # The generated role follows the markers, so they are what lags.
    if laggard.form is Form.GENERATED:
        return False
    if leader.form is Form.GENERATED and family[0].before.states(grant) == added:  # It only catches up.
        return False
    one, other = _with_its_holder(leader, family), _with_its_holder(laggard, family)
    if added:
        had_it = one.before.holdings(grant) or other.before.holdings(grant)
        return not (had_it or other.after.holdings(grant) or laggard.after.holdings(grant))
    beside = [held for held in one.after.holdings(grant) if held not in one.after.own]
    return not (beside or leader.after.holdings(grant)) and bool(_stating(laggard.after, grant))


def _is_an_excerpt(description: Description, family: Sequence[Description]) -> bool:
    """Beside the whole generated role, a build may write parts of it, such as one for each platform."""
    if description.form is not Form.GENERATED:
        return False
    claimed = _grants(family[0].before.own)
    whole = [part for part in family if part.form is Form.GENERATED and all(map(part.before.states, claimed))]
    return bool(whole) and description not in whole


def _stating(stated: Stated, grant: Grant) -> list[Permission]:
    """Return the permissions that spell out the grant. A wildcard that covers it is an old difference."""
    return [held for held in stated.holdings(grant) if (held.target, held.verb) == (grant.target, grant.verb)]


def _is_excused(lag: _Lag) -> bool:
    """Return whether another check reports it, or the source shows that the one left behind is right."""
    if not lag.added:
        return _is_missing(lag.leader, lag.grant) or "used" in _verdicts(lag.laggard, lag.grant, Form.CHART)
    # A marker that is not in the role yet has no other finding.
    is_unreported = lag.leader.form is Form.MARKERS and lag.laggard.form is Form.GENERATED
    if not is_unreported and ineffective(lag.permission, lag.leader.comparisons[0].kinds):
        return True
    is_needless = lag.laggard.form >= Form.CHART and _verdicts(lag.leader, lag.grant, Form.MARKERS) == {"unused"}
    return is_needless or _is_missing(lag.laggard, lag.grant)


def _verdicts(description: Description, grant: Grant, form: Form) -> set[str]:
    """Return what the source says of the grant there, if the description has that form."""
    found: set[str] = set()
    if description.form is not form:
        return found
    written = _stating(description.after, grant)
    lines = {permission.place for permission in written}
    for comparison in description.comparisons:
        for permission, verdict in comparison.usage.verdicts.items():
            is_generated = permission.marker in lines and permission.grants[0] == grant
            if is_generated or permission in written:
                found.add(verdict.usage)
    return found


def _is_missing(description: Description, grant: Grant) -> bool:
    """Return whether `missing-permission` speaks of this resource there."""
    for comparison in description.comparisons:
        if any(new.severity != "note" and new.gap.grant.target == grant.target for new in new_gaps(comparison)):
            return True
    return False


def _finding(lags: Sequence[_Lag]) -> Finding:
    leader, permission, _, added, first = lags[0]
    laggards = [lag.laggard for lag in lags]
    grants = tuple(dict.fromkeys(lag.grant for lag in lags))
    # A removed line is no place for a comment, and a bundle's lag is the bundle's.
    place = permission.place if added and first.form is not Form.BUNDLE else _line_in(first, lags[0].grant)
    change = "is added to" if added else "is removed from"
    return _made(
        leader,
        CHECK.finding(
            place,
            f"{summary(grants)} {change} {_name(leader)}, but not {series(map(_name, laggards), 'or', most=3)}",
            " ".join(dict.fromkeys(map(_advice, lags))),
            severity="note" if Form.BUNDLE in (leader.form, first.form) else None,
            role=leader.role,
            grants=grants,
        ),
    )


def _made(description: Description, finding: Finding) -> Finding:
    return replace(finding, install=description.comparisons[0].head.root)


def _line_in(description: Description, grant: Grant) -> Place:
    return next((held.place for held in _stating(description.after, grant)), description.place)


def _name(description: Description) -> str:
    if description.form is Form.MARKERS:
        return "the markers"
    if description.form is Form.CHART:
        return f"the chart {code(description.comparisons[0].head.root or '.')}"
    return code(description.place.path)


def _advice(lag: _Lag) -> str:
    laggard, added = lag.laggard, lag.added
    if laggard.form is Form.MARKERS:
        edit = "Add a `+kubebuilder:rbac` marker for it" if added else "Remove it from its `+kubebuilder:rbac` marker"
        return f"The markers lag, and the role is generated from them. {edit}, and run `make manifests`."
    if laggard.form is Form.GENERATED:
        return f"The generated role lags. {_REGENERATE}."
    if laggard.form is Form.CHART:
        if added:
            return f"The chart lags. Add it to {code(laggard.role.name)} in {code(laggard.place.path)}."
        paths = [held.place.path for held in _stating(laggard.after, lag.grant)]
        return f"The chart lags. Remove it from {series(map(code, paths))}."
    return "The bundle lags. Build it anew (`make bundle`, `make build-installer`), now or for the next release."


def _old_differences(family: Sequence[Description]) -> Iterator[Finding]:
    """Compare each description with the first, which the others follow."""
    first = family[0]
    for other in family[1:]:
        if _is_an_excerpt(other, family):
            continue
        lacks, more = _differences(family, other)
        lacks = [grant for grant in lacks if not _is_missing(other, grant)]
        if not lacks and not more:
            continue
        sentences = [f"It lacks {summary(lacks)}."] if lacks else []
        sentences += [f"It alone has {summary(more)}."] if more else []
        sentences.append(f"{_REGENERATE}." if other.form is Form.GENERATED else "Align them, unless that is meant.")
        name = _name(other)
        title = f"{name[0].upper()}{name[1:]} differs from {_name(first)}"
        detail, grants = " ".join(sentences), (*lacks, *more)
        yield _made(other, CHECK.finding(other.place, title, detail, severity="note", role=other.role, grants=grants))


def _differences(family: Sequence[Description], other: Description) -> tuple[list[Grant], list[Grant]]:
    """Return what it lacks of the family's first description, and what it has besides."""
    first = family[0].after
    if other.form is Form.GENERATED:
        lacks = [grant for grant in _grants(first.own) if not other.after.states(grant)]
        return lacks, [grant for grant in _grants(other.after.own) if not first.states(grant)]
    holder = _with_its_holder(family[0], family).after
    lacks = [grant for grant in _grants(first.own) if not other.after.holdings(grant)]
    in_force = _grants(permission for permission in other.after.own if permission.active)
    return lacks, [grant for grant in in_force if not (holder.holdings(grant) or first.holdings(grant))]


def _with_its_holder(description: Description, family: Sequence[Description]) -> Description:
    """Markers do not show what their holder has through other roles. The generated role's install does."""
    return family[1] if description.form is Form.MARKERS else description


def _grants(permissions: Iterable[Permission]) -> tuple[Grant, ...]:
    return grants_of(held for held in permissions if not is_unknown(held.group, held.resource, held.verb))


def _switched_off(family: Sequence[Description], auditing: bool) -> Iterator[Finding]:
    """Yield what the markers always give, and a chart only behind a switch that is off."""
    markers = family[0]
    charts = [chart for chart in family if chart.form is Form.CHART and markers.form is Form.MARKERS]
    for chart in charts:
        if not any(permission.active for permission in chart.after.own):
            continue
        found: dict[tuple[Place, str, Severity], list[Grant]] = {}
        for grant in _grants(markers.after.own):
            was_off = markers.before.states(grant) and _is_off(chart.before, grant)
            if _is_off(chart.after, grant) and (auditing or not was_off):
                holdings = chart.after.holdings(grant)
                switch = _own_switches(holdings[0], chart)
                if switch and (severity := _how_grave(chart, holdings, grant, auditing)):
                    found.setdefault((holdings[0].rule, switch, severity), []).append(grant)
        for (rule, switch, severity), grants in found.items():
            finding = CHECK.finding(
                rule,
                f"The markers always give {summary(grants)}, and the chart only behind a switch that is off",
                f"With its values as they are, the chart withholds this: it takes {code(switch)}. "
                "Move the rule out of the condition, unless that switch also turns the calls off.",
                severity=severity,
                role=chart.role,
                grants=tuple(grants),
                rule=rule,
            )
            yield _made(chart, finding)


def _is_off(stated: Stated, grant: Grant) -> bool:
    holdings = stated.holdings(grant)
    return bool(holdings) and not any(permission.active for permission in holdings)


def _how_grave(chart: Description, holdings: Sequence[Permission], grant: Grant, auditing: bool) -> Severity | None:
    """A warning, unless the source shows that the program does without it. An audit warns only of a sure need."""
    comparison = chart.comparisons[0]
    usage = comparison.usage
    if _is_missing(chart, grant) or any(gap.grant == grant for gap in usage.mode_gaps):
        return None
    if any(gap.grant == grant._replace(name=None) for gap in usage.conditional):
        return "warning"
    if any(usage.of(permission).usage != "unknown" for permission in holdings):
        return None
    return "note" if auditing else "warning"


CHECK = Check("drift", drift, severity="warning")
