"""The `Rule | Change | Reason` table of each role."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from bot.base.conditions import Condition, describe, without
from bot.base.grouping import grouped
from bot.base.prose import code, count, quoted, sentence, series
from bot.model.comparison import BindingChange, Change, Comparison, Repeat, Reuse
from bot.model.coverage import Index, access
from bot.model.findings import SEVERITIES, Finding
from bot.model.needs import Site
from bot.model.rbac import Binding, Grant, Install, Permission, Place, Ref, Role, Rule, Selector
from bot.model.result import Review
from bot.model.wording import blocks, grants_of, named
from bot.report import reuse
from bot.report.page import Prose, RowKind, RowStatus, TableRow

NO_REASON = "No reason given"
RISKS = frozenset({"impersonation", "admin-binding", "wildcard", "escalation", "sensitive-access"})
_NO_RISK = len(SEVERITIES)  # A risk is a position in SEVERITIES, so the worst sorts first.
_ORDER = {kind: position for position, kind in enumerate(RowKind)}
_USAGE_KINDS = {"used": RowKind.USED, "unused": RowKind.UNUSED, "unknown": RowKind.UNKNOWN}
_MOST_NAMES = 40  # verbs, resources or names that one row spells out
_LONGEST_REASON = 600


class RoleTable(NamedTuple):
    ref: Ref
    roles: Sequence[Role]  # empty for a role that the install only binds
    gone: bool
    new: bool
    risk: int  # that of its worst row
    rows: Sequence[TableRow]
    origin: str  # the files of other projects' charts that its rows come from, or empty


class _RankedRow(NamedTuple):
    row: TableRow
    risk: int = _NO_RISK


class _Flags(NamedTuple):
    """What the findings on a grant or a subject add to its row."""

    risk: int = _NO_RISK
    checks: str = ""  # follows the status
    accepted: str = ""  # the reasons of the exceptions that cover it


class _RowKey(NamedTuple):
    """Grants that share these share a row."""

    risk: int
    status: RowStatus
    reason: str


def tables(review: Review, comparison: Comparison) -> list[RoleTable]:
    """Return a table for each role that has rows. Risky roles come first, and in each the risky rows."""
    return _TableBuilder(review, comparison).tables()


def when(condition: Condition, active: bool, install: Install) -> str:
    """Return words such as " if `.Values.debug` (off by default)", or none for what always holds."""
    if not condition:
        return ""
    return f" if {code(describe(condition))}" + ("" if active else f" (off {_under_its_values(install)})")


def _under_its_values(install: Install) -> str:
    """An overlay that inflates a chart gives it values of its own."""
    return "with the given values" if install.values_given or install.format.layered else "by default"


def subject(binding: Binding, with_namespace: bool = False) -> str:
    """Return who is bound and where, as in "ServiceAccount `op`, cluster-wide"."""
    scope = "cluster-wide" if binding.cluster_wide else f"in {code(binding.ref.namespace or 'its namespace')}"
    home = f" of {code(binding.subject.namespace)}" if with_namespace and binding.subject.namespace else ""
    return f"{named(binding.subject)}{home}, {scope}"


class _TableBuilder:
    """`shared` is everywhere the role's own condition. The table's title states it, so its rows leave it out."""

    def __init__(self, review: Review, comparison: Comparison) -> None:
        self.review = review
        self.comparison = comparison
        self.renamed = {old.ref: new.ref for new, old in comparison.paired.items()}
        self.namesakes: dict[tuple[Ref, str], set[str | None]] = {}  # the namespaces of a role's subjects, by name
        for binding in (*comparison.head.bindings, *(change.binding for change in comparison.bindings)):
            self.namesakes.setdefault((binding.role, binding.subject.name), set()).add(binding.subject.namespace)
        self.kept: Index[Permission] = Index((held, held) for held in comparison.head.permissions)
        self.flagged: dict[tuple[Ref | Place | None, Grant | Ref | None], list[Finding]] = {}
        findings: list[Finding] = []
        for finding in (*review.findings, *review.accepted):
            findings += finding.stands_for
        for finding in findings:
            if finding.install == comparison.head.root and (finding.check in RISKS or finding.accepted):
                is_a_gap = finding.check not in RISKS and finding.grants  # Its account's binding is not at issue.
                for about in finding.grants if is_a_gap else (*finding.grants, finding.subject):
                    for owner in {finding.role, finding.rule}:  # A rule that serves two roles has one finding.
                        self.flagged.setdefault((owner, about), []).append(finding)

    def tables(self) -> list[RoleTable]:
        comparison = self.comparison
        changes = grouped(comparison.changes, lambda change: self._head_ref(change.permission.role))
        bindings = grouped(comparison.bindings, lambda change: self._head_ref(change.binding.role))
        head_roles = grouped(comparison.head.roles, lambda role: role.ref)
        base_roles = grouped(comparison.base.roles, lambda role: role.ref)
        reuses = grouped(comparison.reuses, lambda change: self._head_ref(change.binding.role))
        found = []
        for ref in dict.fromkeys([*head_roles, *changes, *bindings, *reuses]):
            roles = head_roles.get(ref, [])
            ranked = self._rows(roles, changes.get(ref, []), bindings.get(ref, []), reuses.get(ref, []))
            if not ranked:
                continue
            existed = any(role in comparison.paired for role in roles)
            table = RoleTable(
                ref,
                roles or base_roles.get(ref, []),
                gone=not roles and ref in base_roles,
                new=bool(roles) and not existed and not comparison.auditing,
                risk=ranked[0].risk,
                rows=[entry.row for entry in ranked],
                origin=_origin(comparison, changes.get(ref, []), bindings.get(ref, [])),
            )
            found.append(table)
        return sorted(found, key=lambda table: (table.risk, -len(table.rows)))

    def _head_ref(self, ref: Ref) -> Ref:
        """Return the name that a role of either revision has in the head."""
        return self.renamed.get(ref, ref)

    def _rows(
        self,
        roles: Sequence[Role],
        changes: Sequence[Change],
        bindings: Sequence[BindingChange],
        reuses: Sequence[Reuse],
    ) -> list[_RankedRow]:
        """Return one table's rows in order, one for each rule and status. `roles` are the variants of one name."""
        shared = roles[0].condition if len(roles) == 1 else ()
        ranked = list(self._permission_rows(roles, changes, shared))
        ranked += [self._binding_row(change, shared) for change in bindings]
        ranked += map(self._reuse_row, reuses)
        changed = {change.permission for change in changes}
        for role in roles:
            ranked += map(_RankedRow, self._role_rows(role, changed))
        ranked.sort(key=lambda entry: (entry.risk, _ORDER[entry.row.status.kind]))
        return list({(entry.row.rule, entry.row.status): entry for entry in ranked}.values())

    def _flags(self, role: Ref, about: Grant | Ref, rule: Place | None = None) -> _Flags:
        findings = self.flagged.get((role, about), [])
        if not findings and rule:
            findings = self.flagged.get((rule, about), [])
        live = [finding for finding in findings if not finding.accepted]
        risk = min((SEVERITIES.index(finding.severity) for finding in live), default=_NO_RISK)
        checks = ", ".join(dict.fromkeys(code(finding.check) for finding in live))
        reasons = dict.fromkeys(f"Accepted: {sentence(finding.accepted)}" for finding in findings if finding.accepted)
        return _Flags(risk, f" · {checks}" if checks else "", " ".join(reasons))

    def _permission_rows(
        self, roles: Sequence[Role], changes: Sequence[Change], shared: Condition
    ) -> Iterator[_RankedRow]:
        if status := self._switch_of_whole_role(roles, changes, shared):
            yield _RankedRow(TableRow("Every rule", status, Prose("")))
            changes = [change for change in changes if change.kind != "condition"]
        repeated = {change: change.repeat for change in changes if change.repeat and not self._is_flagged(change)}
        for repeat, number in Counter(repeated.values()).items():
            yield _RankedRow(_repeat_row(repeat, number, whole=number == len(changes)))
        changes = [change for change in changes if change not in repeated]
        grants: dict[_RowKey, list[Grant]] = {}
        cited: dict[_RowKey, list[Site]] = {}
        for change in changes:
            status = self._status(change, shared)
            for grant in change.grants:
                key, sites = self._row_key(change, grant, status)
                grants.setdefault(key, []).append(grant)
                cited.setdefault(key, []).extend(sites)
        for key, alike in grants.items():
            reason = Prose(key.reason, list(dict.fromkeys(cited[key])))
            for block in blocks(alike):
                yield _RankedRow(TableRow(block.words(most=_MOST_NAMES), key.status, reason), key.risk)

    def _switch_of_whole_role(
        self, roles: Sequence[Role], changes: Sequence[Change], shared: Condition
    ) -> RowStatus | None:
        """Return the change of condition that all of a role's rules share, if it has several and none is flagged."""
        switched = [change for change in changes if change.kind == "condition"]
        if not switched:
            return None
        everything: set[Permission] = set()
        for role in roles:
            everything.update(role.permissions)
        for status, alike in grouped(switched, lambda change: self._status(change, shared)).items():
            permissions = {change.permission for change in alike}
            rules = {held.rule for held in permissions}
            if permissions == everything and len(rules) > 1 and not any(map(self._is_flagged, alike)):
                return status
        return None

    def _is_flagged(self, change: Change) -> bool:
        return any((change.permission.rule, grant) in self.flagged for grant in change.grants)

    def _status(self, change: Change, shared: Condition) -> RowStatus:
        held = change.permission
        if self.comparison.auditing:
            condition = self._when(held, shared)
            return RowStatus(_USAGE_KINDS[self.comparison.usage.of(held).usage], f",{condition}" if condition else "")
        if change.kind == "removed":
            return RowStatus(RowKind.REMOVE)
        if change.before is None:
            return RowStatus(RowKind.ADD, self._when(held, shared))
        return _switched(change.before, held, self.comparison.head)

    def _when(self, item: Permission | Binding, shared: Condition) -> str:
        """In a role that is off, every row is. That says nothing of the row's own switch."""
        role_is_off = shared and not any(role.active for role in access(self.comparison.head).roles(item.role))
        return when(without(item.condition, shared), bool(item.active or role_is_off), self.comparison.head)

    def _row_key(self, change: Change, grant: Grant, status: RowStatus) -> tuple[_RowKey, Sequence[Site]]:
        """Return what one grant's row says, and the calls that its reason cites."""
        held = change.permission
        if change.kind == "removed":
            reason = self._reason_to_remove(held, grant)
            return _RowKey(_NO_RISK, status, reason.text), reason.sites
        reason = self._reason_to_hold(change, grant)
        flags = self._flags(held.role, grant, held.rule)
        if not self.comparison.auditing and self.comparison.usage.of(held, grant.name).usage == "unused":
            status = status.followed_by(" · unused")
        words = " ".join(filter(None, [flags.accepted, reason.text])) or _unstated(self.comparison.head, held.place)
        return _RowKey(flags.risk, status.followed_by(flags.checks), words), reason.sites

    def _reason_to_remove(self, held: Permission, grant: Grant) -> Prose:
        for wider in self.kept.covering(grant):
            if wider.role == self._head_ref(held.role):
                return Prose(f"Still covered by {blocks(wider.grants)[0].words()}.")
        head = self.comparison.head
        if self.comparison.base.foreign_at(held.place.path) or not (head.roles or head.workloads):
            return Prose("")
        if grant.verb == "*" and (verbs := self._verbs_kept(held)):
            return Prose(f"Narrowed to {series(map(code, verbs))}.")
        verdict = self.comparison.usage.of(held, grant.name)
        sentences = []
        if unseen := self.comparison.usage.log.unseen.get(held):
            sentences.append(f"It was {unseen}.")
        elif verdict.usage == "unknown":
            sentences.append("The source cannot vouch for this, so it needs a test on a cluster.")
        elif evidence := verdict.shared_reason or verdict.reason:
            user = "test run" if verdict.observed and not verdict.needs else "source"
            sentences.append(f"The {user} still uses it. {evidence}" if verdict.usage == "used" else evidence)
        if held.comment:
            sentences.append(f"Was: {quoted(held.comment, 200)}")
        elif comment := self._at_removed_markers.get(grant):
            sentences.append(f"Its marker said: {quoted(comment, 200)}")
        return Prose(" ".join(sentences), verdict.sites)

    @cached_property
    def _at_removed_markers(self) -> dict[Grant, str]:
        """The comments of generated roles that are copies, and so have no table."""
        found: dict[Grant, str] = {}
        for comparison in self.review.copies:
            for change in comparison.changes:
                if change.kind == "removed" and change.permission.marker and change.permission.comment:
                    found.update(dict.fromkeys(change.grants, change.permission.comment))
        return found

    def _verbs_kept(self, removed: Permission) -> list[str]:
        """Return the verbs that its role still has on the same resource."""
        kept = (held for held in self.comparison.head.permissions if held.role == self._head_ref(removed.role))
        return [held.verb for held in kept if held.target == removed.target]

    def _reason_to_hold(self, change: Change, grant: Grant) -> Prose:
        """Return the author's comment, the evidence where it adds to that, and the origin. It may be empty."""
        verdict = self.comparison.usage.of(change.permission, grant.name)
        stated = change.reason or ""
        if len(stated) >= _LONGEST_REASON:
            stated = stated[:_LONGEST_REASON] + "…"
        evidence = verdict.shared_reason or verdict.reason
        worth_saying = self.comparison.auditing or verdict.usage == "unused" or (verdict.usage == "used" and not stated)
        if evidence and verdict.usage == "unused" and not self.comparison.auditing:
            evidence = f"{'But nothing' if stated else 'Nothing'} in the source needs it. {evidence}"
        if evidence and worth_saying:
            if not stated and verdict.usage == "unknown":
                stated = _unstated(self.comparison.head, change.permission.place)
            sentences = [sentence(stated), evidence] if stated else [evidence]
        else:
            sentences = [stated] if stated else []
        if origin := self.review.history.get(change.permission):
            sentences.append(origin.sentence)
        return Prose(" ".join(sentences), verdict.sites)

    def _binding_row(self, change: BindingChange, shared: Condition) -> _RankedRow:
        binding, auditing = change.binding, self.comparison.auditing
        who = subject(binding, with_namespace=len(self.namesakes.get((binding.role, binding.subject.name), ())) > 1)
        if change.kind == "removed":
            was = f"Was: {quoted(binding.comment)}" if binding.comment else ""
            return _RankedRow(TableRow(who, RowStatus(RowKind.UNBIND), Prose(was)))
        if change.before:
            status = _switched(change.before, binding, self.comparison.head)
        else:
            condition = self._when(binding, shared)
            status = RowStatus(RowKind.BOUND if auditing else RowKind.BIND, condition)
        flags = self._flags(binding.role, binding.subject)
        reason = (
            flags.accepted
            or binding.comment
            or ("" if auditing else _unstated(self.comparison.head, binding.role_place))
        )
        return _RankedRow(TableRow(who, status.followed_by(flags.checks), Prose(reason)), flags.risk)

    def _reuse_row(self, change: Reuse) -> _RankedRow:
        holder, status = reuse.holder(change, subject(change.binding)), reuse.status(change)
        if change.kind == "left":
            return _RankedRow(TableRow(holder, status, Prose("")))
        flags = self._flags(change.binding.role, change.binding.subject)
        reason = flags.accepted or change.comment or NO_REASON
        return _RankedRow(TableRow(holder, status.followed_by(flags.checks), Prose(reason)), flags.risk)

    def _role_rows(self, role: Role, changed: Collection[Permission]) -> Iterator[TableRow]:
        """Yield the rows for a new name, new aggregation labels and new comments."""
        old = self.comparison.paired.get(role)
        if old and old.ref != role.ref:
            was = f"The role, formerly {named(old.ref)}"
            if old.ref.namespace:
                was += f" in {code(old.ref.namespace)}"
            yield TableRow(was, RowStatus(RowKind.RENAME), Prose("The permissions that it keeps are no change."))
        labels = self.comparison.aggregating(self.comparison.new_labels(role))
        if labels and (old or changed) and not self.comparison.auditing:
            comments = [label.comment for label in labels if label.comment]
            reason = comments[0] if comments else "Roles that select it gain these rules."
            keys = series(code(label.key) for label in labels)
            yield TableRow(f"Label {keys}", RowStatus(RowKind.ADD), Prose(reason))
        if old:
            yield from _aggregation_rows(self.comparison, role)
            yield from self._newly_commented_rows(role, changed)

    @cached_property
    def _first_readings(self) -> dict[Place, Rule]:
        """Overlays share a file, and a chart's modes share a rule. Its new comment is shown for the first."""
        first: dict[Place, Rule] = {}
        for comparison in (*self.review.installs, self.comparison):
            for rule in comparison.head.rules:
                first.setdefault(rule.place, rule)
        return first

    def _newly_commented_rows(self, role: Role, changed: Collection[Permission]) -> Iterator[TableRow]:
        if self.comparison.head.foreign_at(role.place.path):
            return
        documented: dict[str, list[Permission]] = {}
        for rule in role.rules:
            earlier = self.comparison.earlier.get(rule, ())
            is_new = rule.comment and earlier and not any(before.comment for before in earlier)
            if is_new and self._first_readings[rule.place] is rule:
                for held in rule.permissions:
                    # A generated rule joins several markers, and each has its own comment or none.
                    comment = held.comment if held.marker else rule.comment
                    if comment and held not in changed:
                        documented.setdefault(comment[:_LONGEST_REASON], []).append(held)
        for reason, alike in documented.items():
            for block in blocks(grants_of(alike)):
                yield TableRow(block.words(most=_MOST_NAMES), RowStatus(RowKind.DOCUMENT), Prose(reason))


