"""Why a permission grants nothing, and what was probably meant."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from bot.base.prose import code, series
from bot.base.spelling import nearest
from bot.model.kinds import Kind, builtin_kinds
from bot.model.rbac import Grant, is_unknown
from bot.risks.resources import exists, needs_cluster, vocabulary

_GROUP_LIKENESS = 0.85


class Mistake(NamedTuple):
    field: str  # the list of the rule that holds `word`
    word: str
    problem: str
    advice: str
    harmless: bool = False  # nothing was meant that the rule fails to grant


class Catalogue:
    """The built-in resources, and those of the repository's own CRDs."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._groups: dict[str, Mapping[str, bool]] = dict(vocabulary().groups)
        self._custom: dict[str, dict[str, bool]] = {}
        self._plurals = {kind.kind.lower(): kind.resource for kind in (*kinds, *builtin_kinds())}
        for kind in kinds:
            if kind.group not in self._groups:
                self._custom.setdefault(kind.group, {})[kind.resource] = kind.namespaced
        self._groups.update(self._custom)
        self._known: dict[tuple[str, str], Mistake | None] = {}

    def mistake(self, grant: Grant, in_role: bool) -> Mistake | None:
        """`in_role` is for a Role, as opposed to a ClusterRole. What users supply is not judged."""
        if is_unknown(grant.group, grant.resource, grant.verb, grant.url):
            return None
        if grant.url is not None:
            return _url(grant, in_role)
        target = str(grant.group), str(grant.resource)
        if target not in self._known:
            self._known[target] = self._target(*target)
        return self._known[target] or self._verb(grant) or (self._scope(grant) if in_role else None) or _name(grant)

    def _target(self, group: str, resource: str) -> Mistake | None:
        """Return the mistake in naming this resource in this group, if there is one."""
        if resource in vocabulary().verbs:
            return Mistake("resources", resource, f"{code(resource)} is a verb, not a resource", "Move it to `verbs`.")
        if mistake := self._pattern(group, resource):
            return mistake
        if "*" in (group, resource.partition("/")[0]) or exists(group, resource):
            return None
        return self._not_built_in(group, resource)

    def _pattern(self, group: str, resource: str) -> Mistake | None:
        """Return the mistake of a `*` where Kubernetes takes it literally."""
        parent, _, below = resource.partition("/")
        if "*" in group and group != "*":
            problem = f"{code(group)} matches no API group, since a `*` counts only on its own"
            return Mistake("apiGroups", group, problem, "List the groups.")
        if below == "*" and (group == "*" or group in self._groups):
            listed = [code(name) for name in self._groups.get(group, ()) if name.startswith(f"{parent}/")]
            advice = (
                f"List those that are needed: {series(listed, 'or', 12)}." if listed else "List those that are needed."
            )
            return Mistake("resources", resource, f"{code(resource)} matches no subresource", advice)
        return None

    def _not_built_in(self, group: str, resource: str) -> Mistake | None:
        """Return the mistake, unless a CRD may serve the resource."""
        parent = resource.partition("/")[0]
        homes = [home for home, known in self._groups.items() if parent in known]
        if group not in self._groups:
            # The group of a CRD has a dot, and no group has a slash or a capital.
            possible = "." in group and "/" not in group and group.islower()
            if homes and not possible:
                return _elsewhere(group, parent, homes)
            return self._misspelt_group(group, parent, [home for home in homes if home in self._custom])
        if group in self._custom:
            # A repository may hold only some CRDs of a group, and a controller may ask about any subresource.
            return None if parent in self._custom[group] else self._misspelt(group, parent, 0.87)
        if parent in self._groups[group]:
            return self._subresource(group, resource)
        if homes:
            return _elsewhere(group, parent, homes)
        problem = f"{code(parent)} is not a resource of {_group(group)}"
        unknown = Mistake("resources", resource, problem, "Name the API group that serves it, or remove it.")
        return self._misspelt(group, parent, 0.8) or unknown

    def _misspelt_group(self, group: str, parent: str, homes: list[str]) -> Mistake | None:
        """A group that differs by a whole part, as `acme.example.org` does from `example.org`, is another's."""
        near = nearest(group, [home for home in homes if home.count(".") == group.count(".")], _GROUP_LIKENESS)
        if near is None:
            return None
        advice = f"Did you mean {code(near)}, where this repository's CRD puts them?"
        return Mistake("resources", group, f"{code(parent)} is not a resource of {_group(group)}", advice)

    def _misspelt(self, group: str, parent: str, likeness: float) -> Mistake | None:
        word, plural = parent.lower(), self._plurals.get(parent.lower())
        own = [name for name in self._groups[group] if "/" not in name]
        near = plural if plural in own else nearest(word, own, likeness)
        problem = f"{code(parent)} is not a resource of {_group(group)}"
        if near:
            hint = " Resources are plural and in lower case." if near in (word, plural) else ""
            return Mistake("resources", parent, problem, f"Did you mean {code(near)}?{hint}")
        if group not in self._custom and (
            homes := [g for g, known in self._groups.items() if (plural or word) in known]
        ):
            return Mistake("resources", parent, problem, f"Did you mean {code(plural or word)} in {_group(homes[0])}?")
        return None

    def _subresource(self, group: str, resource: str) -> Mistake:
        parent, _, below = resource.partition("/")
        own = [name.partition("/")[2] for name in self._groups[group] if name.startswith(f"{parent}/")]
        near = nearest(below.lower(), [*own, "finalizers"], 0.7)
        advice = f"Did you mean {code(f'{parent}/{near}')}?" if near else "Remove it."
        # Scaffolding writes `status` beside every resource, whether it has one or not.
        return Mistake(
            "resources", resource, f"{code(parent)} has no subresource {code(below)}", advice, below == "status"
        )

    def _verb(self, grant: Grant) -> Mistake | None:
        words, verb = vocabulary(), grant.verb
        if verb == "*" or verb in words.verbs or words.special(verb):
            return None
        if grant.group not in self._groups and grant.group != "*":
            return None
        built_in = grant.group in words.groups
        near = nearest(verb.lower(), words.verbs + (words.special_verbs if built_in else ()), 0.75)
        if not (near or built_in):
            return None  # a controller may ask about verbs of its own
        meant = words.meant.get(verb.lower()) or near
        advice = f"Did you mean {code(meant)}?" if meant else f"Use {series(map(code, words.verbs), 'or')}."
        return Mistake("verbs", verb, f"{code(verb)} is not a verb that Kubernetes asks about", advice)

    def _scope(self, grant: Grant) -> Mistake | None:
        parent = str(grant.resource).partition("/")[0]
        custom = not self._custom.get(str(grant.group), {}).get(parent, True) and grant.verb in vocabulary().verbs
        if not (custom or needs_cluster(grant)):
            return None
        problem = f"A Role cannot grant access to {code(parent)}, which belong to no namespace"
        return Mistake("kind", parent, problem, "Move it to a ClusterRole with a ClusterRoleBinding, or remove it.")


