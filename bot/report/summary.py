"""The summary of a review or an audit: the verdict, the findings, then a table for each role."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bot.base.conditions import describe
from bot.base.grouping import grouped
from bot.base.prose import code, count, series
from bot.model.comparison import Comparison
from bot.model.findings import SEVERITIES
from bot.model.rbac import Permission
from bot.model.result import Review
from bot.model.wording import named
from bot.report.page import Aside, Block, Bullets, Findings, Grid, Heading, Prose, Table, Verdict, at, site_of
from bot.report.table import RoleTable, tables, when

_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
_GRID_COLUMNS = 14


def verdict(review: Review) -> Verdict:
    severities = Counter(finding.severity for finding in review.findings)
    problems = [count(severities[severity], severity) for severity in SEVERITIES if severities[severity]]
    if review.unread:
        problems.append(count(len({entry.place.path for entry in review.unread}), "file") + " not fully read")
    worst = "error" if review.unread else next((severity for severity in SEVERITIES if severities[severity]), None)
    changes = [change for install in review.installs for change in install.changes]
    if review.auditing:
        usages = Counter(i.usage.of(change.permission).usage for i in review.installs for change in i.changes)
        roles = {(i.head.root, change.permission.role) for i in review.installs for change in i.changes}
        facts = f"{count(len(changes), 'permission')} in {count(len(roles), 'role')}"
        if usages.keys() - {"unknown"}:
            facts += ": " + ", ".join(f"{usages[usage]} {usage}" for usage in ("used", "unused", "unknown"))
    else:
        kinds = Counter[str](change.kind for change in changes)
        bindings = Counter[str](change.kind for install in review.installs for change in install.bindings)
        done = {"added": "added", "removed": "removed", "condition": "switched"}
        parts = [f"{count(kinds[kind], 'permission')} {word}" for kind, word in done.items() if kinds[kind]]
        parts += [f"{count(bindings[kind], 'binding')} {word}" for kind, word in done.items() if bindings[kind]]
        if labels := sum(len(install.aggregations) for install in review.installs):
            parts.append(f"{count(labels, 'aggregation label')} added")
        facts = ", ".join(parts) or ("No change to access" + (" in what was read" if review.unread else ""))
    name = "RBAC audit" if review.auditing else "RBAC review"
    return Verdict(f"{name}: {series(problems) or 'no findings'}. {facts}.", worst)


def summary(review: Review) -> Iterator[Block]:
    yield verdict(review)
    yield from map(Prose, review.settings_notices)
    if review.unread:
        yield Heading(Prose("Not read"))
        yield Bullets(
            [Prose(f"{code(f'{e.place.path}:{e.place.line}')}: {e.reason}.", [site_of(e.place)]) for e in review.unread]
        )
    if review.findings:
        yield Findings(review.findings)
    yield from role_tables(review)
    yield from asides(review)


def role_tables(review: Review) -> Iterator[Block]:
    found = [(comparison, tables(review, comparison)) for comparison in review.installs]
    several = sum(bool(its_tables) for _, its_tables in found) > 1
    header = ("Rule", "Usage" if review.auditing else "Change", "Reason")
    for comparison, its_tables in found:
        shown = grouped((change.permission for change in comparison.changes), lambda held: held.role)
        for table in its_tables:
            yield Heading(Prose(_title(table) + (f" · {code(comparison.head.root or '.')}" if several else "")))
            if review.auditing and table.ref in shown:
                yield _grid(comparison, shown[table.ref])
            yield Table(header, [(Prose(row.rule), Prose(row.change), row.reason) for row in table.rows])
            for hook in (hook for role in table.roles if not table.gone for hook in role.hooks):
                yield at(f"Users can add rules through {code(hook.value)} (", hook.place, ").")
        if review.auditing:
            yield from _ruleless(comparison, its_tables)


def _title(table: RoleTable) -> str:
    ref, role = table.ref, table.roles[0] if len(table.roles) == 1 else None
    title = named(ref) + (f" in {code(ref.namespace)}" if ref.namespace not in (None, "default") else "")
    state = " (removed)" if table.gone else " (new)" if table.new else ""
    return title + state + (f",{when(role.condition, role.active)}" if role and describe(role.condition) else "")


def _ruleless(comparison: Comparison, shown: Sequence[RoleTable]) -> Iterator[Block]:
    listed = {table.ref for table in shown}
    for role in comparison.head.roles:
        for hook in role.hooks if role.ref not in listed and not role.rules else ():
            yield at(f"Users can add rules to {code(role.ref.name)} through {code(hook.value)} (", hook.place, ").")


def _grid(comparison: Comparison, permissions: Sequence[Permission]) -> Grid:
    cells: dict[str, dict[str, str]] = {}
    for held in permissions:
        row, usage = cells.setdefault(held.target, {}), comparison.usage.of(held).usage
        row[held.verb] = min(usage, row.get(held.verb, usage), key=("used", "unknown", "unused").index)
    present = dict.fromkeys(held.verb for held in permissions)
    verbs = [*(verb for verb in _VERBS if verb in present), *(verb for verb in present if verb not in _VERBS)]
    verbs = verbs[:_GRID_COLUMNS]
    return Grid(verbs, [(target, [row.get(verb, "") for verb in verbs]) for target, row in cells.items()])


def asides(review: Review) -> Iterator[Block]:
    yield from map(Aside, review.notices)
    if copies := _files(review.copies):
        what = "roles are" if review.auditing else "change is"
        yield Aside(f"The same {what} also in {count(len(copies), 'copy', 'copies')}: {series(copies, most=3)}.")
    if fixtures := _files(review.fixtures):
        yield Aside(f"Not checked: RBAC in {count(len(fixtures), 'test fixture')}, {series(fixtures, most=3)}.")


def _files(comparisons: Sequence[Comparison]) -> list[str]:
    places = [change.permission.place for comparison in comparisons for change in comparison.changes]
    places += [change.binding.role_place for comparison in comparisons for change in comparison.bindings]
    places += [entry.place for comparison in comparisons for entry in comparison.head.unread]
    return [code(path) for path in sorted({place.path for place in places})]
