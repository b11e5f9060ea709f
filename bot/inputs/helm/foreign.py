"""What a review must know of another project's chart: the values that it is given, and what they leave off."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.base.conditions import satisfy, setting_of, subjects
from bot.base.limits import Unreadable
from bot.inputs.helm.assembly import Part
from bot.inputs.helm.chart import Loader
from bot.inputs.yaml.traced import Text
from bot.model.charts import ForeignChart
from bot.model.rbac import Binding, GivenValue, Grant, Install, NotChecked, Permission, Ref
from bot.model.wording import grants_of

_ASKS_THE_CLUSTER = re.compile(r"\.Capabilities\b|\blookup |\.Release\.(?:IsUpgrade|IsInstall|Revision)\b")
_ROLE_OR_BINDING = re.compile(r"""^kind: *["']?(?:Cluster)?Role(?:Binding)?\b""", re.MULTILINE)


def given_values(values: dict[str, Any], foreign_roots: Sequence[str]) -> dict[str, GivenValue]:
    """Return each value that is no mapping and has a line outside those charts, by a name such as `.Values.a.b`."""
    inside = tuple(f"{root}/" for root in foreign_roots)
    found = {}
    todo = [(f".Values.{key}", key, value) for key, value in values.items()]
    for name, key, value in todo:
        if isinstance(value, dict) and value:
            todo += [(f"{name}.{inner}", inner, below) for inner, below in value.items()]
        elif isinstance(key, Text) and key.spans and not key.spans[0][1].path.startswith(inside):
            found[name] = GivenValue(json.dumps(value, sort_keys=True, default=str), key.spans[0][1].place)
    return found


def as_rendered(chart: ForeignChart, install: Install) -> ForeignChart:
    """Return the chart, with what the install's rendering of it does not show."""
    open_ones = _undecided(install, chart.root)
    return replace(chart, left_off=left_off(install, chart.root).difference(open_ones), undecided=open_ones)


def left_off(install: Install, root: str) -> frozenset[Grant]:
    """Return what the chart at `root` grants only with other values."""
    on: set[Grant] = set()
    off: set[Grant] = set()
    for role in install.roles:
        if role.place.path.startswith(f"{root}/"):
            on.update(grants_of(held for held in role.permissions if held.active))
            off.update(grants_of(held for held in role.permissions if not held.active))
    return frozenset(off - on)


def _undecided(install: Install, root: str) -> dict[Grant | Ref, set[str]]:
    """Return each grant, and each bound role, that these values leave to the cluster, with what the chart asks it."""
    values = setting_of(install.positions, lambda subject: not _ASKS_THE_CLUSTER.search(subject))
    items: list[tuple[Permission | Binding, Sequence[Grant | Ref]]] = []
    for role in install.roles:
        if role.place.path.startswith(f"{root}/"):
            items += [(held, held.grants) for held in role.permissions]
    items += [(one, [one.role]) for one in install.bindings if one.role_place.path.startswith(f"{root}/")]

    found: dict[Grant | Ref, set[str]] = {}
    certain: set[Grant | Ref] = set()
    for item, given in items:
        questions = set(filter(_ASKS_THE_CLUSTER.search, subjects(item.condition)))
        if item.active:
            certain.update(given)
        elif questions and satisfy(item.condition, values) is not None:
            found.update(dict.fromkeys(given, questions))
    return {given: questions for given, questions in found.items() if given not in certain}


def rbac_among_crds(parts: Sequence[Part], loader: Loader) -> Iterator[NotChecked]:
    """Helm installs whatever lies in `crds/`. Outside an archive, such a file is read as a plain manifest."""
    for part in parts:
        for name, path in part.chart.files.items():
            if not name.startswith("crds/") or path in loader.tree.entries:
                continue
            with suppress(Unreadable):
                if _ROLE_OR_BINDING.search(loader.text(path)):
                    yield _among_crds(path, loader.fetched)


def _among_crds(path: str, fetched: Sequence[ForeignChart]) -> NotChecked:
    reason = "only the templates of a packaged chart are judged"
    for chart in fetched:
        if chart.place and chart.holds(path):
            return NotChecked(*chart.place, f"the RBAC in {chart.cite(path)}", reason)
    return NotChecked(path, None, "RBAC among the CRDs", reason)
