"""An audit's findings, with those that are alike under one heading."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from bot.base.grouping import grouped
from bot.base.prose import count, sentences, series
from bot.checks import undocumented_rule, unused_permission
from bot.model.findings import Finding
from bot.model.wording import summary
from bot.report.overview import WORST, by_urgency
from bot.report.page import Block, Findings, Folded, FoldedItem, Heading, Prose

_FEW = 3
_MOST_LINES = 40


def folded(findings: Sequence[Finding]) -> Iterator[Block]:
    """Yield the findings, the most urgent first. More than a few of one check and severity fold, except errors."""
    if len(findings) > WORST:
        yield Heading(Prose("All findings"))
    groups = grouped(by_urgency(findings), lambda finding: (finding.severity, finding.check)).values()
    for folds, neighbours in groupby(groups, lambda alike: alike[0].severity != "error" and len(alike) > _FEW):
        if folds:
            yield from map(_fold, neighbours)
        else:
            yield Findings(list(chain.from_iterable(neighbours)))


def _fold(alike: Sequence[Finding]) -> Folded:
    """The tables repeat the evidence of the two commonest checks, so those keep little but their places."""
    first = alike[0]
    if first.check == undocumented_rule.CHECK.name:
        return _undocumented(alike)
    if first.check == unused_permission.CHECK.name and first.severity == "warning":  # A note is one in doubt.
        return _unused(alike)
    details = [sentences(finding.detail) for finding in alike]
    shared = set(details[0]).intersection(*details)
    items = []
    for finding, detail in zip(alike, details, strict=True):
        own = Prose(" ".join(one for one in detail if one not in shared), finding.sites)
        items.append(FoldedItem(f"{_where(finding)}: {finding.title}", own))
    return Folded(alike, Prose(" ".join(one for one in details[0] if one in shared), first.sites), items)


def _undocumented(alike: Sequence[Finding]) -> Folded:
    advice = "These rules have no explanation. Say why each is needed, in a comment above it or beside its marker."
    if any(finding.sites for finding in alike):
        advice += " `rbac-bot fix --only comment` drafts comments from the source."
    items = []
    for path, in_file in grouped(alike, lambda finding: finding.place.path).items():
        lines = series((str(finding.place.line) for finding in in_file), most=_MOST_LINES)
        items.append(FoldedItem(f"{path}:{lines}"))
    return Folded(alike, Prose(advice + _other_places(alike)), items)


def _unused(alike: Sequence[Finding]) -> Folded:
    advice = "Nothing needs these, for the reasons in the tables. `rbac-bot fix --only remove` can remove them."
    items = [FoldedItem(f"{_where(finding)}: {summary(finding.grants)}") for finding in alike]
    return Folded(alike, Prose(advice + _other_places(alike)), items)


def _where(finding: Finding) -> str:
    return f"{finding.place.path}:{finding.place.line}"


def _other_places(alike: Sequence[Finding]) -> str:
    others = sum(len(finding.also) for finding in alike)
    return f" The same holds in {count(others, 'more place')}, which `--format markdown` names." if others else ""
