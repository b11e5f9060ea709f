"""Turns gains into findings: one for each rule, check and severity, however many risks it holds."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from bot.base.prose import code, series
from bot.model.comparison import Comparison
from bot.model.findings import SEVERITIES, Finding, Severity
from bot.model.needs import Site
from bot.model.rbac import Grant, Place
from bot.model.wording import named, summary
from bot.risks.assess import Hit, assessed, worst
from bot.risks.gains import Gain
from bot.risks.reach import RoleReach, subjects, switched_off
from bot.risks.table import abilities, is_wildcard, risks

ACCEPT_FOREIGN = "If it is needed, accept it with an exception in the settings."

Case = tuple[Gain, list[Hit]]


def threads(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Yield the cases of each rule or binding. Where a switch picks Role or ClusterRole, the worse counts."""
    variants: dict[object, dict[object, list[Case]]] = {}
    for gain, hits in cases:
        role = gain.permission.role
        variants.setdefault((gain.thread, role.name, gain.subject), {}).setdefault(role, []).append((gain, hits))
    for by_role in variants.values():
        yield min(by_role.values(), key=_rank)


def _hits(cases: Iterable[Case]) -> list[Hit]:
    found: list[Hit] = []
    for _, hits in cases:
        found += hits
    return found


def _rank(cases: list[Case]) -> tuple[int, bool, bool]:
    """Return a key that is lowest for the most severe, then for what is switched on, then for the widest."""
    first, _ = cases[0]
    severity = worst(hit.severity for hit in _hits(cases))
    return SEVERITIES.index(severity), not first.active, not first.reach.cluster_wide


def table_findings(comparison: Comparison, check: str) -> Iterator[Finding]:
    """Yield the findings for the rows of one check."""
    first_halves: dict[Hashable, Place] = {}
    groups: dict[Hashable, list[Case]] = {}  # one finding each
    for number, thread in enumerate(threads(_cases_of(comparison, check))):
        for severity, cases in _by_severity(_without_second_halves(thread, first_halves)).items():
            groups.setdefault(_routine(cases) or (number, severity), []).extend(cases)
    for cases in groups.values():
        yield _table_finding(comparison, check, cases)


def _cases_of(comparison: Comparison, check: str) -> Iterator[Case]:
    """Yield the gains that meet a row of this check. What a wildcard allows is left to `wildcard`."""
    by_wildcard: set[tuple[Place, Grant]] = set()
    for gain, hits in assessed(comparison):
        if is_wildcard(gain.grant):
            by_wildcard.update((gain.thread, hit.request) for hit in hits)
    for gain, hits in assessed(comparison):
        own = [hit for hit in hits if hit.risk.check == check and (gain.thread, hit.request) not in by_wildcard]
        if own:
            yield gain, own


def _without_second_halves(thread: list[Case], first_halves: dict[Hashable, Place]) -> Iterator[Case]:
    """Yield the cases so that a risk that takes two rules is told on the first, which `first_halves` records."""
    for gain, hits in thread:
        if any(hit.risk.together for hit in hits):
            first = first_halves.setdefault((gain.permission.role, gain.subject), gain.thread)
            if first != gain.thread:
                hits = [hit for hit in hits if not hit.risk.together]
        if hits:
            yield gain, hits


def _by_severity(cases: Iterable[Case]) -> dict[Severity, list[Case]]:
    """Return each gain with only its worst hits, under the severity that it is reported with."""
    levels: dict[Severity, list[Case]] = {}
    for gain, hits in cases:
        severity = worst(hit.severity for hit in hits)
        worst_hits = [hit for hit in hits if hit.severity == severity]
        levels.setdefault(lowered(severity, [gain]), []).append((gain, worst_hits))
    return levels


def _routine(cases: list[Case]) -> Hashable:
    """Return, for what is normal for an operator, a key that the like rules of its role share. Otherwise None."""
    gain, _ = cases[0]
    hits = _hits(cases)
    if gain.cause != "rule" or not all(hit.risk.once and hit.severity == "note" for hit in hits):
        return None
    return frozenset(hit.risk for hit in hits), gain.reach, gain.place.path, gain.active


def _table_finding(comparison: Comparison, check: str, cases: list[Case]) -> Finding:
    its_gains = [gain for gain, _ in cases]
    hits = sorted(_hits(cases), key=lambda hit: (SEVERITIES.index(hit.severity), risks().index(hit.risk)))
    severity = worst(lowered(its_hits[0].severity, [gain]) for gain, its_hits in cases)
    had = [code(gain.had) for gain in its_gains if gain.had]
    if len(had) == len(its_gains) and hits[0].severity == "warning":
        sentences = [f"That is no more than it could do with {series(had)}.", *context(its_gains)]
    else:
        sentences = [hit.remark or hit.risk.why for hit in hits]
        sentences += [path_sentence(hits), *context(its_gains)]
        for gain, its_hits in cases:
            sentences += [_advice(gain, hit) for hit in its_hits]
        sentences.append(invitation(comparison, severity, its_gains))
    ability = abilities(hit.risk for hit in hits)
    if not _only_restates_verbs(its_gains, hits):
        return finding(check, severity, its_gains, headline(its_gains, ability), sentences)
    title = f"Holders of this rule can {ability} {_widest(its_gains).where}"
    granted = f"It grants {summary(gain.grant for gain in its_gains)}."
    return finding(check, severity, its_gains, title, [granted, *sentences])


