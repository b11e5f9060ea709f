"""Turns gains into findings: one for each rule, check and severity, however many risks it holds."""

from collections.abc import Iterable, Iterator, Sequence

from bot.evidence.facts import Site
from bot.prose import series
from bot.rbac.comparison import Comparison
from bot.rbac.wording import summary
from bot.result import SEVERITIES, Finding, Severity
from bot.risks.assess import Hit, assessed, worst
from bot.risks.gains import Gain
from bot.risks.reach import named, switched_off
from bot.risks.table import is_wildcard

Case = tuple[Gain, list[Hit]]

_EXPLAIN = {
    "rule": "If it is needed, say why in a comment on the rule, and this becomes a note.",
    "aggregation": "If it is needed, say why in a comment on the rule, and this becomes a note.",
    "binding": "If it is needed, say why in a comment on the subject, and this becomes a note.",
}


def threads(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """The cases of each rule or binding. Of a role that is a Role or a ClusterRole by a switch, the worse counts."""
    variants: dict[object, dict[object, list[Case]]] = {}
    for gain, hits in cases:
        role = gain.permission.role
        variants.setdefault((gain.thread, role.name, gain.subject), {}).setdefault(role, []).append((gain, hits))
    for by_role in variants.values():
        yield min(by_role.values(), key=_rank)


def _rank(cases: list[Case]) -> tuple[int, bool, bool]:
    severity = worst(hit.severity for _, hits in cases for hit in hits)
    return SEVERITIES.index(severity), not cases[0][0].active, not cases[0][0].reach.cluster_wide


def table_findings(comparison: Comparison, check: str) -> Iterator[Finding]:
    """For the rows of one check. What a wildcard allows is left to `wildcard`."""
    wild = {
        (gain.thread, hit.request) for gain, hits in assessed(comparison) if is_wildcard(gain.grant) for hit in hits
    }
    cases = (
        (gain, [hit for hit in hits if hit.risk.check == check and (gain.thread, hit.request) not in wild])
        for gain, hits in assessed(comparison)
    )
    halves: dict[object, object] = {}  # a risk that takes two rules is told on the first
    for thread in threads(case for case in cases if case[1]):
        levels: dict[Severity, list[Case]] = {}
        for gain, hits in thread:
            key = gain.permission.role, gain.subject
            if hits := [h for h in hits if not h.risk.together or halves.setdefault(key, gain.thread) == gain.thread]:
                severity = worst(hit.severity for hit in hits)
                top = [hit for hit in hits if hit.severity == severity]
                levels.setdefault(lowered(severity, [gain]), []).append((gain, top))
        for severity, its_cases in levels.items():
            yield _table_finding(check, severity, its_cases)


def _table_finding(check: str, severity: Severity, cases: list[Case]) -> Finding:
    its_gains = [gain for gain, _ in cases]
    hits = sorted((hit for _, hits in cases for hit in hits), key=lambda hit: SEVERITIES.index(hit.severity))
    sentences = [
        *(hit.remark or hit.risk.why for hit in hits),
        path_sentence(hits),
        *context(its_gains),
        *(hit.risk.instead for hit in hits),
        invitation(severity, its_gains),
    ]
    abilities = series((hit.risk.allows for hit in hits), most=3)
    return finding(check, severity, its_gains, headline(its_gains, abilities), sentences)


def lowered(severity: Severity, its_gains: Iterable[Gain]) -> Severity:
    """An explanation makes a warning a note. It never lowers an error."""
    return "note" if severity == "warning" and all(gain.explained for gain in its_gains) else severity


def invitation(severity: Severity, its_gains: Sequence[Gain]) -> str:
    return _EXPLAIN[its_gains[0].cause] if severity == "warning" else ""


def headline(its_gains: Sequence[Gain], abilities: str) -> str:
    first = its_gains[0]
    widest = next((gain.reach for gain in its_gains if gain.reach.cluster_wide), first.reach)
    where = "" if widest.cluster_wide and all(gain.grant.name for gain in its_gains) else f" {widest.where}"
    if first.subject:
        return f"This binding lets {named(first.subject)} {abilities}{where}"
    if first.cause == "aggregation":
        return f"Aggregating {named(first.permission.role)} lets more subjects {abilities}{where}"
    return f"{summary(gain.grant for gain in its_gains)} can {abilities}{where}"


def context(its_gains: Sequence[Gain]) -> list[str]:
    """Who holds it, what it comes from if that is not the line in view, and the switch that it waits behind."""
    first = next((gain for gain in its_gains if gain.active), its_gains[0])
    grants = f"{named(first.permission.role)} grants {summary(gain.grant for gain in its_gains)}."
    return [
        "" if first.cause == "rule" else grants,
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
