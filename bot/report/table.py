"""The `Rule | Change | Reason` table of each role."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.base.conditions import Condition, describe, without
from bot.base.grouping import grouped
from bot.base.prose import code, quoted, sentence, series
from bot.model.comparison import BindingChange, Change, Comparison
from bot.model.coverage import Index
from bot.model.findings import SEVERITIES, Finding
from bot.model.needs import Site
from bot.model.rbac import Binding, Grant, Permission, Place, Ref, Role
from bot.model.result import Review
from bot.model.wording import blocks, grants_of, named
from bot.report.page import Prose

NO_REASON = "No reason given"
RISKS = frozenset({"impersonation", "admin-binding", "wildcard", "escalation", "sensitive-access"})
_REVIEW_ORDER = ("Rename", "Add", "Bind", "On", "Condition", "Off", "Remove", "Unbind", "Document")
_ORDER = (*_REVIEW_ORDER, "Bound", "Unused", "Unknown", "Used")
_NO_RISK = len(SEVERITIES)


class Row(NamedTuple):
    risk: int
    rule: str
    change: str
    reason: Prose


class RoleTable(NamedTuple):
    ref: Ref
    roles: Sequence[Role]  # empty for a role that the install only binds
    gone: bool
    new: bool
    rows: Sequence[Row]


class _Cell(NamedTuple):
    """Grants that share these share a row."""

    risk: int
    change: str
    reason: str


def tables(review: Review, comparison: Comparison) -> list[RoleTable]:
    """Risky roles first, and in each the risky rows."""
    return _Tables(review, comparison).all()


def when(condition: Condition, active: bool) -> str:
    if not condition:
        return ""
    return f" if {code(describe(condition))}" + ("" if active else " (off by default)")


def subject(binding: Binding) -> str:
    scope = "cluster-wide" if binding.cluster_wide else f"in {code(binding.ref.namespace or 'its namespace')}"
    return f"{named(binding.subject)}, {scope}"


class _Tables:
    def __init__(self, review: Review, comparison: Comparison) -> None:
        self.review, self.comparison = review, comparison
        self.renamed = {old.ref: new.ref for new, old in comparison.paired.items()}
        self.kept: Index[Permission] = Index((held, held) for held in comparison.head.permissions)
        self.flagged: dict[tuple[Ref | Place | None, Grant | Ref | None], list[Finding]] = {}
        for finding in (*review.findings, *review.accepted):
            if finding.install == comparison.head.root and (finding.check in RISKS or finding.accepted):
                for about in (*finding.grants, finding.subject):
                    for owner in {finding.role, finding.rule}:  # A rule that serves two roles has one finding.
                        self.flagged.setdefault((owner, about), []).append(finding)

    def all(self) -> list[RoleTable]:
        comparison = self.comparison
        changes = grouped(comparison.changes, lambda change: self._now(change.permission.role))
        bindings = grouped(comparison.bindings, lambda change: self._now(change.binding.role))
        heads, bases = (grouped(i.roles, lambda role: role.ref) for i in (comparison.head, comparison.base))
        refs = [role.ref for role in comparison.head.roles]
        refs += [self._now(c.permission.role) for c in comparison.changes]
        refs += [self._now(c.binding.role) for c in comparison.bindings]
        found = []
        for ref in dict.fromkeys(refs):
            roles = heads.get(ref, [])
            shared = roles[0].condition if len(roles) == 1 else ()
            rows = [
                *self._permission_rows(roles, changes.get(ref, []), shared),
                *(self._binding_row(change, shared) for change in bindings.get(ref, ())),
                *self._other_rows(roles, changes.get(ref, [])),
            ]
            rows.sort(key=lambda row: (row.risk, _ORDER.index(row.change.split()[0].rstrip(",:"))))
            new = bool(roles) and not comparison.auditing and not any(role in comparison.paired for role in roles)
            if rows:
                unique = list({(row.rule, row.change): row for row in rows}.values())
                found.append(RoleTable(ref, roles or bases.get(ref, []), not roles and ref in bases, new, unique))
        return sorted(found, key=lambda table: (table.rows[0].risk, -len(table.rows)))

    def _now(self, ref: Ref) -> Ref:
        return self.renamed.get(ref, ref)

    def _flags(self, role: Ref, about: Grant | Ref, rule: Place | None = None) -> tuple[int, str, str]:
        """How risky it is, the words for that, and the reason why it is accepted."""
        findings = self.flagged.get((role, about)) or (self.flagged.get((rule, about), []) if rule else [])
        live = [finding for finding in findings if not finding.accepted]
        risk = min((SEVERITIES.index(finding.severity) for finding in live), default=_NO_RISK)
        checks = list(dict.fromkeys(code(finding.check) for finding in live))
        accepted = " ".join(dict.fromkeys(f"Accepted: {sentence(f.accepted)}" for f in findings if f.accepted))
        return risk, f" · {', '.join(checks)}" if checks else "", accepted

    def _permission_rows(self, roles: Sequence[Role], changes: Sequence[Change], shared: Condition) -> Iterator[Row]:
        switched = grouped((c for c in changes if c.kind == "condition"), lambda change: self._words(change, shared))
        everything = {held for role in roles for held in role.permissions} if switched else set()
        for words, same in switched.items():
            rules = {change.permission.rule for change in same}
            whole = everything == {change.permission for change in same}
            if (
                whole
                and len(rules) > 1
                and not any((c.permission.rule, g) in self.flagged for c in same for g in c.grants)
            ):
                yield Row(_NO_RISK, "Every rule", words, Prose(""))
                changes = [change for change in changes if change.kind != "condition"]
        cells: dict[_Cell, tuple[list[Grant], dict[Site, None]]] = {}
        for change in changes:
            words = self._words(change, shared)
            for grant in change.grants:
                reason, sites = self._reason(change, grant)
                risk, flags, accepted = self._flags(change.permission.role, grant, change.permission.rule)
                if change.kind == "removed":
                    risk, flags, accepted = _NO_RISK, "", ""
                reason = f"{accepted} {reason}" if accepted and reason != NO_REASON else accepted or reason
                grants, cited = cells.setdefault(_Cell(risk, words + flags, reason), ([], {}))
                grants.append(grant)
                cited.update(dict.fromkeys(sites))
        for cell, (grants, cited) in cells.items():
            for block in blocks(grants):
                yield Row(cell.risk, block.words(most=40), cell.change, Prose(cell.reason, list(cited)))

    def _words(self, change: Change, shared: Condition) -> str:
        held, before = change.permission, change.before
        if self.comparison.auditing:
            usage = self.comparison.usage.of(held).usage.capitalize()
            return usage + (f",{text}" if (text := when(without(held.condition, shared), held.active)) else "")
        if change.kind == "removed":
            return "Remove"
        if before is None:
            return "Add" + when(without(held.condition, shared), held.active)
        return _switched(before, held)

    def _reason(self, change: Change, grant: Grant) -> tuple[str, Sequence[Site]]:
        held = change.permission
        verdict = self.comparison.usage.of(held, grant.name)
        evidence, parts = verdict.shared_reason or verdict.reason, []
        if change.kind == "removed":
            role = self._now(held.role)
            wider = next((other for other in self.kept.covering(grant) if other.role == role), None)
            if wider:
                return f"Still covered by {blocks(wider.grants)[0].words()}.", ()
            parts += [evidence] if evidence and verdict.usage != "unknown" else []
            if verdict.usage == "unknown":
                parts.append("The source cannot vouch for this, so it needs a test on a cluster.")
            parts += [f"Was: {quoted(held.comment, 200)}"] if held.comment else []
            return " ".join(parts), verdict.sites
        parts += [change.reason if len(change.reason) < 600 else change.reason[:600] + "…"] if change.reason else []
        telling = verdict.usage == "unused" or (verdict.usage == "used" and not parts) or self.comparison.auditing
        if evidence and telling:
            parts = [*map(sentence, parts or ([] if verdict.usage != "unknown" else [NO_REASON])), evidence]
        if origin := self.review.history.get(held):
            parts.append(origin.sentence)
        return " ".join(parts) or NO_REASON, verdict.sites

    def _binding_row(self, change: BindingChange, shared: Condition) -> Row:
        binding = change.binding
        if change.kind == "removed":
            return Row(
                _NO_RISK,
                subject(binding),
                "Unbind",
                Prose(f"Was: {quoted(binding.comment)}" if binding.comment else ""),
            )
        risk, flags, accepted = self._flags(binding.role, binding.subject)
        words = (
            _switched(change.before, binding)
            if change.before
            else "Bind" + when(without(binding.condition, shared), binding.active)
        )
        if self.comparison.auditing:
            words = words.replace("Bind", "Bound", 1)
            return Row(risk, subject(binding), words + flags, Prose(accepted or binding.comment or ""))
        return Row(risk, subject(binding), words + flags, Prose(accepted or binding.comment or NO_REASON))

    def _other_rows(self, roles: Sequence[Role], changes: Iterable[Change]) -> Iterator[Row]:
        comparison, changed = self.comparison, {change.permission for change in changes}
        for role in roles:
            old = comparison.paired.get(role)
            if old and old.ref != role.ref:
                was = f"The role, formerly {named(old.ref)}"
                was += f" in {code(old.ref.namespace)}" if old.ref.namespace else ""
                yield Row(_NO_RISK, was, "Rename", Prose("The permissions that it keeps are no change."))
            labels = [label for label in comparison.new_labels(role) if "aggregate" in label.key]
            if labels and (old or changed) and not comparison.auditing:
                reason = next(
                    (label.comment for label in labels if label.comment), "Roles that select it gain these rules."
                )
                yield Row(_NO_RISK, f"Label {series(code(label.key) for label in labels)}", "Add", Prose(reason))
            for rule in role.rules if old else ():
                earlier = comparison.earlier.get(rule, ())
                if rule.comment and earlier and not any(before.comment for before in earlier):
                    for block in blocks(grants_of(held for held in rule.permissions if held not in changed)):
                        yield Row(_NO_RISK, block.words(most=40), "Document", Prose(rule.comment[:600]))


def _switched(before: Permission | Binding, after: Permission | Binding) -> str:
    """Only the switches that differ are named."""
    default = "On by default" if after.active else "Off by default"
    gained, lost = without(after.condition, before.condition), without(before.condition, after.condition)
    if not gained and not lost:
        return f"{default}{when(after.condition, True).replace(' if', ', under', 1)}"
    if gained and lost:
        moved = f"now if {code(describe(gained))}, was if {code(describe(lost))}"
    else:
        moved = f"now only if {code(describe(gained))}" if gained else f"no longer only if {code(describe(lost))}"
    return f"{default}: {moved}" if before.active != after.active else f"Condition: {moved}"
