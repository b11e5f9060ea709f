"""`ineffective-rule`: the rule cannot do what it says."""

from collections.abc import Iterator

from bot.rbac.comparison import Comparison
from bot.rbac.kinds import Kind
from bot.rbac.model import Permission, Place, Rule
from bot.rbac.wording import grants_of
from bot.result import Finding
from bot.risks.mistakes import Catalogue, Mistake, catalogue


def ineffective(permission: Permission, kinds: tuple[Kind, ...] = ()) -> bool:
    """Whether it grants nothing. `kinds` are the repository's CRDs."""
    return _mistake(catalogue(kinds), permission) is not None


def ineffective_rule(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each rule, on its first mistaken item."""
    known = catalogue(comparison.kinds)
    added = {change.permission for change in comparison.added}
    # A chart may print the same rules in a ClusterRole or, for users who want that, in a Role.
    also_cluster_wide = {rule.place for rule in comparison.head.rules if rule.role.kind == "ClusterRole"}
    told: set[Place] = set()
    for role in comparison.head.roles:
        demoted = role.ref.kind == "Role" and comparison.paired.get(role, role).ref.kind != "Role"
        for rule in role.rules:
            mistakes = {
                permission: mistake
                for permission, mistake in _mistakes(known, rule)
                if (permission in added or (demoted and mistake.field == "kind"))
                and not (mistake.field == "kind" and rule.place in also_cluster_wide)
            }
            if mistakes and rule.place not in told:
                told.add(rule.place)
                yield _finding(rule, mistakes)


def _mistake(known: Catalogue, permission: Permission) -> Mistake | None:
    return known.mistake(permission.grants[0], permission.role.kind == "Role")


def _mistakes(known: Catalogue, rule: Rule) -> Iterator[tuple[Permission, Mistake]]:
    """A rule may list several groups for brevity: a resource need be in only one of them."""
    judged = [(permission, _mistake(known, permission)) for permission in rule.permissions]
    placed = {p.resource for p, mistake in judged if mistake is None or mistake.field != "resources"}
    for permission, mistake in judged:
        if mistake and not (mistake.field == "resources" and permission.resource in placed):
            yield permission, mistake


def _finding(rule: Rule, mistakes: dict[Permission, Mistake]) -> Finding:
    by_word: dict[str, tuple[Permission, Mistake]] = {}
    for pair in mistakes.items():
        by_word.setdefault(pair[1].word, pair)
    (permission, first), *others = sorted(by_word.values(), key=lambda pair: pair[1].harmless)
    items = (item.place for item in permission.items if first.word in (item.value, item.value.partition("/")[0]))
    sentences = ["That part of the rule grants nothing.", first.advice]
    sentences += [f"{mistake.problem}. {mistake.advice}" for _, mistake in others[:4]]
    return Finding(
        "ineffective-rule",
        "note" if first.harmless else "warning",
        next(items, rule.place),
        first.problem,
        " ".join(sentences),
        role=rule.role,
        grants=grants_of(mistakes),
        rule=rule.place,
    )
