"""Owner references that block deletion. Only some clusters demand `update` on the owner's `finalizers` for them."""

import re
from collections.abc import Iterable
from dataclasses import replace

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.layout import is_fixture
from bot.model.coverage import access
from bot.model.purpose import Purpose
from bot.model.rbac import Install
from bot.model.sending import Sending, When
from bot.model.usage import Gap
from bot.trees.inputs import MANIFEST, VENDORED
from bot.trees.tree import Tree

_ENFORCED = "on clusters that enforce owner references, as OpenShift does"
# A bundle's range of OpenShift versions, an object of one of its kinds, or a template that asks for one of its APIs.
_FOR_OPENSHIFT = re.compile(
    rb"""com\.redhat\.openshift\.versions|(?:\napiVersion:|APIVersions\.Has) +["']?[a-z.]{1,40}\.openshift\.io/"""
)


def finalizer_gaps(unmet: Iterable[Gap], install: Install, tree: Tree) -> tuple[Gap, ...]:
    """Return those of the gaps that come of such a reference to a known kind, with the clusters on which they count."""
    gaps = []
    for gap in unmet:
        needs = tuple(need for need in gap.needs if need.purpose is Purpose.BLOCKING_OWNER_REFERENCE)
        if needs and gap.grant.group is not None and "*" not in gap.grant.target and _reads_owner(gap, install):
            gaps.append(replace(gap, needs=needs))
    if not gaps:
        return ()
    sending = Sending(When.SOME_CLUSTERS, _ENFORCED)
    if path := _ships_for_openshift(install, tree):
        sending = Sending(When.TARGET_PLATFORM, f"{_ENFORCED}, which this repository ships for ({code(path)})")
    return tuple(replace(gap, sending=sending) for gap in gaps)


def _reads_owner(gap: Gap, install: Install) -> bool:
    """A reference needs the owner's UID. An account that cannot read the kind runs another part of the program."""
    owner = str(gap.grant.resource).partition("/")[0]
    requests = (gap.grant._replace(resource=owner, verb=verb) for verb in ("get", "list", "watch", "create"))
    return any(access(install).covering(gap.account, request) for request in requests)


def _ships_for_openshift(install: Install, tree: Tree) -> str | None:
    """Return a file that shows it."""
    for permission in install.permissions:
        if (permission.group or "").endswith(".openshift.io"):
            return permission.place.path
    for path in tree.paths:
        if not MANIFEST.search(path) or VENDORED.search(path) or is_fixture(path):
            continue
        try:
            content = tree.read(path)
        except Unreadable:
            continue
        if b"openshift" in content and _FOR_OPENSHIFT.search(b"\n" + content):
            return path
    return None
