"""Charts of other projects in a review. Only what the values in force render is compared, and each finding goes to the
line of the repository that causes it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.base.conditions import Condition, describe
from bot.base.prose import code, count
from bot.checks import (
    admin_binding,
    broken_upgrade,
    escalation,
    impersonation,
    missing_permission,
    sensitive_access,
    wildcard,
)
from bot.compare.changes import compare
from bot.model.charts import ForeignChart
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Install, NotChecked, Place, Unread
from bot.review.cluster_switches import left_to_the_cluster
from bot.review.in_force import in_force, without

# The other checks ask for a comment or a correction, which only the chart's own authors can make.
_FOR_WHOEVER_INSTALLS = {
    module.CHECK.name
    for module in (impersonation, admin_binding, wildcard, escalation, sensitive_access, broken_upgrade)
}
_VALUE_NAME = re.compile(r"\.Values(?:\.[\w-]+)+")


def compared(base: Install, head: Install, active_only: bool, auditing: bool = False) -> Comparison:
    """Return the comparison. With `active_only`, the repository's own roles count only as they are rendered, too."""
    if not (active_only or base.foreign or head.foreign):
        return compare(base, head, auditing)
    causes = _causes(base, head)
    undecided = () if active_only else tuple(left_to_the_cluster(base, head))
    base = _without_unknown(base, head)
    base, head = _rendered(base, active_only), _rendered(head, active_only)
    head = replace(head, not_checked=(*head.not_checked, *undecided, *_gone_unread(base, head)))
    return replace(compare(base, head, auditing), causes=causes)


def _without_unknown(base: Install, head: Install) -> Install:
    """Return the base, less the charts and their files that are unread in the head: those are not known to be gone."""
    charts = {chart.key for chart in head.foreign if not chart.was_read}
    files = set()
    for entry in head.unread:
        if chart := head.foreign_at(entry.place.path):
            files.add((chart.key, chart.inner(entry.place.path)))
    # A file that was read in part is still compared. Else all that it keeps would count as new.
    for path, _ in (*(role.place for role in head.roles), *(binding.role_place for binding in head.bindings)):
        if chart := head.foreign_at(path):
            files.discard((chart.key, chart.inner(path)))

    def is_unknown(path: str) -> bool:
        chart = base.foreign_at(path)
        return chart is not None and (chart.key in charts or (chart.key, chart.inner(path)) in files)

    return without(base, is_unknown)


def _rendered(install: Install, everything: bool) -> Install:
    fetched = tuple(f"{chart.root}/" for chart in install.foreign if chart.place)
    charts = [chart if chart.place or everything else replace(chart, left_off=frozenset()) for chart in install.foreign]
    rendered = in_force(install, lambda path: everything or path.startswith(fetched))
    unread = tuple(_at_version(install, entry) for entry in install.unread)
    return replace(rendered, unread=unread, foreign=tuple(charts))


def _at_version(install: Install, entry: Unread) -> Unread:
    """What a chart's own file hides is news when its version or its values change."""
    chart = install.foreign_at(entry.place.path)
    if chart is None or chart.place is None:
        return entry
    inputs = entry.inputs | {chart.place.path, *(value.place.path for value in chart.values.values())}
    return Unread(chart.place, f"in {chart.cite(*entry.place)}, {entry.reason}", inputs)


def _gone_unread(base: Install, head: Install) -> Iterator[NotChecked]:
    """An absent dependency that goes is named elsewhere."""
    staying = {chart.key for chart in head.foreign} | {one.dependency.key for one in base.unread if one.dependency}
    for chart in base.foreign:
        if chart.place and not chart.was_read and chart.key not in staying:
            reason = "its chart was not read, so the access that goes with it is not known"
            yield NotChecked(chart.place.path, None, f"the former release {code(chart.key)}", reason)


def _lines(head: Install) -> list[tuple[Place, Condition]]:
    lines: list[tuple[Place, Condition]] = []
    for held in head.permissions:
        lines += [(place, held.condition) for place in (held.place, held.rule, *(item.place for item in held.items))]
    for binding in head.bindings:
        lines += [(binding.place, binding.condition), (binding.role_place, binding.condition)]
    for role in head.roles:
        lines.append((role.place, role.condition))
        lines += [(label.place, label.condition) for label in role.labels]
    return lines


