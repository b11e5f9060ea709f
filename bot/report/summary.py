"""The summary of a review or an audit: the verdict, the findings, then a table for each role."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from bot.base.conditions import describe, implies
from bot.base.grouping import grouped
from bot.base.prose import code, count, series
from bot.model.comparison import Change, Comparison, Installed
from bot.model.findings import SEVERITIES
from bot.model.rbac import Install, NotChecked, Permission, Place, Ref, Unread
from bot.model.result import Review
from bot.model.wording import named
from bot.report import reuse
from bot.report.folding import folded
from bot.report.logged import candidates, log_notices
from bot.report.overview import USAGES, overview, usages
from bot.report.page import Aside, Block, Bullets, Conclusion, Findings, Grid, Heading, Prose, Table, at, site_of
from bot.report.table import RoleTable, tables, when

_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
_GRID_COLUMNS = 14
_NOT_CHECKED_LINES = 15
_USAGE_PRECEDENCE = ("used", "unknown", "unused")  # for permissions that share a cell of the grid
_DONE = {"added": "added", "removed": "removed", "condition": "switched"}


def conclusion(review: Review) -> Conclusion:
    """Return the opening line: how many findings there are, and how much was audited or changed."""
    severities = Counter(finding.severity for finding in review.findings)
    present = [severity for severity in SEVERITIES if severities[severity]]
    problems = [count(severities[severity], severity) for severity in present]
    worst = present[0] if present else None
    if review.unread:
        problems.append(count(len({entry.place.path for entry in review.unread}), "file") + " not fully read")
        worst = "error"
    if review.not_checked:
        problems.append(count(len({entry.path for entry in review.not_checked}), "file") + " not checked")
        worst = "error" if review.incomplete else worst or "note"
    name = "RBAC audit" if review.auditing else "RBAC review"
    totals = _audit_totals(review) if review.auditing else _change_totals(review)
    return Conclusion(f"{name}: {series(problems) or 'no findings'}", f"{totals}.", worst)


def _audit_totals(review: Review) -> str:
    """Return words such as "9 permissions in 2 roles: 6 used, 2 unused, 1 unknown"."""
    verdicts = usages(review)
    roles: set[tuple[str, Ref]] = set()
    for comparison in review.installs:
        roles.update((comparison.head.root, change.permission.role) for change in comparison.changes)
    totals = f"{count(verdicts.total(), 'permission')} in {count(len(roles), 'role')}"
    if verdicts["used"] or verdicts["unused"]:
        totals += ": " + ", ".join(f"{verdicts[usage]} {usage}" for usage in USAGES)
    return totals


def _change_totals(review: Review) -> str:
    """Return words such as "2 permissions added, 1 binding removed"."""
    permissions, bindings = Counter[str](), Counter[str]()
    labels = repeated = 0
    for comparison in review.installs:
        permissions.update(change.kind for change in _beyond_repeats(comparison))
        repeated += len({change.permission.role for change in comparison.changes if change.repeat})
        bindings.update(change.kind for change in comparison.bindings)
        labels += len(comparison.aggregations)
    parts = [f"{count(repeated, 'role')} repeated for another mode"] if repeated else []
    for noun, kinds in (("permission", permissions), ("binding", bindings)):
        parts += [f"{count(kinds[kind], noun)} {done}" for kind, done in _DONE.items() if kinds[kind]]
    if labels:
        parts.append(f"{count(labels, 'aggregation label')} added")
    parts += reuse.totals(review.installs)
    if parts:
        return ", ".join(parts)
    return "The rest leaves access as it was" if review.unread or review.not_checked else "No change to access"


def _beyond_repeats(comparison: Comparison) -> Iterator[Change]:
    """Yield the changes, less a role's repeat for another mode and the switch that turns the original off there."""
    originals = {change.repeat.original for change in comparison.changes if change.repeat}
    for change in comparison.changes:
        held, before = change.permission, change.before
        makes_way = before and held.role in originals and implies(held.condition, before.condition)
        if not change.repeat and not makes_way:
            yield change


def summary(review: Review) -> Iterator[Block]:
    yield conclusion(review)
    yield from map(Prose, review.settings_notices)
    if review.auditing:
        yield from overview(review)
    yield from map(Prose, log_notices(review))
    yield from unread_files(review.unread)
    if review.auditing:
        yield from folded(review.findings)
    elif review.findings:
        yield Findings(review.findings)
    yield from not_checked(review.not_checked)
    yield from candidates(review)
    yield from role_tables(review)
    yield from asides(review)


def unread_files(unread: Sequence[Unread], linked: bool = True) -> Iterator[Block]:
    """Yield a heading and a list of what was not read, or nothing if all was."""
    if not unread:
        return
    items = []
    for entry in unread:
        where = code(f"{entry.place.path}:{entry.place.line}")
        items.append(Prose(f"{where}: {entry.reason}.", [site_of(entry.place)] if linked else ()))
    yield Heading(Prose("Not read"))
    yield Bullets(items)


def not_checked(entries: Sequence[NotChecked]) -> Iterator[Block]:
    """Yield a heading and a list of what was not checked, or nothing if all was."""
    if not entries:
        return
    groups = list(grouped(entries, lambda entry: (entry.what, entry.reason, entry.urgent)).values())
    items = []
    for alike in groups[:_NOT_CHECKED_LINES]:
        where = series((code(f"{one.path}:{one.line}" if one.line else one.path) for one in alike), most=3)
        sites = [site_of(Place(one.path, one.line)) for one in alike[:4] if one.line]
        items.append(Prose(f"{where}: {alike[0].what}: {alike[0].reason}.", sites))
    if rest := sum(map(len, groups[_NOT_CHECKED_LINES:])):
        items.append(Prose(f"And {rest} more, which `--format json` lists."))
    yield Heading(Prose("Not checked"))
    yield Bullets(items)


