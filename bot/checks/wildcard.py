"""`wildcard`: a `*` grants more than anyone has read."""

from collections.abc import Iterator

from bot.base.prose import code, series
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding, Severity
from bot.model.needs import Need
from bot.model.rbac import Grant
from bot.model.wording import summary
from bot.risks.assess import Hit, assessed, everything, worst
from bot.risks.findings import Case, context, finding, headline, invitation, lowered, path_sentence, threads
from bot.risks.gains import Gain
from bot.risks.table import abilities, is_wildcard


def wildcard(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each rule, as severe as the worst that its wildcards allow."""
    cases = [(gain, hits) for gain, hits in assessed(comparison) if is_wildcard(gain.grant)]
    for thread in threads(cases):
        yield _finding(comparison, thread)


def _finding(comparison: Comparison, cases: list[Case]) -> Finding:
    gains = [gain for gain, _ in cases]
    hits: list[Hit] = []
    for _, its_hits in cases:
        hits += [hit for hit in its_hits if hit.risk.check != "impersonation"]
    if total := [gain for gain in gains if everything(gain.grant)]:
        severity: Severity = "error"
        title = headline(gains, "do anything")
        sentences = [_equals_admin(total)]
    else:
        severity = lowered(worst(["warning", *(hit.severity for hit in hits)]), gains)
        title = headline(gains, f"use {_ability(gains)}")
        hidden = f"It can {abilities((hit.risk for hit in hits), 4)}." if hits else ""
        sentences = [hidden, "A `*` also covers whatever is added later."]
    needs = _needs(comparison, gains)
    sites = list(dict.fromkeys(need.site for need in needs))[:3]
    needed = summary(Grant(need.group, need.resource, need.verb, None, need.url) for need in needs)
    sentences += [
        path_sentence(hits),
        *context(gains),
        f"The source needs {needed} ({series(code(site.short) for site in sites)})." if needs else "",
        "List what is needed instead.",
        invitation(comparison, severity, gains),
    ]
    return finding(CHECK.name, severity, gains, title, sentences, sites)


def _equals_admin(gains: list[Gain]) -> str:
    if any(gain.reach.cluster_wide for gain in gains):
        return "That equals cluster-admin."
    return "That equals binding cluster-admin there, and includes acting as every account of the namespace."


def _needs(comparison: Comparison, gains: list[Gain]) -> list[Need]:
    """Return the requests of the source that the wildcards allow."""
    needs: list[Need] = []
    for permission in dict.fromkeys(gain.permission for gain in gains):
        needs += comparison.usage.of(permission).needs
    return needs


def _ability(gains: list[Gain]) -> str:
    """Return what the wildcards leave open, as in "any verb on any resource of its API group"."""
    open_ends = []
    for gain in gains:
        grant = gain.grant
        parts = {"verb": grant.verb, "resource": grant.resource, "API group": grant.group, "URL": grant.url}
        open_ends += [f"any {part}" for part, written in parts.items() if written == "*"]
    ability = series(open_ends).replace("any verb and any resource", "any verb on any resource")
    if ability.endswith("any resource") and "any API group" not in open_ends:
        ability += " of its API group" if gains[0].cause == "rule" else " of some API groups"
    if gains[0].cause != "rule" and all("*" not in gain.grant.target for gain in gains):
        ability += f" on {series((code(gain.grant.target) for gain in gains), most=3)}"
    return ability


CHECK = Check("wildcard", wildcard, severity=None)
