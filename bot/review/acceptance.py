"""What one `/rbac accept` covers, in terms that outlast a push, and its effect on a review.

An acceptance holds digests of facts: each grant of the findings, and each holder of their roles. A later finding is
covered while each of its own facts, or a wider form of it, is among them. So a rule may move or shrink, and a
ClusterRoleBinding may become a RoleBinding, but nothing may widen.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from bot.base.prose import code, count, quoted, sentence, series
from bot.model.comparison import Comparison
from bot.model.coverage import access, same_namespace
from bot.model.findings import Finding
from bot.model.rbac import Dependency, Grant, Install, NotChecked, Ref, Role, Unread, Workload
from bot.model.result import Review
from bot.model.wording import grants_of
from bot.risks.assess import assessed
from bot.risks.gains import new_bindings
from bot.trees.tree import Tree

UNREAD = "unread"

_Fact = list[tuple[object, ...]]  # as it stands, and then in each wider form
_EVERYWHERE = "the cluster"


@dataclass(frozen=True)
class Acceptance:
    check: str
    by: str
    commit: str
    reason: str
    digests: frozenset[str]


def digests_of(review: Review, check: str, head: Tree) -> frozenset[str]:
    """Return what accepting this check covers at this head. It is empty if the check has no finding."""
    facts: list[_Fact] = []
    if check == UNREAD:
        facts += [_unread_fact(entry, head) for entry in review.unread]
    for finding in review.findings:
        if finding.check == check:
            facts += _facts(finding, review)
    return frozenset(_digest(fact[0]) for fact in facts)


def with_acceptances(review: Review, acceptances: Sequence[Acceptance], head: Tree) -> Review:
    """Return the review with what they cover accepted, and a line for each that says who accepted what and why."""
    covered: dict[Acceptance, list[str]] = {}
    findings, accepted = [], list(review.accepted)
    for finding in review.findings:
        if found := _covering(acceptances, finding.check, list(_facts(finding, review))):
            reason = f"{sentence(found.reason)} ({code(found.by)})"
            accepted += [replace(part, accepted=reason) for part in finding.unfolded]
            covered.setdefault(found, []).append(finding.title)
        else:
            findings.append(finding)
    unread, not_checked = [], list(review.not_checked)
    for entry in review.unread:
        if found := _covering(acceptances, UNREAD, [_unread_fact(entry, head)]):
            not_checked.append(NotChecked(*entry.place, "what was accepted unread", entry.reason))
            covered.setdefault(found, []).append(code(entry.place.path))
        else:
            unread.append(entry)
    return replace(
        review,
        findings=tuple(findings),
        accepted=tuple(accepted),
        unread=tuple(unread),
        not_checked=tuple(not_checked),
        fail_on_unchecked=review.fail_on_unchecked and bool(review.not_checked),  # What was accepted fails nothing.
        settings_notices=(*review.settings_notices, *(_said(one, what) for one, what in covered.items())),
    )


def with_offer(review: Review, acceptable: Sequence[str], commit: str) -> Review:
    """Return the review with the command to copy, for each check that has findings and that may be accepted."""
    present = {finding.check for finding in review.findings if finding.severity != "note"}
    if review.unread:
        present.add(UNREAD)
    commands = [code(f"/rbac accept {check} {commit[:12]} REASON") for check in acceptable if check in present]
    if not commands:
        return review
    offer = f"A maintainer who wrote no part of this pull request can comment {series(commands, 'or', most=20)}."
    return replace(review, settings_notices=(*review.settings_notices, offer))


def _said(acceptance: Acceptance, what: Sequence[str]) -> str:
    more = f"; and {count(len(what) - 3, 'other')}" if len(what) > 3 else ""
    return (
        f"{code(acceptance.by)} accepted {code(acceptance.check)} at {code(acceptance.commit[:7])}: "
        f"{quoted(acceptance.reason, len(acceptance.reason))}. That covers: {'; '.join(what[:3])}{more}."
    )


def _covering(acceptances: Sequence[Acceptance], check: str, facts: Sequence[_Fact]) -> Acceptance | None:
    """Return the newest acceptance that covers every fact."""
    for acceptance in reversed(acceptances):
        if acceptance.check == check and all(
            any(_digest(form) in acceptance.digests for form in fact) for fact in facts
        ):
            return acceptance
    return None


def _digest(form: tuple[object, ...]) -> str:
    """Whoever writes the pull request chooses both sides of a collision, so this must stay long."""
    return hashlib.sha256(ascii(form).encode()).hexdigest()[:32]


def _unread_fact(entry: Unread, head: Tree) -> _Fact:
    paths = sorted({entry.place.path, *entry.inputs})
    blobs = [(path, path in head.entries and head.entries[path].blob) for path in paths]
    return [(UNREAD, entry.place.path, blobs, entry.dependency and _as_installed(entry.dependency))]


def _as_installed(dependency: Dependency) -> tuple[object, ...]:
    """Its version may come from a lock file, and its values from several files."""
    values = sorted((str(name), value.text) for name, value in dependency.values.items())
    return str(dependency.key), str(dependency.version), dependency.active, values


def _facts(finding: Finding, review: Review) -> Iterator[_Fact]:
    """Yield the facts of a finding, and of those in other installs that it stands for."""
    for one in finding.stands_for:
        about = one.install, one.role and one.role.written.name
        yield [(*about, one.subject and tuple(one.subject.written), None if one.role else one.title)]
        own = [comparison for comparison in review.unmerged if comparison.head.root == one.install]
        others = [comparison for comparison in review.unmerged if comparison not in own]
        roles: list[Role] = []
        grants = list(one.grants)
        for comparison in own:
            roles += access(comparison.head).roles(one.role) if one.role else []
            grants += _other_halves(one, comparison)
            for holder in _holders(one, comparison.head, others):
                yield [(*about, *form) for form in holder]
        # What a `bind` hands out can make an error of the same grant.
        severities = dict.fromkeys((one.severity == "error", True))
        for grant, in_force in _grants(grants, roles).items():
            forms = product(_widenings(grant.written), dict.fromkeys((in_force, True)), severities)
            yield [(*about, *form) for form in forms]


def _other_halves(finding: Finding, comparison: Comparison) -> list[Grant]:
    """Return the further grants of a risk that takes two rules. Its finding names only the first."""
    halves = []
    for gain, hits in assessed(comparison):
        if gain.permission.role == finding.role and any(
            h.risk.together and h.risk.check == finding.check for h in hits
        ):
            halves.append(gain.grant)
    return [] if set(halves).isdisjoint(finding.grants) else halves


def _grants(named: Sequence[Grant], roles: Sequence[Role]) -> dict[Grant, bool]:
    """Return each grant, with whether it is on by default. A finding on a binding is about all that its role grants."""
    written: list[Grant] = []
    in_force: set[Grant] = set()
    for role in roles:
        written += grants_of(role.permissions)
        in_force.update(grants_of(held for held in role.permissions if held.active))
    return {grant: grant in in_force for grant in named or written}


def _widenings(grant: Grant) -> list[tuple[str | None, ...]]:
    """Return the grant first, and then each that covers it."""
    if grant.url:
        return list(product((grant.url, "*"), (grant.verb, "*")))
    return list(product((grant.group, "*"), (grant.resource, "*"), (grant.verb, "*"), (grant.name, None)))


def _holders(finding: Finding, install: Install, others: Sequence[Comparison]) -> Iterator[_Fact]:
    """Yield who gets the finding's role and where: subjects, their workloads, and roles that aggregate it."""
    if finding.role is None:
        return
    bindings = [binding for binding in install.bindings if binding.role == finding.role]
    for role in access(install).roles(finding.role):
        yield _in_scope(("the role",), role.ref.written.namespace if role.ref.kind == "Role" else _EVERYWHERE, True)
        for name in access(install).aggregates(role):
            yield [("aggregated into", name)]
        bindings += access(install).reach(role)
    workloads = list(install.workloads)
    for other in others:  # An install with a role of that name has findings of its own.
        if not access(other.head).roles(finding.role):
            bindings += [binding for binding in new_bindings(other) if binding.role == finding.role]
            workloads += _new_workloads(other)
    for binding in bindings:
        if finding.subject in (None, binding.subject):
            scope = _EVERYWHERE if binding.cluster_wide else binding.ref.namespace
            yield _in_scope(tuple(binding.subject), scope, binding.active)
            yield from _running_as(binding.subject, workloads)


def _in_scope(holder: tuple[object, ...], scope: str | None, in_force: bool) -> _Fact:
    return [(*holder, *form) for form in product((scope, _EVERYWHERE), (in_force, True))]


def _new_workloads(comparison: Comparison) -> list[Workload]:
    before = {(old.ref, old.account, old.active) for old in comparison.base.workloads}
    return [new for new in comparison.head.workloads if (new.ref, new.account, new.active) not in before]


def _running_as(subject: Ref, workloads: Sequence[Workload]) -> Iterator[_Fact]:
    for workload in workloads:
        account = workload.account
        if account and account.name == subject.name and same_namespace(account.namespace, subject.namespace):
            runs = "runs as", subject.name, workload.ref.kind, workload.ref.name
            yield [(*runs, in_force) for in_force in (workload.active, True)]