def _repeat_row(repeat: Repeat, number: int, whole: bool) -> TableRow:
    rule = "Every rule" if whole else count(number, "permission")
    return TableRow(rule, RowStatus(RowKind.ADD), Prose(f"Repeats {named(repeat.original)} for another mode."))


def _aggregation_rows(comparison: Comparison, role: Role) -> Iterator[TableRow]:
    for selector in comparison.gained_selectors(role):
        reason = "It gains the rules of every ClusterRole that this matches."
        yield TableRow(_selector_words(selector), RowStatus(RowKind.ADD), Prose(reason))
    if labels := comparison.lost_aggregations(role):
        keys = series(code(label.key) for label in labels)
        yield TableRow(f"Label {keys}", RowStatus(RowKind.REMOVE), Prose("Roles that select it lose these rules."))
    for selector in comparison.lost_selectors(role):
        reason = "It no longer takes in the ClusterRoles that only this matches."
        yield TableRow(_selector_words(selector), RowStatus(RowKind.REMOVE), Prose(reason))


def _selector_words(selector: Selector) -> str:
    keys = series(code(key) for key, _, _ in selector.requirements) or "no label"
    return f"Selector on {keys}"


def _unstated(install: Install, place: Place) -> str:
    """Return the reason of what has no comment. Another project's rule owes none."""
    return "" if install.foreign_at(place.path) else NO_REASON


