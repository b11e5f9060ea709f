"""`wildcard`: a `*` grants more than anyone has read."""

from collections.abc import Iterator

from bot.base.prose import code, series
from bot.model.comparison import Comparison
from bot.model.findings import Finding, Severity
from bot.model.rbac import Grant
from bot.model.wording import summary
from bot.risks.assess import assessed, everything, worst
from bot.risks.findings import Case, context, finding, headline, invitation, lowered, path_sentence, threads
from bot.risks.table import abilities, is_wildcard


def wildcard(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each rule, as severe as the worst that its wildcards allow."""
    for thread in threads(case for case in assessed(comparison) if is_wildcard(case[0].grant)):
        yield _finding(comparison, thread)


def _finding(comparison: Comparison, cases: list[Case]) -> Finding:
    gains = [gain for gain, _ in cases]
    hits = [hit for _, its_hits in cases for hit in its_hits if hit.risk.check != "impersonation"]
    if total := [gain for gain in gains if everything(gain.grant)]:
        severity: Severity = "error"
        title = headline(gains, "do anything")
        sentences = [
            "That equals cluster-admin."
            if any(gain.reach.cluster_wide for gain in total)
            else "That equals binding cluster-admin there, and includes acting as every account of the namespace."
        ]
    else:
        severity = lowered(worst(["warning", *(hit.severity for hit in hits)]), gains)
        ability = series(_open_ends(gain.grant for gain in gains))
        if gains[0].cause != "rule" and all("*" not in gain.grant.target for gain in gains):
            ability += f" on {series((code(gain.grant.target) for gain in gains), most=3)}"
        title = headline(gains, f"use {ability}")
        hidden = f"It can {abilities((hit.risk for hit in hits), 4)}." if hits else ""
        sentences = [hidden, "A `*` also covers whatever is added later."]
    needs = [
        need for held in dict.fromkeys(gain.permission for gain in gains) for need in comparison.usage.of(held).needs
    ]
    sites = list(dict.fromkeys(need.site for need in needs))[:3]
    needed = summary(Grant(need.group, need.resource, need.verb, None, need.url) for need in needs)
    sentences += [
        path_sentence(hits),
        *context(gains),
        f"The source needs {needed} ({series(code(site.short) for site in sites)})." if needs else "",
        "List what is needed instead.",
        invitation(severity, gains),
    ]
    return finding("wildcard", severity, gains, title, sentences, sites)


def _open_ends(grants: Iterator[Grant]) -> Iterator[str]:
    for grant in grants:
        parts = {"verb": grant.verb, "resource": grant.resource, "API group": grant.group, "URL": grant.url}
        yield from (f"any {part}" for part, written in parts.items() if written == "*")
