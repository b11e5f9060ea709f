"""The comment that the evidence supports: a purpose or a function, and no line number."""

import posixpath
import re
import textwrap
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

from bot.evidence.facts import Need
from bot.prose import code, series
from bot.rbac.kinds import Kind, builtin_kinds
from bot.rbac.model import Permission, Ref
from bot.rbac.pairing import grouped

_WIDTH = 100
_VERBS = ("create", "update", "patch", "get", "list", "watch", "delete", "deletecollection")
_VAGUE_FUNCTIONS = frozenset({"", "main", "new", "from", "try_from", "run", "init", "build", "reconcile", "start"})
_VAGUE_FILES = ("mod.rs", "lib.rs")
# With no brace and no line end, nothing from the source can become a template action or YAML.
_UNSAFE = re.compile(r"[^\w .,:;'`()/*-]")


@cache
def _phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("bot.fix").joinpath("phrases.toml").read_text(encoding="utf-8"))


def comment_lines(text: str, prefix: str) -> list[str]:
    """Each sentence starts a line."""
    sentences = (" ".join(_UNSAFE.sub(" ", sentence).split()) for sentence in re.split(r"(?<=\.) (?=[A-Z`])", text))
    width = max(_WIDTH - len(prefix), 40)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return [prefix + line for sentence in sentences for line in wrapper.wrap(sentence)]


def bind_comment(roles: Sequence[Ref]) -> str:
    kind = roles[0].kind + "s" * (len(roles) > 1)
    bound = f"the {kind} {series(code(role.name) for role in roles)}"
    return f"Lets the operator bind {bound} without holding all that {'they grant' if roles[1:] else 'it grants'}."


def comment(needs: Mapping[Permission, Sequence[Need]], kinds: Sequence[Kind], whole: bool) -> str:
    """Unless these are the `whole` rule, the comment names the verbs that it speaks for."""
    binds = [held for held in needs if held.verb == "bind" and held.names]
    by_target = grouped((held for held in needs if held not in binds), lambda held: held.target)
    subjects: dict[str, dict[str, list[Need]]] = {}
    for permissions in by_target.values():
        verbs = "" if whole else f" ({', '.join(dict.fromkeys(held.verb for held in permissions))})"
        subjects[_subject(permissions[0], kinds) + verbs] = _uses(
            [need for held in permissions for need in needs[held]]
        )
    shared = [use for use in next(iter(subjects.values()), ()) if all(use in uses for uses in subjects.values())]
    sentences = []
    if shared:
        phrases = (_phrase(use, [need for uses in subjects.values() for need in uses[use]]) for use in shared)
        sentences.append(f"{series(subjects, most=4)}: {series(phrases, most=5)}.")
    own = {
        subject: series((_phrase(use, found) for use, found in uses.items() if use not in shared), most=5)
        for subject, uses in subjects.items()
    }
    for phrase, alike in grouped(filter(own.get, own), own.get).items():
        sentences.append(f"{series(alike, most=4)}: {'also ' * bool(shared)}{phrase}.")
    if bound := [(held, name) for held in binds for name in held.names if _is_bound(name, needs[held])]:
        refs = (Ref("Role" if held.resource == "roles" else "ClusterRole", name) for held, name in bound)
        sentences.append(bind_comment(list(dict.fromkeys(refs))))
    return " ".join(sentences)


def _is_bound(name: str, needs: Sequence[Need]) -> bool:
    return any(code(name) in need.why for need in needs)


def _subject(held: Permission, kinds: Sequence[Kind]) -> str:
    """As in "ConfigMaps", "The status of Widgets" and "`nodes/proxy`"."""
    resource, _, below = str(held.resource).partition("/")
    kind = next((k.kind for k in (*kinds, *builtin_kinds()) if (k.group, k.resource) == (held.group, resource)), "")
    if not kind or not resource.startswith(kind[:-1].lower()) or below not in ("", "status"):
        return code(held.url or held.resource)
    plural = kind[:-1] + resource[len(kind) - 1 :]
    return f"The status of {plural}" if below else plural


def _uses(needs: Sequence[Need]) -> dict[str, list[Need]]:
    """The needs by what is done, writes first."""
    phrases = _phrases()["calls"] | _phrases()["purposes"]
    ordered = sorted(needs, key=lambda need: (*_VERBS, need.verb).index(need.verb))
    return grouped(ordered, lambda need: phrases.get(need.why, f"needed for {need.why}"))


def _phrase(use: str, needs: Sequence[Need]) -> str:
    if needs[0].why in _phrases()["purposes"]:
        return use
    if needs[0].why not in _phrases()["calls"] and _is_vague(needs[0].function):
        return use
    places = list(dict.fromkeys(map(_where, sorted(needs, key=lambda need: (_is_vague(need.function), need.site)))))
    return f"{use} (in {' and '.join(places) if len(places) < 3 else f'{places[0]} and elsewhere'})"


def _is_vague(function: str) -> bool:
    return function.lower() in _VAGUE_FUNCTIONS


def _where(need: Need) -> str:
    """The function, or its file where the name alone would not find it."""
    if not _is_vague(need.function):
        return code(need.function)
    folder, name = posixpath.split(need.site.path)
    return code(posixpath.join(posixpath.basename(folder), name) if name in _VAGUE_FILES else name)
