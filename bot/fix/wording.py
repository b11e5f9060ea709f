"""The comment that the evidence supports: a purpose or a function, and no line number."""

import re
import textwrap
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.model.kinds import Kind, builtin_kinds
from bot.model.needs import Need
from bot.model.purpose import Purpose
from bot.model.rbac import Permission

_WIDTH = 100
_MOST_USES = 4
_VERBS = ("create", "update", "patch", "watch", "delete", "deletecollection", "get", "list")
_VAGUE_FUNCTIONS = frozenset({"", "main", "new", "from", "try_from", "run", "init", "build", "reconcile", "start"})
# With no brace and no line end, nothing from the source can become a template action or YAML.
_UNSAFE = re.compile(r"[^\w .,:;'`()/*-]")


class _Subject(NamedTuple):
    name: str
    plural: bool


@cache
def _phrases(section: str) -> dict[Purpose, str]:
    """Return the words for each purpose in a section of phrases.toml: `calls` or `goals`."""
    table = tomllib.loads(files("bot.fix").joinpath("phrases.toml").read_text(encoding="utf-8"))
    return {Purpose.named(identifier): words for identifier, words in table[section].items()}


def _phrase(need: Need) -> str:
    """Return what is done to the objects, as in "applied server-side"."""
    words = _phrases("calls").get(need.purpose) or _phrases("goals").get(need.purpose)
    return words or f"needed for {need.purpose_words}"


def comment_lines(text: str, prefix: str) -> list[str]:
    """Each sentence starts a line."""
    sentences = (" ".join(_UNSAFE.sub(" ", sentence).split()) for sentence in re.split(r"(?<=\.) (?=[A-Z`])", text))
    width = max(_WIDTH - len(prefix), 40)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return [prefix + line for sentence in sentences for line in wrapper.wrap(sentence)]


def bind_comment(roles: Iterable[str]) -> str:
    names = list(dict.fromkeys(map(code, roles)))
    whose = "those roles'" if names[1:] else "that role's"
    return f"Lets the operator bind {series(names)} without holding {whose} permissions."


def comment(needs: Mapping[Permission, Sequence[Need]], kinds: Sequence[Kind], whole: bool) -> str:
    """Unless these are the `whole` rule, the comment names the verbs that it speaks for."""
    binds = [held for held in needs if held.verb == "bind" and held.names]
    subjects: dict[_Subject, dict[str, list[Need]]] = {}
    others = (held for held in needs if held not in binds)
    for permissions in grouped(others, lambda held: held.url or held.resource).values():
        name, plural = _subject(permissions[0], kinds)
        name += "" if whole else f" ({', '.join(dict.fromkeys(held.verb for held in permissions))})"
        subjects[_Subject(name, plural)] = _uses([need for held in permissions for need in needs[held]])
    shared = [use for use in next(iter(subjects.values()), ()) if all(use in uses for uses in subjects.values())]
    common = {use: [need for uses in subjects.values() for need in uses[use]] for use in shared}
    sentences = [_sentence(list(subjects), _predicate(common))] if shared else []
    own = {subject: _predicate({u: uses[u] for u in uses if u not in shared}) for subject, uses in subjects.items()}
    for phrase, alike in grouped(filter(own.get, own), own.get).items():
        sentences.append(_sentence(alike, f"{'also ' * bool(shared)}{phrase}"))
    bound = []
    for held in binds:
        roles = {need.subject for need in needs[held] if need.purpose is Purpose.BIND_ROLE}
        bound += [name for name in held.names if name in roles]
    return " ".join([*sentences, *([bind_comment(bound)] if bound else [])])


def _sentence(subjects: Sequence[_Subject], predicate: str) -> str:
    names = series((subject.name for subject in subjects), most=6)
    return f"{names[0].upper()}{names[1:]} {'are' if subjects[1:] or subjects[0].plural else 'is'} {predicate}."


def _subject(held: Permission, kinds: Sequence[Kind]) -> _Subject:
    """As in "ConfigMaps", "the status of Widgets" and "`nodes/proxy`"."""
    resource, _, below = str(held.resource).partition("/")
    if held.url or below not in ("", "status"):
        return _Subject(code(held.url or held.resource), False)
    own = (kind.plural for kind in (*kinds, *builtin_kinds()) if (kind.group, kind.resource) == (held.group, resource))
    name = next(own, None) or code(resource)
    return _Subject(f"the status of {name}" if below else name, not below)


def _uses(needs: Sequence[Need]) -> dict[str, list[Need]]:
    """The needs by what is done, writes first. A slight use that explains no verb of its own is left out."""
    calls = _phrases("calls")
    ordered = sorted(needs, key=lambda need: (*_VERBS, need.verb).index(need.verb))
    uses = grouped(ordered, _phrase)
    for use in sorted(uses, key=lambda use: not all(need.optional for need in uses[use])):
        others = {need.verb for other, found in uses.items() if other != use for need in found}
        crowded = len(uses) > _MOST_USES
        slight = (n.optional or (n.purpose in calls and (crowded or _is_vague(n.function))) for n in uses[use])
        if all(slight) and all(need.verb in others for need in uses[use]):
            del uses[use]
    return uses


def _predicate(uses: Mapping[str, Sequence[Need]]) -> str:
    """What is done in one place names that place once, as in "created and read in `load`"."""
    places = {use: _places(needs) for use, needs in uses.items()}
    together = grouped(uses, lambda use: places[use] if places[use].startswith(" in") else use)
    parts = [series(alike) + places[alike[0]] for alike in together.values()]
    if parts[1:] and any(" and " in part for part in parts):
        return f"{', '.join(parts[:-1])}, and {parts[-1]}"
    return series(parts)


def _places(needs: Sequence[Need]) -> str:
    first = min(needs, key=lambda need: (_is_vague(need.function), need.optional, need.site))
    is_call = first.purpose in _phrases("calls")
    if first.purpose in _phrases("goals") or (not is_call and _is_vague(first.function)):
        return ""
    places = list(dict.fromkeys(map(_where, (first, *needs))))
    few = len(places) == 1 or (len(places) == 2 and not any(_is_vague(need.function) for need in needs))
    where = " and ".join(places) if few else f"{places[0]} and elsewhere"
    return f" in {where}" if is_call else f" (in {where})"


def _is_vague(function: str) -> bool:
    return function.lower() in _VAGUE_FUNCTIONS


def _where(need: Need) -> str:
    """The function, or its file where the name alone would not find it."""
    return code(need.site.short.rpartition(":")[0] if _is_vague(need.function) else need.function)