@lru_cache(maxsize=2)
def catalogue(kinds: tuple[Kind, ...]) -> Catalogue:
    return Catalogue(kinds)


def _url(grant: Grant, in_role: bool) -> Mistake | None:
    if in_role:
        advice = "The API server refuses such a Role. Move the rule to a ClusterRole with a ClusterRoleBinding."
        return Mistake("kind", str(grant.url), f"A Role cannot grant the URL {code(grant.url)}", advice)
    if grant.verb != "*" and grant.verb not in vocabulary().url_verbs:
        problem = f"{code(grant.verb)} is not a verb for a URL"
        advice = "Use the HTTP method in lower case, such as `get`."
        return Mistake("verbs", grant.verb, problem, advice, grant.verb in ("list", "watch"))
    return None


def _name(grant: Grant) -> Mistake | None:
    """Only the check on `signers` asks for a name such as `example.com/*`."""
    if "*" not in (grant.name or "") or grant.resource == "signers" or grant.group not in vocabulary().groups:
        return None
    problem = f"{code(grant.name)} is taken as a name, since `resourceNames` knows no patterns"
    return Mistake("resourceNames", str(grant.name), problem, "List the names, or drop `resourceNames` to mean all.")


def _elsewhere(group: str, parent: str, homes: list[str]) -> Mistake:
    current = [home for home in homes if home != "extensions"] or homes
    advice = f"Did you mean {code(parent)} in {_group(current[0])}?"
    return Mistake("resources", parent, f"{code(parent)} is not a resource of {_group(group)}", advice)


def _group(group: str) -> str:
    return f"the group {code(group)}" if group else 'the core group `""`'
