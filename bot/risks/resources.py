"""Which resources and verbs mean something to a cluster."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.model.kinds import builtin_kinds
from bot.model.rbac import Grant


class Vocabulary(NamedTuple):
    verbs: tuple[str, ...]
    url_verbs: tuple[str, ...]
    special_verbs: tuple[str, ...]
    meant: dict[str, str]
    groups: dict[str, dict[str, bool]]  # each built-in group's resources and subresources, to whether it is namespaced

    def special(self, verb: str) -> bool:
        return verb in self.special_verbs or verb.partition(":")[0] + ":" in self.special_verbs


def data_file(name: str) -> dict[str, Any]:
    import tomllib  # A review that adds nothing needs no table.

    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


@cache
def vocabulary() -> Vocabulary:
    data = data_file("resources.toml")
    groups: dict[str, dict[str, bool]] = {}
    for kind in builtin_kinds():
        names = [kind.resource, *(f"{kind.resource}/{below}" for below in kind.subresources)]
        groups.setdefault(kind.group, {}).update(dict.fromkeys(names, kind.namespaced))
    for scope in ("cluster", "namespaced"):
        for group, names in data[scope].items():
            groups[group].update(dict.fromkeys(names, scope == "namespaced"))
    return Vocabulary(
        tuple(data["verbs"]), tuple(data["url_verbs"]), tuple(data["special_verbs"]), data["meant"], groups
    )


def exists(group: str, resource: str) -> bool:
    """Whether this built-in group has the resource or subresource."""
    known = vocabulary().groups.get(group, {})
    parent, _, below = resource.partition("/")
    return resource in known or (parent in known and (below == "finalizers" or parent == "userextras"))


def needs_cluster(grant: Grant) -> bool:
    """Whether only a ClusterRoleBinding can confer it."""
    if grant.url is not None:
        return True
    parent = str(grant.resource).partition("/")[0]
    if vocabulary().groups.get(str(grant.group), {}).get(parent, True):
        return False
    # These are asked in a namespace although the object has none.
    if parent == "namespaces":
        return grant.verb in ("list", "create", "deletecollection")
    return (parent, grant.verb) not in {
        ("clusterroles", "bind"),
        ("clusterroles", "*"),
        ("podsecuritypolicies", "use"),
        ("podsecuritypolicies", "*"),
    }
