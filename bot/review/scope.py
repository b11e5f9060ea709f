"""Which part of what was read is reported: the paths that an audit was given, less those that are ignored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bot.inputs.layout import is_fixture
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Permission, Role, Unread
from bot.settings.policy import Settings


@dataclass(frozen=True)
class Scope:
    paths: tuple[str, ...] = ()

    def holds(self, *paths: str) -> bool:
        """Return whether any of these paths is in the scope. With no paths of its own, all are."""
        if not self.paths:
            return True
        prefixes = tuple(f"{own}/".lstrip("/") for own in self.paths)
        return any(f"{path}/".startswith(prefixes) for path in paths)

    @property
    def names_fixture(self) -> bool:
        """Whoever asks for a test folder wants it checked."""
        return any(is_fixture(path) for path in self.paths)

    def split_fixtures(self, comparisons: Iterable[Comparison]) -> tuple[list[Comparison], list[Comparison]]:
        """Return the installs to check, and the test fixtures, which are only counted."""
        checked, fixtures = [], []
        for comparison in comparisons:
            if is_fixture(comparison.head.root) and not self.names_fixture:
                fixtures.append(comparison)
            else:
                checked.append(comparison)
        return checked, fixtures

    def reports(self, unread: Unread) -> bool:
        return self.holds(unread.place.path, *unread.inputs)

    def narrow(self, comparison: Comparison, settings: Settings) -> Comparison:
        """Return the comparison with only the changes that are in the scope and not ignored."""

        def shown(path: str, *related: str) -> bool:
            return self.holds(comparison.head.root, path, *related) and not settings.ignores(path)

        role_of = roles_by_permission(comparison)
        changes = (c for c in comparison.changes if shown(c.permission.place.path, role_of[c.permission].place.path))
        bindings = (c for c in comparison.bindings if shown(c.binding.role_place.path))
        reuses = (reuse for reuse in comparison.reuses if shown(reuse.place.path))
        return replace(comparison, changes=tuple(changes), bindings=tuple(bindings), reuses=tuple(reuses))

    def findings(self, comparison: Comparison, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Yield those in the scope. One that sits in source code, on a marker or a call, goes with its role."""
        roles = {role.ref for role in comparison.head.roles if self.holds(role.place.path)}
        for finding in findings:
            if self.holds(comparison.head.root, finding.place.path) or finding.role in roles:
                yield finding


def roles_by_permission(comparison: Comparison) -> dict[Permission, Role]:
    """Return the role that holds each permission of either side."""
    found: dict[Permission, Role] = {}
    for role in (*comparison.base.roles, *comparison.head.roles):
        found.update(dict.fromkeys(role.permissions, role))
    return found
