"""`stale-comment`: the comment describes the rule as it was."""

from collections.abc import Iterable, Iterator

from bot.base.prose import code, series
from bot.inputs.yaml.comments import denies, names
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Place, Rule


def stale_comment(comparison: Comparison) -> Iterator[Finding]:
    """A rewritten comment may well mention what went, so only an untouched one is stale for naming it."""
    described: dict[tuple[str, str | None], set[str]] = {}
    for rule in comparison.head.rules:
        described.setdefault((rule.role.name, rule.comment), set()).update(_words([rule]))
    told: set[Place] = set()
    for rule, earlier in comparison.earlier.items():
        comment = rule.comment
        if not comment or rule.place in told:
            continue
        kept, had = described[rule.role.name, comment], _words(earlier)
        gone = [word for word in _words(old for old in earlier if old.comment == comment) if word not in kept]
        lost = [word for word in gone if names(comment, word) and not denies(comment, word)]
        denied = [word for word in _words([rule]) if word not in had and denies(comment, word)]
        faults = [f"names {series(map(code, lost))}, which the rule has lost"] if lost else []
        faults += [f"denies {series(map(code, denied))}, which the rule has gained"] if denied else []
        if faults:
            told.add(rule.place)
            title = f"The comment {', and '.join(faults)}"
            yield Finding(
                "stale-comment",
                "note",
                rule.place,
                title,
                "Reword it to fit the rule.",
                role=rule.role,
                rule=rule.place,
            )


def _words(rules: Iterable[Rule]) -> dict[str, None]:
    """The verbs and resources, in order."""
    return dict.fromkeys(word for rule in rules for p in rule.permissions for word in (p.verb, p.resource) if word)