def role_tables(review: Review) -> Iterator[Block]:
    """Yield each role's heading and table. In an audit, a grid of its usage stands between them."""
    by_install = [(comparison, tables(review, comparison)) for comparison in review.installs]
    several_installs = sum(bool(its_tables) for _, its_tables in by_install) > 1
    header = ("Rule", "Usage" if review.auditing else "Change", "Reason")
    for comparison, its_tables in by_install:
        install = f" · {code(comparison.head.root or '.')}" if several_installs else ""
        if comparison.head.values_file:
            install = f" · with {code(comparison.head.values_file)}"
        permissions = grouped((change.permission for change in comparison.changes), lambda held: held.role)
        for table in its_tables:
            yield Heading(Prose(_title(table, comparison.head) + install))
            yield from _installed(comparison, table)
            if table.origin:
                yield Aside(table.origin)
            if review.auditing and table.ref in permissions:
                yield _grid(comparison, permissions[table.ref])
            yield Table(header, table.rows)
            yield from _hooks(table)
        if review.auditing:
            yield from _hooks_of_empty_roles(comparison, its_tables)


def _installed(comparison: Comparison, table: RoleTable) -> Iterator[Block]:
    """Yield a line on the overlays that build the role's rows, unless it is one that keeps the role's name."""
    installed: list[Installed] = []
    for change in comparison.changes:
        if change.permission.role == table.ref:
            installed += change.installed
    by_name = grouped(dict.fromkeys(installed), lambda entry: entry.role.name)
    if len({entry.install for entry in installed}) > 1 or by_name.keys() - {table.ref.written.name}:
        overlays = {name: series((code(one.install or ".") for one in by_name[name]), most=3) for name in by_name}
        yield Aside(f"Installed as {series((f'{code(name)} by {overlays[name]}' for name in overlays), most=4)}.")


def _title(table: RoleTable, install: Install) -> str:
    title = named(table.ref._replace(name=table.ref.written.name))
    if table.ref.namespace not in (None, "default"):
        title += f" in {code(table.ref.namespace)}"
    if table.roles and all(role.place.path in install.unlisted for role in table.roles):
        title += " (not installed)"
    if table.gone:
        title += " (removed)"
    elif table.new:
        title += " (new)"
    if len(table.roles) == 1 and describe(table.roles[0].condition):
        title += f",{when(table.roles[0].condition, table.roles[0].active, install)}"
    return title


def _hooks(table: RoleTable) -> Iterator[Block]:
    """Yield a line for each value through which users can add rules to the role."""
    if table.gone:
        return
    for role in table.roles:
        for hook in role.hooks:
            yield at(f"Users can add rules through {code(hook.value)} (", hook.place, ").")


def _hooks_of_empty_roles(comparison: Comparison, shown: Sequence[RoleTable]) -> Iterator[Block]:
    listed = {table.ref for table in shown}
    for role in comparison.head.roles:
        if role.rules or role.ref in listed:
            continue
        for hook in role.hooks:
            yield at(f"Users can add rules to {code(role.ref.name)} through {code(hook.value)} (", hook.place, ").")


def _grid(comparison: Comparison, permissions: Sequence[Permission]) -> Grid:
    cells: dict[str, dict[str, str]] = {}
    for held in permissions:
        row = cells.setdefault(held.target, {})
        usage = comparison.usage.of(held).usage
        row[held.verb] = min(usage, row.get(held.verb, usage), key=_USAGE_PRECEDENCE.index)
    present = dict.fromkeys(held.verb for held in permissions)
    usual = [verb for verb in _VERBS if verb in present]
    unusual = [verb for verb in present if verb not in _VERBS]
    verbs = (usual + unusual)[:_GRID_COLUMNS]
    return Grid(verbs, [(target, [row.get(verb, "") for verb in verbs]) for target, row in cells.items()])


def asides(review: Review) -> Iterator[Block]:
    yield from map(Aside, review.notices)
    yield from also_in_copies(review)


def also_in_copies(review: Review) -> Iterator[Block]:
    shown = _files(review.installs)
    copies = [code(path) for path in sorted(_files(review.copies) - shown)]
    if copies := [*copies, *_copied_roles(review, shown)]:
        what = "roles are" if review.auditing else "change is"
        yield Aside(f"The same {what} also in {count(len(copies), 'copy', 'copies')}: {series(copies, most=3)}.")


def _copied_roles(review: Review, files: Collection[str]) -> list[str]:
    """Return the roles in these files that have no table, as where only a chart's other mode has one."""
    with_tables: set[tuple[str, Ref]] = set()
    for comparison in review.installs:
        with_tables.update(map(_file_and_role, comparison.changes))
    copied: set[tuple[str, Ref]] = set()
    for comparison in review.copies:
        copied.update(map(_file_and_role, comparison.changes))
    return sorted({f"{named(role)} in {code(path)}" for path, role in copied - with_tables if path in files})


def _file_and_role(change: Change) -> tuple[str, Ref]:
    return change.permission.rule.path, change.permission.role.written._replace(namespace=None)


def _files(comparisons: Sequence[Comparison]) -> set[str]:
    """Return the files in which these installs changed."""
    paths: set[str] = set()
    for comparison in comparisons:
        paths |= comparison.changed_files
    return paths
