"""Submodules, other tools' templates, RBAC inside something else, and the objects of Flux and Argo CD."""

import posixpath
from collections.abc import Iterable, Iterator

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.foreign import Foreign, deployers, templates
from bot.inputs.layout import is_fixture
from bot.inputs.nested import nested
from bot.model.rbac import NotChecked, Unread
from bot.review.other_values import other_values_files
from bot.review.revision import Revision
from bot.trees.inputs import GENERATORS, KUSTOMIZATIONS, MANIFEST, TEMPLATE, VENDORED

_SUBMODULE_REASON = "its files are in another repository"


def all_files(revision: Revision, paths: Iterable[str]) -> Iterator[NotChecked]:
    """Yield what these paths hold, and every submodule."""
    for path in paths:
        yield from (NotChecked(path, one.line, one.what, one.reason) for one in _foreign(revision, path))
    for path, commit in revision.tree.submodules.items():
        yield NotChecked(path, None, f"the submodule at {code(commit[:8])}", _SUBMODULE_REASON)


def changed_files(before: Revision, after: Revision, changed: Iterable[str]) -> Iterator[NotChecked]:
    """Yield what is new, edited or gone. What only moves to another file is none of these."""
    old = {path: _foreign(before, path) for path in sorted(changed)}
    new = {path: _foreign(after, path) for path in old}
    had, has = _contents(old.values()), _contents(new.values())
    for path in old:
        edited = [one for one in new[path] if one.content not in had]
        yield from (NotChecked(path, one.line, one.what, one.reason) for one in edited)
        named = {one.what for one in edited}
        for one in old[path]:
            if one.content not in has and one.what not in named:
                yield NotChecked(path, None, f"{one.what}, as the base has it", one.reason)
    yield from _changed_submodules(before, after)


def split_templates(unread: Iterable[Unread], revision: Revision) -> tuple[list[Unread], list[NotChecked]]:
    """Return the entries that stand, and for the others the template that they lie in: it is not broken YAML."""
    found: dict[str, list[Foreign]] = {}
    kept, not_checked = [], []
    for entry in unread:
        path, line = entry.place
        if path not in found:
            found[path] = _templates(revision, path, _text(revision, path))
        if template := next((template for template in found[path] if line in template.lines), None):
            not_checked.append(NotChecked(path, template.line, template.what, template.reason, entry.inputs))
        else:
            kept.append(entry)
    return kept, not_checked


def _changed_submodules(before: Revision, after: Revision) -> Iterator[NotChecked]:
    old, new = before.tree.submodules, after.tree.submodules
    for path in sorted({path for path, _ in old.items() ^ new.items()}):
        if path not in new:
            what = "the removed submodule"
        elif path not in old:
            what = f"the new submodule at {code(new[path][:8])}"
        else:
            what = f"the submodule's move from {code(old[path][:8])} to {code(new[path][:8])}"
        yield NotChecked(path, None, what, _SUBMODULE_REASON)


def _contents(files: Iterable[list[Foreign]]) -> set[str]:
    contents: set[str] = set()
    for found in files:
        contents.update(one.content for one in found)
    return contents


def _foreign(revision: Revision, path: str) -> list[Foreign]:
    text = _text(revision, path)
    read = revision.releases.lines.get(path, set())
    found = _templates(revision, path, text) or _nested(revision, path, text)
    return [*found, *(one for one in deployers(path, text) if read.isdisjoint(one.lines))]


def _nested(revision: Revision, path: str, text: str) -> list[Foreign]:
    """What a chart or a kustomization makes of its own files is known. A test's data installs nothing."""
    if is_fixture(posixpath.dirname(path)) or posixpath.basename(path) in KUSTOMIZATIONS:
        return []
    found = list(nested(path, text))
    if not found or _is_in_a_chart(revision, path) or other_values_files(revision.tree, [path], revision.install_ids):
        return []
    return found


def _templates(revision: Revision, path: str, text: str) -> list[Foreign]:
    """A chart's own templates are read, whatever their names end in."""
    found = list(templates(path, text))
    has_own_language = posixpath.splitext(path)[1].lower() in GENERATORS
    return [] if found and not has_own_language and _is_in_a_chart(revision, path) else found


def _is_in_a_chart(revision: Revision, path: str) -> bool:
    """A chart also uses files elsewhere, through links and `file://` dependencies."""
    charts = [install for install in revision.install_ids if install.format.templated]
    if any(path.startswith(posixpath.join(chart.root, "templates/")) for chart in charts):
        return True
    return any(path in revision.files(chart) for chart in charts)


def _text(revision: Revision, path: str) -> str:
    if path not in revision.tree.entries or VENDORED.search(path):
        return ""
    try:
        return revision.tree.text(path) if MANIFEST.search(path) or TEMPLATE.search(path) else ""
    except Unreadable:
        return ""
