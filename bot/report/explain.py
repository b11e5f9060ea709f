"""Answers to `explain`: who is granted what, where, when and why."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.prose import code, count, quoted, sentences, series
from bot.model import wording
from bot.model.comparison import Comparison
from bot.model.coverage import access, covers
from bot.model.kinds import builtin_kinds
from bot.model.rbac import Binding, Grant, Install, Permission, Place, Ref, Role
from bot.model.result import Review
from bot.model.wording import grants_of, named, not_installed, summary
from bot.report import markdown
from bot.report.logged import log_notices
from bot.report.page import Aside, Block, Bullets, Heading, Picture, Prose, at, site_of
from bot.report.table import NO_REASON, subject, when
from bot.risks.plain import allows, in_one_sentence

_PICTURE_ARROWS = 12
_ABILITIES = 8
_CONSEQUENCES = 4
_BINDINGS = 8
_HEADINGS = {"added": "Added to ", "condition": "Switched in ", "removed": "Removed from "}


_Told = dict[Hashable, Ref]  # what was said of a rule, and the role that it was first said of


class _Named(NamedTuple):
    """What the name of a role or an account picks out."""

    roles: list[Role]  # those that have the name, or are bound to it
    bindings: list[Binding]


def explain(audit: Review, words: Sequence[str], links: markdown.Links) -> str:
    return markdown.render(answer(audit, words), links)


def explain_changes(review: Review, links: markdown.Links) -> str:
    return markdown.render(_changes(review), links)


def explain_rule(audit: Review, place: Place, links: markdown.Links) -> str:
    """Return the Markdown that explains the rule, marker or binding on one line."""
    installs = (*audit.unmerged, *audit.fixtures)
    blocks: list[Block] = []
    told: _Told = {}
    for comparison in installs:
        caused = [held for held in comparison.head.permissions if place in _causes(comparison, held)]
        comments = {held: held.comment for held in (*_permissions_at(comparison.head, place), *caused)}
        blocks += _roles(audit, comparison, comments, told)
    if blocks:
        return markdown.render(blocks, links)
    for comparison in installs:
        for binding in comparison.head.bindings:
            if place in (binding.place, binding.role_place):
                return explain(audit, [binding.role.name], links)
    nothing = at("No rule is written at ", place, ". Name a resource, as in `/rbac explain secrets`.")
    return markdown.render([nothing], links)


def _causes(comparison: Comparison, held: Permission) -> tuple[Place | None, ...]:
    """Return the lines of the version and the value that bring in a fetched chart's permission."""
    chart = comparison.head.foreign_at(held.place.path)
    return (chart.place, comparison.causes.get(held.place)) if chart else ()


def _permissions_at(install: Install, place: Place) -> Iterator[Permission]:
    for rule in install.rules:
        inside = rule.place.path == place.path and rule.place.line <= place.line <= rule.last_line
        if inside or any(place in (item.place for item in held.items) for held in rule.permissions):
            yield from rule.permissions
        else:
            yield from (held for held in rule.permissions if held.marker == place)


def matcher(audit: Review, words: Sequence[str]) -> Callable[[Permission], bool]:
    """Return a test for the permissions asked about.

    `words` are nothing, a role or an account, or a resource or URL with perhaps a verb.
    """
    if not words:
        return lambda held: True
    verb = words[1].lower() if len(words) > 1 else None
    roles = {role.ref for role in _named(audit, words[0]).roles}
    wanted = _targets(audit, words[0])

    def matches(held: Permission) -> bool:
        name = held.names[0] if held.names else None
        on_target = any(covers(held, target._replace(verb=held.verb, name=name)) for target in wanted)
        return (held.role in roles or on_target) and (verb is None or held.verb in (verb, "*"))

    return matches


