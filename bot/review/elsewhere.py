"""A new binding to a role that another install of the repository defines, such as the manifests of the next folder.

The two may never meet on a cluster. So only an error stays one, and a lesser risk is a note.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.checks import escalation, impersonation, sensitive_access, wildcard
from bot.compare.changes import compare
from bot.inputs.layout import is_fixture
from bot.model.comparison import Comparison
from bot.model.coverage import access
from bot.model.findings import Finding
from bot.model.rbac import Binding, Install, Ref, Role, is_unknown
from bot.review.revision import Revision
from bot.risks.gains import new_bindings
from bot.trees.inputs import manifests

_RISKS = [module.CHECK for module in (impersonation, wildcard, escalation, sensitive_access)]
_BUILT_IN = ("cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader")
_MOST_ROLES = 20  # that one install's new bindings are looked up for


def with_roles_from_elsewhere(comparisons: Sequence[Comparison], head: Revision) -> list[Comparison]:
    """Return the comparisons, each with the roles that its new bindings name, and that only another install has."""
    gone: set[Hashable] = set()
    for comparison in comparisons:
        if not is_fixture(comparison.base.root):
            gone.update(_terms(change.binding) for change in comparison.bindings if change.kind == "removed")
    return [one if is_fixture(one.head.root) else _with_roles(one, gone, head) for one in comparisons]


def _terms(binding: Binding) -> Hashable:
    """Return what stays the same when a binding only moves to another install."""
    return binding.role, binding.subject, binding.cluster_wide or binding.ref.namespace, binding.active


def _with_roles(comparison: Comparison, gone: Collection[Hashable], head: Revision) -> Comparison:
    bound = dict.fromkeys(binding.role for binding in new_bindings(comparison) if _terms(binding) not in gone)
    wanted = [ref for ref in bound if _is_custom(ref) and not access(comparison.head).roles(ref)]
    found: list[Role] = []
    for ref in wanted[:_MOST_ROLES]:
        if owner := next((install for install in _naming(ref, head) if access(install).roles(ref)), None):
            found += [member.role for member in access(owner).members(ref)]
    return replace(comparison, roles_elsewhere=tuple(dict.fromkeys(found))) if found else comparison


def risks_from_elsewhere(comparison: Comparison) -> Iterator[Finding]:
    """Yield the risks that the new bindings hand out through those roles."""
    roles = comparison.roles_elsewhere
    if not roles:
        return
    base, head = (replace(side, roles=(*side.roles, *roles)) for side in (comparison.base, comparison.head))
    together = replace(compare(base, head), shared_comments=comparison.shared_comments)
    homes = {role.ref: role.place.path for role in roles}
    for check in _RISKS:
        for finding in check.run(together):
            if finding.role in homes:
                yield _as_reported(finding, homes[finding.role], head.root)


def _as_reported(finding: Finding, home: str, install: str) -> Finding:
    detail = f"{finding.detail} The role is in {code(home)}."
    return replace(finding, severity="error" if finding.severity == "error" else "note", detail=detail, install=install)


def _is_custom(role: Ref) -> bool:
    return not (role.name in _BUILT_IN or role.name.startswith("system:") or is_unknown(role.name))


def _naming(role: Ref, revision: Revision) -> Iterator[Install]:
    """Yield the repository's own installs that spell the role's name. No other is read."""
    paths = set()
    for path in manifests(revision.tree):
        with suppress(Unreadable):
            if not is_fixture(path) and role.name.encode() in revision.tree.read(path):
                paths.add(path)
    for install in revision.install_ids:
        if not (install.format.foreign or is_fixture(install.root) or paths.isdisjoint(revision.files(install))):
            yield from revision.installs([install])