def _only_restates_verbs(its_gains: Sequence[Gain], hits: Sequence[Hit]) -> bool:
    """Return whether a title that lists the verbs would say the same twice, as "`get` and `list` can read" does."""
    is_plain_rule = all(gain.cause == "rule" and gain.grant.name is None for gain in its_gains)
    return is_plain_rule and len({gain.grant for gain in its_gains}) > 1 and all(hit.risk.literal for hit in hits)


def _widest(its_gains: Sequence[Gain]) -> RoleReach:
    return next((gain.reach for gain in its_gains if gain.reach.cluster_wide), its_gains[0].reach)


def _advice(gain: Gain, hit: Hit) -> str:
    return hit.risk.advice(gain.grant.name is not None, not gain.reach.cluster_wide)


def lowered(severity: Severity, its_gains: Iterable[Gain]) -> Severity:
    """A warning is a note once it is explained, or where an older verb allows as much. An error stays."""
    excused = all((gain.explained and not gain.unused) or gain.had for gain in its_gains)
    return "note" if severity == "warning" and excused else severity


def invitation(comparison: Comparison, severity: Severity, its_gains: Sequence[Gain]) -> str:
    if comparison.head.foreign_at(its_gains[0].place.path):
        return ACCEPT_FOREIGN if severity == "warning" else ""
    if severity == "warning" and (unused := [gain.grant for gain in its_gains if gain.unused]):
        what = "it" if len(unused) == len(its_gains) else summary(unused)
        return f"Nothing in the source needs {what}, so no comment lowers this: remove it, or add an exception."
    where = {"binding": "subject", "aggregation": "rule and on any new label"}.get(its_gains[0].cause, "rule")
    if reuse := its_gains[0].reuse:
        if reuse.workload is None:
            return "Keep the binding a hook, with the delete policy `hook-succeeded`."
        where = "workload's `serviceAccountName`"
    words = f"If it is needed, say why in a comment on the {where}, and this becomes a note."
    return words if severity == "warning" else ""


def headline(its_gains: Sequence[Gain], ability: str) -> str:
    """`ability` completes "It can ..."."""
    first = its_gains[0]
    widest = _widest(its_gains)
    where = "" if widest.cluster_wide and all(gain.grant.name for gain in its_gains) else f" {widest.where}"
    if first.reuse and first.reuse.workload:
        return f"As {subjects(first.reach.bindings)}, {named(first.reuse.workload.ref)} can {ability}{where}"
    if first.reuse:
        return f"This binding now outlasts its hook, and lets {subjects(first.reach.bindings)} {ability}{where}"
    if first.cause == "binding":
        return f"This binding lets {subjects(first.reach.bindings)} {ability}{where}"
    if first.cause == "aggregation":
        return f"Aggregating {named(first.permission.role)} lets more subjects {ability}{where}"
    if first.cause == "scope":
        now = "As a ClusterRole" if first.permission.role.kind == "ClusterRole" else "Once moved"
        return f"{now}, {code(first.permission.role.name)} can {ability}{where}"
    return f"{summary(gain.grant for gain in its_gains)} can {ability}{where}"


def context(its_gains: Sequence[Gain]) -> list[str]:
    """Who holds it, what it comes from if that is not the line in view, and the switch that it waits behind."""
    first = next((gain for gain in its_gains if gain.active), its_gains[0])
    role = named(first.permission.role)
    return [
        "" if first.cause == "rule" else f"{role} grants {summary(gain.grant for gain in its_gains)}.",
        "" if first.cause == "binding" else first.reach.holders,
        switched_off(first.condition, first.active),
    ]


def path_sentence(hits: Iterable[Hit]) -> str:
    return next((f"The path: {hit.path}." for hit in hits if hit.path), "")


def finding(
    check: str,
    severity: Severity,
    its_gains: Sequence[Gain],
    title: str,
    sentences: Iterable[str],
    sites: Iterable[Site] = (),
) -> Finding:
    first = its_gains[0]
    return Finding(
        check,
        severity,
        min(gain.place for gain in its_gains),
        title,
        " ".join(dict.fromkeys(filter(None, sentences))),
        role=first.permission.role,
        grants=tuple(dict.fromkeys(gain.grant for gain in its_gains)),
        subject=first.subject,
        rule=first.thread,
        sites=tuple(dict.fromkeys(sites)),
    )