def _origin(comparison: Comparison, changes: Sequence[Change], bindings: Sequence[BindingChange]) -> str:
    """Return words such as "From `templates/role.yaml` of `demo 1.2.0`.", which a table says once for all its rows."""
    paths = [(change.kind == "removed", change.permission.place.path) for change in changes]
    paths += [(change.kind == "removed", change.binding.role_place.path) for change in bindings]
    files: dict[tuple[bool, str], list[str]] = {}
    for is_removed, path in sorted(set(paths)):
        if chart := (comparison.base if is_removed else comparison.head).foreign_at(path):
            files.setdefault((is_removed, f"{chart.name} {chart.version}"), []).append(code(chart.inner(path)))
    sentences = []
    for (is_removed, name), inner in files.items():
        opening = "What is removed was in" if is_removed else "From"
        sentences.append(f"{opening} {series(inner, most=3)} of {code(name)}.")
    return " ".join(sentences)


def _switched(before: Permission | Binding, after: Permission | Binding, install: Install) -> RowStatus:
    """Return how the condition or its default changed. Only the switches that differ are named."""
    default = RowStatus(RowKind.ON if after.active else RowKind.OFF, f" {_under_its_values(install)}")
    gained = without(after.condition, before.condition)
    lost = without(before.condition, after.condition)
    if gained and lost:
        moved = f"now if {code(describe(gained))}, was if {code(describe(lost))}"
    elif gained:
        moved = f"now only if {code(describe(gained))}"
    elif lost:
        moved = f"no longer only if {code(describe(lost))}"
    else:
        return default.followed_by(f", under {code(describe(after.condition))}" if after.condition else "")
    status = default if before.active != after.active else RowStatus(RowKind.CONDITION)
    return status.followed_by(f": {moved}")
