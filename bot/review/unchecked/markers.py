"""New `+kubebuilder:rbac` markers that no role in the repository has, as where the build generates the role."""

from collections.abc import Iterable, Iterator, Sequence

from bot.inputs.layout import is_fixture
from bot.inputs.markers import Marker
from bot.model.coverage import Index
from bot.model.rbac import Grant, Install, NotChecked, Permission
from bot.model.wording import summary


def unheld_markers(old: Sequence[Marker], new: Sequence[Marker], installs: Iterable[Install]) -> Iterator[NotChecked]:
    """A marker that loses its `namespace` is new, and only a ClusterRole has what it then gives."""
    claimed: dict[Grant, set[str | None]] = {}
    for marker in old:
        for grant in marker.grants:
            claimed.setdefault(grant, set()).add(marker.namespace)
    permissions: list[Permission] = []
    for install in installs:
        permissions += install.permissions
    written = Index((permission, permission) for permission in permissions)

    def is_news(marker: Marker, grant: Grant) -> bool:
        if not grant.verb or grant.resource == "":  # A list may end in `;`.
            return False
        if not claimed.get(grant, set()).isdisjoint({None, marker.namespace}):
            return False
        return not any(marker.namespace or held.role.kind == "ClusterRole" for held in written.covering(grant))

    for marker in new:
        grants = [grant for grant in marker.grants if is_news(marker, grant)]
        if grants and not is_fixture(marker.place.path):
            yield NotChecked(*marker.place, f"the marker for {summary(grants)}", "it is in no generated role yet")
