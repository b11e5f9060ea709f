"""Grants that another chart of the repository may hand to an install's account."""

import posixpath
import re
from collections.abc import Iterator

from bot.base.limits import Unreadable
from bot.inputs.written import Written, written_roles
from bot.model.rbac import Grant
from bot.trees.inputs import chart_folders
from bot.trees.tree import Tree

_KIND = re.compile(r"""^kind: *["']?(\w+)""", re.MULTILINE)
_WORKLOADS = frozenset({"Deployment", "StatefulSet", "DaemonSet"})


class Companions:
    """The charts that bind roles and run nothing, such as one that is installed in each watched namespace."""

    def __init__(self, tree: Tree, root: str) -> None:
        self._written: set[Written] = set()
        for folder in chart_folders(tree):
            if not f"{folder}/".startswith(f"{root}/"):
                self._written.update(_handed_out(tree, folder))

    def may_grant(self, grant: Grant) -> bool:
        resource = grant.resource or grant.url or ""
        return any((grant.group or "", resource, verb) in self._written for verb in (grant.verb, "*"))


def _handed_out(tree: Tree, chart: str) -> Iterator[Written]:
    texts = []
    for path in tree.below(posixpath.join(chart, "templates")):
        try:
            texts.append(tree.text(path))
        except Unreadable:
            continue
    kinds: set[str] = set()
    for text in texts:
        kinds.update(_KIND.findall(text))
    if kinds & {"RoleBinding", "ClusterRoleBinding"} and not kinds & _WORKLOADS:
        for text in texts:
            for grants in written_roles(text) or ():
                yield from grants