def _targets(audit: Review, word: str) -> list[Grant]:
    """Return the resources or the URL that a word can mean, as grants with no verb.

    People write `deployments`, `Deployment`, `apps/deployments` or `deployments.apps`.
    """
    if word.startswith("/"):
        return [Grant(None, None, "", None, word)]
    word = word.lower()
    known = _known_kinds(audit)
    kinds = {resource: kind for (_, resource), kind in known.items()}
    granted = [(held.group or "", held.resource) for held in _all_permissions(audit) if held.resource]
    found = []
    for group, resource in dict.fromkeys([*granted, *known]):
        bare = (resource, resource.removesuffix("s"), kinds.get(resource, "").lower())
        qualified = (f"{group or 'core'}/{resource}", f"{group}:{resource}", f"{resource}.{group}")
        if word in bare or word in qualified:
            found.append(Grant(group, resource, ""))
    parent, _, subresource = word.partition("/")
    if subresource and not found:
        return [Grant(group, word, "") for group, resource in known if resource == parent]
    return found


def _known_kinds(audit: Review) -> dict[tuple[str, str], str]:
    """Return the kind of each group and resource that Kubernetes or the repository defines."""
    known = {}
    for comparison in audit.unmerged:
        for kind in (*builtin_kinds(), *comparison.kinds):
            known[kind.group, kind.resource] = kind.kind
    return known


def _all_permissions(audit: Review) -> Iterator[Permission]:
    for comparison in audit.unmerged:
        yield from comparison.head.permissions


def _named(audit: Review, word: str) -> _Named:
    names = (word, f"release-{word}")
    found = _Named([], [])
    for comparison in audit.unmerged:
        install = comparison.head
        found.roles.extend(role for role in install.roles if _is_called(role.ref, names))
        for binding in install.bindings:
            if _is_called(binding.subject, names) or _is_called(binding.role, names):
                found.bindings.append(binding)
                found.roles.extend(member.role for member in access(install).members(binding.role))
    return found


def _is_called(ref: Ref, names: Sequence[str]) -> bool:
    return ref.name in names or ref.written.name in names


def answer(audit: Review, words: Sequence[str]) -> Iterator[Block]:
    """Yield an opening line, each role with the rules that match `words`, and what may be missing."""
    matches = matcher(audit, words)
    found: dict[Comparison, dict[Permission, str | None]] = {}
    granting_roles = 0
    for comparison in audit.unmerged:
        permissions = [change.permission for change in comparison.changes if matches(change.permission)]
        found[comparison] = {held: held.comment for held in permissions}
        granting_roles += len({held.role for held in permissions})
    roles, bindings = _named(audit, words[0]) if words else _Named([], [])
    asked = " on ".join(map(code, reversed(words[:2])))
    if bindings:
        chains = [(str(binding.subject), str(binding.ref), str(binding.role)) for binding in bindings]
        yield Prose(f"{code(words[0])} is in {count(len({binding.ref for binding in bindings}), 'binding')}.")
        yield Picture(list(dict.fromkeys(chains))[:_PICTURE_ARROWS])
    elif not granting_roles:
        yield Prose(_no_match(audit, words, asked))
    elif words and not roles:
        yield Prose(f"{count(granting_roles, 'role grants', 'roles grant')} {asked}.")
    yield from _installs(audit, found)
    yield from map(Prose, log_notices(audit))
    yield from _caveats(replace(audit, notices=_notices_about(audit, found)))


def _installs(audit: Review, found: Mapping[Comparison, Mapping[Permission, str | None]]) -> Iterator[Block]:
    told: _Told = {}
    several = sum(map(bool, found.values())) > 1
    for comparison, comments in found.items():
        install = f" · {code(comparison.head.root or '.')}" if several else ""
        yield from _roles(audit, comparison, comments, told, after=install)


