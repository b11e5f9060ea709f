"""Whether something unread in an install can give a role to another workload."""

import re
from collections.abc import Collection

from bot.base.limits import Unreadable
from bot.model.rbac import Dependency, Unread
from bot.trees.tree import Tree

_KIND = re.compile(r"""^kind:[ \t]*["']?([^\s"']*)""", re.MULTILINE)
_BRINGS_MORE = re.compile(r"aggregat|\b(?:include|template|tpl|toYaml|Files|subjects|containers)\b")


def may_add_users(unread: Unread, names: Collection[str], tree: Tree) -> bool:
    """`names` are those of the role and of its accounts."""
    if unread.dependency:
        return _is_told(unread.dependency, names)
    try:
        text = tree.text(unread.place.path)
    except Unreadable:
        return True
    kinds = set(_KIND.findall(text))
    holds_only_roles = kinds and kinds <= {"Role", "ClusterRole"} and not _BRINGS_MORE.search(text)
    return not holds_only_roles


def _is_told(dependency: Dependency, names: Collection[str]) -> bool:
    """A chart from elsewhere knows `default`, the names that it makes from its own, and what its values say."""
    own_names = [name for name in (dependency.name, dependency.key) if name]
    if "default" in names or any(name.endswith(tuple(own_names)) for name in names):
        return True
    for key, (text, _) in dependency.values.items():
        names_an_account = "account" in key.lower() and text not in ('""', "null", "true", "{}")
        if names_an_account or "{{" in text or any(name in text for name in names):
            return True
    return False