def _causes(base: Install, head: Install) -> dict[Place, Place]:
    """Map each line of a fetched chart that a finding can be about to the line that makes the chart render it."""
    lines = _lines(head)
    causes: dict[Place, Place] = {}
    for chart in head.foreign:
        earlier = next((old for old in base.foreign if old.key == chart.key), None)
        changed = _changed_values(earlier, chart)
        for place, condition in lines:
            if chart.place and chart.holds(place.path):
                cause = _tested_value(condition, changed) or _usual_cause(earlier, chart, changed)
                if causes.get(place, chart.place) == chart.place:
                    causes[place] = cause or chart.place
    return causes


def _changed_values(old: ForeignChart | None, new: ForeignChart) -> dict[str, Place]:
    before = old.values if old else {}
    changed = {
        name: one.place for name, one in new.values.items() if name not in before or before[name].text != one.text
    }
    return dict(sorted(changed.items(), key=lambda entry: entry[1]))


def _tested_value(condition: Condition, changed: dict[str, Place]) -> Place | None:
    """Return the line of a changed value that the condition tests, be it as a whole or in part."""
    if not changed:
        return None
    for tested in _VALUE_NAME.findall(describe(condition) or ""):
        for name, place in changed.items():
            if f"{name}.".startswith(f"{tested}.") or tested.startswith(f"{name}."):
                return place
    return None


def _usual_cause(old: ForeignChart | None, new: ForeignChart, changed: dict[str, Place]) -> Place | None:
    """Where the version is the same, it must be one of the chart's values."""
    if old is None or old.version != new.version:
        return None
    return next(
        (place for name, place in changed.items() if name.startswith((f"{new.scope}.", ".Values.global."))), None
    )


def for_whoever_installs(comparison: Comparison, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings, less those about another project's files that only that project can mend."""
    log = comparison.usage.log
    denied = {(denial.place, denial.account) for denial in (*log.refused, *log.taken_away)}
    for finding in findings:
        breaks_a_run = finding.check == missing_permission.CHECK.name and (finding.place, finding.subject) in denied
        if breaks_a_run or finding.check in _FOR_WHOEVER_INSTALLS or not comparison.head.foreign_at(finding.place.path):
            yield finding


def at_their_causes(findings: Iterable[Finding], comparisons: Sequence[Comparison]) -> tuple[Finding, ...]:
    """Return the findings, with each that is in a fetched chart on the line that causes it."""
    foreign = [comparison for comparison in comparisons if comparison.head.foreign]

    def origin(place: Place) -> tuple[ForeignChart | None, Place]:
        for comparison in foreign:
            if (chart := comparison.head.foreign_at(place.path)) and chart.place:
                return chart, comparison.causes.get(place, chart.place)
        return None, place

    moved = []
    for finding in findings:
        chart, place = origin(finding.place)
        if chart:
            detail = f"{finding.detail} It comes from {chart.cite(*finding.place)}."
            finding = replace(finding, place=place, rule=place, detail=detail)
        elif finding.rule and origin(finding.rule)[0]:
            finding = replace(finding, rule=place)
        moved.append(replace(finding, also=tuple(origin(other)[1] for other in finding.also)))
    return tuple(moved)


def chart_notices(comparisons: Iterable[Comparison]) -> Iterator[str]:
    for comparison in comparisons:
        for chart in comparison.head.foreign:
            old = next((old for old in comparison.base.foreign if old.key == chart.key), None)
            named = code(f"{chart.name} {chart.version}")
            if old and chart.was_read and not old.was_read:
                yield f"The chart before {named} could not be read, so all that this one grants counts as new."
            if chart.left_off and (old is None or (old.version, old.left_off) != (chart.version, chart.left_off)):
                new = f", {len(chart.left_off - old.left_off) or 'none'} of them new" if old else ""
                yield f"These values leave off {count(len(chart.left_off), 'permission')} of {named}{new}."
