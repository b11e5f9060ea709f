"""A chart's further values files, such as `values-prod.yaml`. A pull request that changes one is judged with it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace

import yaml

from bot.base.limits import Unreadable
from bot.inputs.layout import is_fixture
from bot.inputs.yaml.nodes import compose, pairs
from bot.model.rbac import Install, InstallId
from bot.review.revision import Revision
from bot.trees.inputs import MANIFEST
from bot.trees.tree import Tree

_VALUES_FILE = re.compile(r"values.*\.ya?ml$", re.IGNORECASE)
_NOT_FOR_A_RELEASE = ("templates/", "charts/", "crds/", "ci/")  # `ci/` has the values that a chart is tested with.


def pairs_with_other_values(
    before: Revision, after: Revision, changed: frozenset[str]
) -> Iterator[tuple[Install, Install]]:
    """Yield the base and the head of a chart, for each such file. Before a new one, the chart had its defaults."""
    for path, chart in other_values_files(after.tree, changed, after.install_ids).items():
        if path in after.tree.entries and path not in after.values.repository_files:
            yield _read(before, chart, path, changed), _read(after, chart, path, changed)


def other_values_files(tree: Tree, paths: Iterable[str], installs: Iterable[InstallId]) -> dict[str, InstallId]:
    """Return those of the paths that are such files, each with its chart."""
    charts = [install for install in installs if install.format.packaged and install.format.templated]
    found = {}
    for path in sorted(filter(MANIFEST.search, paths)):
        holders = [chart for chart in charts if path.startswith(posixpath.join(chart.root, ""))]
        chart = max(holders, key=lambda holder: len(holder.root), default=None)
        if not chart or not _is_for_a_release(name := posixpath.relpath(path, chart.root or ".")):
            continue
        if _VALUES_FILE.search(name) or _sets_only_values(tree, path, chart):
            found[path] = chart
    return found


def _is_for_a_release(name: str) -> bool:
    """`name` is the path from the chart's folder."""
    return name != "values.yaml" and not name.startswith(_NOT_FOR_A_RELEASE) and not is_fixture(posixpath.dirname(name))


def _sets_only_values(tree: Tree, path: str, chart: InstallId) -> bool:
    """Return whether the chart's defaults have each of the file's keys, whatever the file is called."""
    keys = _keys(tree, path)
    return bool(keys) and keys <= _keys(tree, posixpath.join(chart.root, "values.yaml")) | {"global"}


def _keys(tree: Tree, path: str) -> set[str]:
    try:
        documents = compose(tree.text(path))
    except Unreadable:
        return set()
    keys: set[str] = set()
    for document in documents:
        if isinstance(document, yaml.MappingNode):
            keys.update(pairs(document))
    return keys


def _read(revision: Revision, chart: InstallId, path: str, changed: frozenset[str]) -> Install:
    """The file takes the place of those that the settings name, since it describes another release."""
    with_file = copy(revision)
    with_file.values = replace(revision.values, repository_files=(path,) if path in revision.tree.entries else ())
    [install] = with_file.installs([chart], changed) or [Install(*chart)]
    return replace(install, values_file=path)