def _notices_about(audit: Review, found: Mapping[Comparison, Collection[Permission]]) -> tuple[str, ...]:
    """Return the notices, less those on the usage and the files of installs that the answer does not show."""
    installs = {comparison.head for comparison, permissions in found.items() if permissions}
    wanted: set[str] = set()
    unwanted: set[str] = set()
    for comparison in audit.installs:
        its_notices = (*comparison.usage.notices, *not_installed(comparison))
        (wanted if comparison.head in installs else unwanted).update(its_notices)
    return tuple(notice for notice in audit.notices if notice in wanted or notice not in unwanted)


def _no_match(audit: Review, words: Sequence[str], asked: str) -> str:
    """Return why nothing is listed. A word that names nothing may be short for something that a role does grant."""
    permissions = list(_all_permissions(audit))
    if words and not _targets(audit, words[0]) and not _named(audit, words[0]).roles:
        names = {held.resource or "" for held in permissions} | {held.role.name for held in permissions}
        hint = _suggestion(words[0], names, cutoff=0.6)
        return f"{code(words[0])} is not the full name of a resource, a role or an account here.{hint}"
    verbs = {held.verb for held in permissions}
    hint = _suggestion(words[1], verbs, cutoff=0.8) if len(words) > 1 and words[1] not in verbs else ""
    return f"No role grants {asked or 'anything'}.{hint}"


def _suggestion(typed: str, known: set[str], cutoff: float) -> str:
    near = get_close_matches(typed, sorted(known), 1, cutoff)
    return f" Did you mean {code(near[0])}?" if near else ""


def _caveats(review: Review) -> Iterator[Block]:
    if review.unread or review.not_checked:
        yield _incomplete(review)
    yield from map(Aside, review.notices)


def _incomplete(review: Review) -> Prose:
    """Return one paragraph, however much was left out."""
    firsts = [entries[0] for entries in grouped(review.unread, lambda entry: entry.place.path).values()]
    places = series((code(f"{entry.place.path}:{entry.place.line}") for entry in firsts), most=3)
    reasons = {entry.reason for entry in review.unread}
    clauses = []
    if firsts:
        because = f", as {firsts[0].reason}" if len(reasons) == 1 else ""
        clauses.append(f"{places} {'was' if len(firsts) == 1 else 'were'} not read{because}")
    if paths := [code(entry.path) for entry in review.not_checked]:
        clauses.append(f"something was not checked in {series(paths, most=3)}")
    hint = " An audit gives the reasons." if paths or len(reasons) > 1 else ""
    sites = [site_of(entry.place) for entry in firsts]
    return Prose(f"This may be incomplete: {'; '.join(clauses)}.{hint}", sites)


def _changes(review: Review) -> Iterator[Block]:
    if not any(comparison.changes or comparison.bindings for comparison in review.unmerged):
        yield Prose(
            "This pull request changes no permission or binding. Name a resource, as in `/rbac explain secrets`."
        )
    told: _Told = {}
    for comparison in review.unmerged:
        for kind, heading in _HEADINGS.items():
            reasons = {change.permission: change.reason for change in comparison.changes if change.kind == kind}
            yield from _roles(review, comparison, reasons, told, heading, removed=kind == "removed")
        for change in comparison.bindings:
            binding = change.binding
            state = "is no longer bound to" if change.kind == "removed" else "is now bound to"
            condition = when(binding.condition, binding.active, comparison.head)
            yield Prose(f"{named(binding.role)} {state} {subject(binding)}{condition}.")
    yield from _caveats(review)


