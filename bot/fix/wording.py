"""The comment that the evidence supports: a purpose or a function, and no line number."""

import re
import textwrap
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import NamedTuple, TypeAlias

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


_Uses: TypeAlias = dict[str, list[Need]]
"""Needs, by the words for what is done."""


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
    """Return the text as wrapped comment lines. Each sentence starts a line."""
    wrapper = textwrap.TextWrapper(max(_WIDTH - len(prefix), 40), break_long_words=False, break_on_hyphens=False)
    lines = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z`])", text):
        safe = " ".join(_UNSAFE.sub(" ", sentence).split())
        lines += [prefix + line for line in wrapper.wrap(safe)]
    return lines


def bind_comment(roles: Iterable[str]) -> str:
    names = list(dict.fromkeys(map(code, roles)))
    whose = "those roles'" if names[1:] else "that role's"
    return f"Lets the operator bind {series(names)} without holding {whose} permissions."


def comment(needs: Mapping[Permission, Sequence[Need]], kinds: Sequence[Kind], whole: bool) -> str:
    """Return the comment for these permissions. Unless they are the `whole` rule, it names their verbs."""
    others: dict[Permission, Sequence[Need]] = {}
    bound: list[str] = []
    for held, its_needs in needs.items():
        if held.verb == "bind" and held.names:
            roles = {need.subject for need in its_needs if need.purpose is Purpose.BIND_ROLE}
            bound += [name for name in held.names if name in roles]
        else:
            others[held] = its_needs
    sentences = _sentences(_uses_by_subject(others, kinds, whole))
    if bound:
        sentences.append(bind_comment(bound))
    return " ".join(sentences)


def _uses_by_subject(
    needs: Mapping[Permission, Sequence[Need]], kinds: Sequence[Kind], whole: bool
) -> dict[_Subject, _Uses]:
    subjects = {}
    for permissions in grouped(needs, lambda held: held.url or held.resource).values():
        name, plural = _subject(permissions[0], kinds)
        if not whole:
            verbs = dict.fromkeys(held.verb for held in permissions)
            name += f" ({', '.join(verbs)})"
        subjects[_Subject(name, plural)] = _uses(chain.from_iterable(needs[held] for held in permissions))
    return subjects


def _sentences(subjects: Mapping[_Subject, _Uses]) -> list[str]:
    """Return a sentence for the uses that all subjects share, and then those for the rest."""
    shared: _Uses = {}
    for use in next(iter(subjects.values()), ()):
        if all(use in uses for uses in subjects.values()):
            shared[use] = list(chain.from_iterable(uses[use] for uses in subjects.values()))
    by_predicate: dict[str, list[_Subject]] = {}
    for subject, uses in subjects.items():
        own = {use: needs for use, needs in uses.items() if use not in shared}
        if own:
            by_predicate.setdefault(_predicate(own), []).append(subject)
    sentences = [_sentence(list(subjects), _predicate(shared))] if shared else []
    for predicate, alike in by_predicate.items():
        sentences.append(_sentence(alike, f"also {predicate}" if shared else predicate))
    return sentences


def _sentence(subjects: Sequence[_Subject], predicate: str) -> str:
    names = series((subject.name for subject in subjects), most=6)
    return f"{names[0].upper()}{names[1:]} {'are' if subjects[1:] or subjects[0].plural else 'is'} {predicate}."


def _subject(held: Permission, kinds: Sequence[Kind]) -> _Subject:
    """Return a name such as "ConfigMaps", "the status of Widgets" and "`nodes/proxy`"."""
    resource, _, below = str(held.resource).partition("/")
    if held.url or below not in ("", "status"):
        return _Subject(code(held.url or held.resource), False)
    own = (kind.plural for kind in (*kinds, *builtin_kinds()) if (kind.group, kind.resource) == (held.group, resource))
    name = next(own, None) or code(resource)
    return _Subject(f"the status of {name}" if below else name, not below)


def _uses(needs: Iterable[Need]) -> _Uses:
    """Return the needs by what is done, writes first. A minor use that explains no verb of its own is left out."""
    ordered = sorted(needs, key=lambda need: (*_VERBS, need.verb).index(need.verb))
    uses = grouped(ordered, _phrase)
    optional_first = sorted(uses, key=lambda use: not all(need.optional for need in uses[use]))
    for use in optional_first:
        explained_elsewhere: set[str] = set()
        for other, other_needs in uses.items():
            if other != use:
                explained_elsewhere.update(need.verb for need in other_needs)
        crowded = len(uses) > _MOST_USES
        if all(_is_minor(need, crowded) and need.verb in explained_elsewhere for need in uses[use]):
            del uses[use]
    return uses


def _is_minor(need: Need, crowded: bool) -> bool:
    """Return whether the need is optional, or a plain call that is one of many or has no telling function."""
    return need.optional or (need.purpose in _phrases("calls") and (crowded or _is_vague(need.function)))


def _predicate(uses: Mapping[str, Sequence[Need]]) -> str:
    """Return the uses as one phrase. Calls in one place name it once, as in "created and read in `load`"."""
    places = {use: _places(needs) for use, needs in uses.items()}
    together = grouped(uses, lambda use: places[use] if _is_call(uses[use]) else use)
    parts = [series(alike) + places[alike[0]] for alike in together.values()]
    if parts[1:] and any(" and " in part for part in parts):
        return f"{', '.join(parts[:-1])}, and {parts[-1]}"
    return series(parts)


def _most_telling(needs: Sequence[Need]) -> Need:
    return min(needs, key=lambda need: (_is_vague(need.function), need.optional, need.site))


def _is_call(needs: Sequence[Need]) -> bool:
    """Return whether the use says only what is done, so that its function has to say why."""
    return _most_telling(needs).purpose in _phrases("calls")


def _places(needs: Sequence[Need]) -> str:
    """Return the words that say where a use is, with their leading space, or nothing."""
    first, is_call = _most_telling(needs), _is_call(needs)
    if first.purpose in _phrases("goals") or (not is_call and _is_vague(first.function)):
        return ""
    places = list(dict.fromkeys(map(_where, (first, *needs))))
    few = len(places) == 1 or (len(places) == 2 and not any(_is_vague(need.function) for need in needs))
    where = " and ".join(places) if few else f"{places[0]} and elsewhere"
    return f" in {where}" if is_call else f" (in {where})"


def _is_vague(function: str) -> bool:
    return function.lower() in _VAGUE_FUNCTIONS


def _where(need: Need) -> str:
    """Return the function, or its file where the name alone would not find it."""
    return code(need.site.short.rpartition(":")[0] if _is_vague(need.function) else need.function)
