"""`stale-comment`: the comment describes the rule as it was."""

from collections.abc import Iterator

from bot.base.prose import code, series
from bot.checks.check import Check
from bot.checks.unexplained import verbs_and_resources
from bot.inputs.yaml.comments import denies, names
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Place, Rule


def stale_comment(comparison: Comparison) -> Iterator[Finding]:
    """A rewritten comment may well mention what went, so only an untouched one is stale for naming it."""
    described: dict[tuple[str, str | None], set[str]] = {}
    for rule in comparison.head.rules:
        described.setdefault((rule.role.name, rule.comment), set()).update(verbs_and_resources([rule]))
    reported: set[Place] = set()
    for rule, earlier in comparison.earlier.items():
        comment = rule.comment
        if not comment or rule.place in reported:
            continue
        faults = []
        if lost := _named_but_lost(comment, earlier, kept=described[rule.role.name, comment]):
            faults.append(f"names {series(map(code, lost))}, which the rule has lost")
        if denied := _denied_but_gained(comment, rule, earlier):
            faults.append(f"denies {series(map(code, denied))}, which the rule has gained")
        if faults:
            reported.add(rule.place)
            title = f"The comment {', and '.join(faults)}"
            yield CHECK.finding(rule.place, title, "Reword it to fit the rule.", role=rule.role, rule=rule.place)


def _named_but_lost(comment: str, earlier: tuple[Rule, ...], kept: set[str]) -> list[str]:
    """Return the verbs and resources that the comment names, and that no rule under it has any more."""
    had = verbs_and_resources(old for old in earlier if old.comment == comment)
    return [word for word in had if word not in kept and names(comment, word) and not denies(comment, word)]


def _denied_but_gained(comment: str, rule: Rule, earlier: tuple[Rule, ...]) -> list[str]:
    """Return the rule's new verbs and resources that the comment says are not needed."""
    had = set(verbs_and_resources(earlier))
    return [word for word in verbs_and_resources([rule]) if word not in had and denies(comment, word)]


CHECK = Check("stale-comment", stale_comment, severity="note")