def _roles(
    review: Review,
    comparison: Comparison,
    reasons: Mapping[Permission, str | None],
    told: _Told,
    heading: str = "",
    after: str = "",
    removed: bool = False,
) -> Iterator[Block]:
    """Yield a section for each role. `reasons` holds the permissions to explain, each with its author's reason.

    What a copy or another mode has in common with a rule that is `told` is not said again.
    """
    install = comparison.base if removed else comparison.head
    for ref, permissions in grouped(reasons, lambda held: held.role).items():
        yield Heading(Prose(f"{heading}{named(ref)}{after}"))
        yield Prose(_who_holds(ref, install, comparison))
        for alike in grouped(permissions, lambda held: (held.rule, held.condition, reasons[held])).values():
            first = alike[0]
            granted = summary(grants_of(alike)) + when(first.condition, first.active, install)
            chart = install.foreign_at(first.rule.path)
            where = chart.cite(*first.rule) if chart else code(f"{first.rule.path}:{first.rule.line}")
            bullets = [Prose(_abilities(alike))]
            if not removed and (reasons[first] or not chart):
                stated = reasons[first]
                bullets.append(Prose(f"Stated reason: {quoted(stated, 600)}" if stated else f"{NO_REASON}."))
            elif removed and first.comment:
                bullets.append(Prose(f"Was: {quoted(first.comment, 600)}"))
            bullets += _evidence(review, comparison, alike)
            key = (frozenset(grants_of(alike)), tuple(bullet.text for bullet in bullets))
            if key in told:
                yield Prose(
                    f"{granted}, in {where}: as for {named(told[key])} above.", [site_of(first.rule)], old=removed
                )
                continue
            told[key] = ref
            yield Prose(f"{granted}, in {where}:", [site_of(first.rule)], old=removed)
            yield Bullets(bullets)


def _who_holds(ref: Ref, install: Install, comparison: Comparison) -> str:
    bindings: list[Binding] = []
    for role in access(install).roles(ref):
        bindings += access(install).reach(role)
    if bindings:
        subjects = "; ".join(dict.fromkeys(map(subject, bindings[:_BINDINGS])))
        return f"Bound to {subjects}{'; and more' if len(bindings) > _BINDINGS else ''}."
    if ref in comparison.usage.namespaced_roles:
        return "The operator binds it to the workloads that it runs, each in its own namespace."
    if ref in comparison.usage.workload_roles:
        return "The operator binds it to the workloads that it runs."
    return f"Nothing in {code(install.root or '.')} binds it."


def _abilities(permissions: Sequence[Permission]) -> str:
    """Return what the permissions allow in plain words, and then what follows from that."""
    grants = grants_of(permissions)
    called = "these resources" if _are_alike(grants) else ""
    actions: dict[str, None] = {}
    consequences: dict[str, None] = {}
    shared: dict[Grant, str] = {}
    for alike in grouped(grants[:200], lambda grant: grant._replace(verb="")).values():
        shared |= in_one_sentence(alike, called)
    for grant in grants[:200]:
        action, *rest = sentences(allows(grant, called))
        actions[shared.get(grant, action)] = None
        consequences.update(dict.fromkeys(rest))
    more = ["And more."] if len(actions) > _ABILITIES else []
    return " ".join(["Allows:", *list(actions)[:_ABILITIES], *more, *list(consequences)[:_CONSEQUENCES]])


def _are_alike(grants: Sequence[Grant]) -> bool:
    """Return whether these are the same verbs on several whole resources, so that one sentence serves them all."""
    first, *others = wording.blocks(grants)
    is_plain = not any(grant.name or set(str(grant.resource)) & {"/", "*"} for grant in grants)
    return is_plain and not others and len(first.targets) > 1


def _evidence(review: Review, comparison: Comparison, permissions: Sequence[Permission]) -> Iterator[Prose]:
    """Yield what the source says of the permissions. Those of which it says the same share a line."""

    def key(held: Permission) -> object:
        return comparison.usage.of(held).reason, review.history.get(held)

    judged = [held for held in permissions if comparison.usage.of(held).reason]
    for alike in grouped(judged, key).values():
        verdict = comparison.usage.of(alike[0])
        origin = review.history.get(alike[0])
        which = f" ({summary(grants_of(alike))})" if len(alike) < len(permissions) else ""
        history = f" {origin.sentence}" if origin else ""
        yield Prose(f"{verdict.usage.capitalize()}{which}: {verdict.reason}{history}", verdict.sites)
