"""The API groups that a repository's Go types declare. Many projects generate their CRDs only for a release."""

import re

from bot.base.limits import Unreadable
from bot.base.memo import memoized
from bot.inputs.layout import is_fixture
from bot.model.kinds import builtin_kinds
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree, decode

_GROUP_NAME = re.compile(r'^//[ \t]*\+groupName="?([\w.-]+)', re.MULTILINE)


@memoized
def declared_groups(tree: Tree) -> frozenset[str]:
    """Return the group of each `+groupName` marker, from which controller-gen writes CRDs. Kubernetes' own are not."""
    found: set[str] = set()
    for path in tree.paths:
        if path.endswith(".go") and not (path.endswith("_test.go") or VENDORED.search(path) or is_fixture(path)):
            try:
                content = tree.read(path)
            except Unreadable:
                continue
            if b"+groupName" in content:
                found.update(_GROUP_NAME.findall(decode(content)))
    return frozenset(found) - {kind.group for kind in builtin_kinds()}
