"""Answers to `explain`: who is granted what, where, when and why."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches

from bot.base.grouping import grouped
from bot.base.prose import code, count, quoted
from bot.model.comparison import Comparison
from bot.model.coverage import access, covers
from bot.model.kinds import builtin_kinds
from bot.model.rbac import Binding, Grant, Permission, Place, Role
from bot.model.result import Review
from bot.model.wording import grants_of, named, summary
from bot.report import markdown
from bot.report.page import Aside, Block, Bullets, Heading, Picture, Prose, at, site_of
from bot.report.table import NO_REASON, subject, when
from bot.risks.plain import allows

_PICTURE_ARROWS = 12
_ABILITIES = 8
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


def explain(audit: Review, words: Sequence[str], links: markdown.Links) -> str:
    return markdown.render(answer(audit, words), links)


def explain_changes(review: Review, links: markdown.Links) -> str:
    return markdown.render(_changes(review), links)


def explain_rule(audit: Review, place: Place, links: markdown.Links) -> str:
    def here(comparison: Comparison) -> Iterator[Permission]:
        for rule in comparison.head.rules:
            inside = rule.place.path == place.path and rule.place.line <= place.line <= rule.last_line
            if inside or any(place in (item.place for item in held.items) for held in rule.permissions):
                yield from rule.permissions
            else:
                yield from (held for held in rule.permissions if held.marker == place)

    installs = (*audit.installs, *audit.fixtures)
    blocks = [block for comparison in installs for block in _rules(audit, comparison, here(comparison))]
    bindings = [b for i in installs for b in i.head.bindings if place in (b.place, b.role_place)]
    if not blocks and bindings:
        return explain(audit, [bindings[0].role.name], links)
    nothing = at("No rule is written at ", place, ". Name a resource, as in `/rbac explain secrets`.")
    return markdown.render(blocks or [nothing], links)


def matcher(audit: Review, words: Sequence[str]) -> Callable[[Permission], bool]:
    """`words` are nothing, a role or an account, or a resource or URL with perhaps a verb."""
    if not words:
        return lambda held: True
    verb = words[1].lower() if len(words) > 1 else None
    roles = {role.ref for comparison in audit.installs for role in _named(comparison, words[0])[0]}
    wanted = _targets(audit, words[0])

    def matches(held: Permission) -> bool:
        name = held.names[0] if held.names else None
        on_target = any(covers(held, target._replace(verb=held.verb, name=name)) for target in wanted)
        return (held.role in roles or on_target) and (verb is None or held.verb in (verb, "*"))

    return matches


def _targets(audit: Review, word: str) -> list[Grant]:
    """People write `deployments`, `Deployment`, `apps/deployments` or `deployments.apps`."""
    if word.startswith("/"):
        return [Grant(None, None, "", None, word)]
    known = {(kind.group, kind.resource): kind.kind for i in audit.installs for kind in (*builtin_kinds(), *i.kinds)}
    written = {(p.group or "", p.resource): "" for i in audit.installs for p in i.head.permissions if p.resource}
    kinds = {resource: kind for (_, resource), kind in known.items()}
    found = []
    for group, resource in written | known:
        names = (resource, resource.removesuffix("s"), kinds.get(resource, "").lower())
        forms = (*names, f"{group or 'core'}/{resource}", f"{group}:{resource}", f"{resource}.{group}")
        if word.lower() in forms:
            found.append(Grant(group, resource, ""))
    parent, _, below = word.lower().partition("/")
    return found or [Grant(group, word.lower(), "") for group, resource in known if below and resource == parent]


def _named(comparison: Comparison, word: str) -> tuple[list[Role], list[Binding]]:
    """The roles that have this name or are bound to it, and the bindings that tie them."""
    names, head = (word, f"release-{word}"), comparison.head
    bindings = [binding for binding in head.bindings if binding.subject.name in names or binding.role.name in names]
    bound = (member.role for binding in bindings for member in access(head).members(binding.role))
    return list(dict.fromkeys([*(role for role in head.roles if role.ref.name in names), *bound])), bindings


def answer(audit: Review, words: Sequence[str]) -> Iterator[Block]:
    matches = matcher(audit, words)
    found = {i: [change.permission for change in i.changes if matches(change.permission)] for i in audit.installs}
    roles = {(comparison, held.role) for comparison, permissions in found.items() for held in permissions}
    bindings = [binding for comparison in audit.installs if words for binding in _named(comparison, words[0])[1]]
    asked = " on ".join(map(code, reversed(words[:2])))
    if bindings:
        chains = [(str(binding.subject), str(binding.ref), str(binding.role)) for binding in bindings]
        yield Prose(f"{code(words[0])} is in {count(len({binding.ref for binding in bindings}), 'binding')}.")
        yield Picture(list(dict.fromkeys(chains))[:_PICTURE_ARROWS])
    elif not roles:
        yield Prose(_nothing(audit, words, asked))
    elif words and not any(_named(comparison, words[0])[0] for comparison in audit.installs):
        yield Prose(f"{count(len(roles), 'role grants', 'roles grant')} {asked}.")
    for comparison, permissions in found.items():
        yield from _rules(audit, comparison, permissions)
    yield from _caveats(audit)


def _nothing(audit: Review, words: Sequence[str], asked: str) -> str:
    """A word that names nothing is not told that no role grants it, since it may be short for something."""
    held = [permission for comparison in audit.installs for permission in comparison.head.permissions]
    if words and not _targets(audit, words[0]) and not any(_named(i, words[0])[0] for i in audit.installs):
        known = {name for permission in held for name in (permission.resource or "", permission.role.name)}
        hint = "".join(f" Did you mean {code(near)}?" for near in get_close_matches(words[0], sorted(known), 1))
        return f"{code(words[0])} is not the full name of a resource, a role or an account here.{hint}"
    verbs = sorted({permission.verb for permission in held})
    typed = [verb for verb in words[1:2] if verb not in verbs]
    hint = "".join(f" Did you mean {code(near)}?" for verb in typed for near in get_close_matches(verb, verbs, 1, 0.8))
    return f"No role grants {asked or 'anything'}.{hint}"


def _caveats(review: Review) -> Iterator[Block]:
    for entry in review.unread:
        yield at("This may be incomplete: ", entry.place, f" was not read, as {entry.reason}.")
    yield from map(Aside, review.notices)


def _changes(review: Review) -> Iterator[Block]:
    if not any(comparison.changes or comparison.bindings for comparison in review.installs):
        yield Prose(
            "This pull request changes no permission or binding. Name a resource, as in `/rbac explain secrets`."
        )
    for comparison in review.installs:
        for kind, label in (("added", "Added to "), ("condition", "Switched in "), ("removed", "Removed from ")):
            changes = [change for change in comparison.changes if change.kind == kind]
            reasons = {change.permission: change.reason for change in changes}
            yield from _rules(review, comparison, reasons, label, reasons.get)
        for change in comparison.bindings:
            binding = change.binding
            state = "is no longer bound to" if change.kind == "removed" else "is now bound to"
            condition = when(binding.condition, binding.active)
            yield Prose(f"{named(binding.role)} {state} {subject(binding)}{condition}.")
    yield from _caveats(review)


def _rules(
    review: Review,
    comparison: Comparison,
    permissions: Iterable[Permission],
    label: str = "",
    reason: Callable[[Permission], str | None] = lambda held: held.comment,
) -> Iterator[Block]:
    removed = label.startswith("Removed")
    install = comparison.base if removed else comparison.head
    for its in grouped(permissions, lambda held: held.role).values():
        ref = its[0].role
        reach = [binding for role in access(install).roles(ref) for binding in access(install).reach(role)]
        yield Heading(Prose(f"{label}{named(ref)}"))
        holders = "; ".join(dict.fromkeys(subject(binding) for binding in reach[:8]))
        if holders:
            yield Prose(f"Bound to {holders}{'; and more' if len(reach) > 8 else ''}.")
        elif ref in comparison.usage.workload_roles:
            yield Prose("The operator binds it to the workloads that it runs.")
        else:
            yield Prose(f"Nothing in {code(install.root or '.')} binds it.")
        for same in grouped(its, lambda held: (held.rule, held.condition, reason(held))).values():
            first, stated = same[0], reason(same[0])
            where = f"{summary(grants_of(same))}{when(first.condition, first.active)}, in "
            yield Prose(f"{where}{code(f'{first.rule.path}:{first.rule.line}')}:", [site_of(first.rule)], removed)
            said = (part for grant in grants_of(same)[:200] for part in _SENTENCE_END.split(allows(grant)))
            abilities = list(dict.fromkeys(said))
            more = " And more." if len(abilities) > _ABILITIES else ""
            if removed:
                why = [Prose(f"Was: {quoted(first.comment, 600)}")] if first.comment else []
            else:
                why = [Prose(f"Stated reason: {quoted(stated, 600)}" if stated else f"{NO_REASON}.")]
            evidence = _evidence(review, comparison, same)
            yield Bullets([Prose(f"Allows: {' '.join(abilities[:_ABILITIES])}{more}"), *why, *evidence])


def _evidence(review: Review, comparison: Comparison, permissions: Sequence[Permission]) -> Iterator[Prose]:
    def key(held: Permission) -> object:
        return comparison.usage.of(held).reason, review.history.get(held)

    for same in grouped((held for held in permissions if comparison.usage.of(held).reason), key).values():
        verdict, origin = comparison.usage.of(same[0]), review.history.get(same[0])
        which = f" ({summary(grants_of(same))})" if len(same) < len(permissions) else ""
        history = f" {origin.sentence}" if origin else ""
        yield Prose(f"{verdict.usage.capitalize()}{which}: {verdict.reason}{history}", verdict.sites)
