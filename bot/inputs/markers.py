"""`+kubebuilder:rbac` markers, and the roles that controller-gen writes from them.

A generated role cannot hold comments, so its explanations and its fixes belong at the markers.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from bot.base import limits
from bot.base.limits import Unreadable
from bot.inputs.yaml import comments
from bot.model.rbac import Grant, Install, Place, Role, Rule
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree, decode

_MARKER = re.compile(r"\s*//\s*\+kubebuilder:rbac:(.*)")
_ARGUMENT = re.compile(r"""\b(\w++)=((?:"[^"]*"|`[^`]*`|\{[^}]*\}|[^,"`{])*)""")
_DECLARED = re.compile(r"(?:func(?: \([^)]*\))?|type|var|const) (\w+)")
# How much of a role and its markers must agree. They differ while someone has yet to run the generator.
_AGREEMENT, _AGREEMENT_IN_THE_USUAL_FILE = 0.8, 0.5
_COMMENT_LINES = 40


@dataclass(frozen=True, slots=True)
class Marker:
    """The core group is "", however the marker spells it."""

    place: Place
    groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    namespace: str | None = None
    comment: str | None = None

    @property
    def grants(self) -> Iterator[Grant]:
        for group, resource, verb, name in product(self.groups, self.resources, self.verbs, self.names or (None,)):
            yield Grant(group, resource, verb, name)
        yield from (Grant(None, None, verb, None, url) for url, verb in product(self.urls, self.verbs))


def parse_marker(line: str, place: Place) -> Marker | None:
    found = _MARKER.match(line)
    if not found:
        return None
    lists = {name: _values(text) for name, text in _ARGUMENT.findall(found[1])}
    marker = Marker(
        place,
        tuple("" if group == "core" else group for group in lists.get("groups", ())),
        lists.get("resources", ()),
        lists.get("verbs", ()),
        lists.get("resourceNames", ()),
        lists.get("urls", ()),
        next(iter(lists.get("namespace", ())), None) or None,
    )
    size = (len(marker.groups) * len(marker.resources) * (len(marker.names) or 1) + len(marker.urls)) * len(
        marker.verbs
    )
    return marker if 0 < size <= limits.PERMISSIONS else None


def _values(text: str) -> tuple[str, ...]:
    return tuple(value.strip().strip('"`') for value in re.split("[;,]", text.strip().strip("{}")))


def file_markers(path: str, text: str) -> Iterator[Marker]:
    """A comment explains the marker below it, and those that follow if they share its group or it names them."""
    lines = text.split("\n")
    prose: list[str] = []
    first: Marker | None = None
    for index, line in enumerate(lines):
        if marker := parse_marker(line, Place(path, index + 1)):
            if first is None and prose and _documents_a_declaration(prose, lines, index):
                prose = []
            first = first or marker
            named = any(comments.names(" ".join(prose), name.partition("/")[0]) for name in marker.resources)
            covered = marker is first or named or (marker.groups == first.groups != ("",))
            words = (*marker.groups, *marker.resources, *marker.verbs, *marker.urls)
            yield replace(marker, comment=comments.explanation(prose, words) if covered else None)
        elif line.lstrip().startswith("//"):
            prose, first = [] if first else prose[:_COMMENT_LINES], None
            prose.append(line.strip().removeprefix("//"))
        else:
            prose, first = [], None


def _documents_a_declaration(prose: Sequence[str], lines: Sequence[str], index: int) -> bool:
    """By Go's custom, such a comment starts with the declared name."""
    below = (lines[number] for number in range(index, min(index + 200, len(lines))))
    declared = _DECLARED.match(next((line for line in below if line.strip() and not line.startswith("//")), ""))
    return bool(declared and prose[0].split()[:1] == [declared[1]])


def read_markers(tree: Tree) -> list[Marker]:
    found: list[Marker] = []
    for path in tree.paths:
        if path.endswith(".go") and not path.endswith("_test.go") and not VENDORED.search(path):
            try:
                content = tree.read(path)
            except Unreadable:
                continue
            if b"+kubebuilder:rbac" in content:
                found += file_markers(path, decode(content))
    return found


def with_markers(install: Install, tree: Tree) -> Install:
    """The install, with each generated permission pointing at its marker and explained by the comment there."""
    candidates = [role for role in install.roles if _has_generated_layout(role)]
    if not candidates or not any(path.endswith("go.mod") for path in tree.paths):
        return install
    candidates = [role for role in candidates if _is_bare(role, tree)]
    markers = read_markers(tree) if candidates else []
    marked = {role: _marked(role, markers) for role in candidates if markers}
    return replace(install, roles=tuple(marked.get(role, role) for role in install.roles)) if marked else install


def _has_generated_layout(role: Role) -> bool:
    """controller-gen writes one verb to a line, and no comment."""
    for rule in role.rules:
        verbs = {permission.verb: permission.place for permission in rule.permissions}
        if (
            rule.comment
            or len(set(verbs.values())) < len(verbs)
            or any(at.path != role.place.path for at in verbs.values())
        ):
            return False
    return bool(role.rules)


def _is_bare(role: Role, tree: Tree) -> bool:
    """A template action or a comment, other than a licence, shows that a person keeps the file."""
    try:
        text = tree.text(role.place.path)
    except Unreadable:
        return False
    remarks = [line[1:] for line in text.split("\n") if line.startswith("#") and "generated" not in line.lower()]
    return "{{" not in text and comments.explanation(remarks, ()) is None


def markers_of(role: Role, markers: Sequence[Marker]) -> list[Marker]:
    """Those that the role is generated from. One repository may generate several roles, each from some packages."""
    held = {grant for permission in role.permissions for grant in permission.grants}
    by_folder: dict[str, list[Marker]] = {}
    for marker in markers:
        if (marker.namespace is None) == (role.ref.kind == "ClusterRole"):
            by_folder.setdefault(posixpath.dirname(marker.place.path), []).append(marker)
    found: list[Marker] = []
    for package in by_folder.values():
        claimed = {grant for marker in package for grant in marker.grants}
        if 2 * len(claimed & held) >= len(claimed):
            found += package
    claimed = {grant for marker in found for grant in marker.grants}
    shared, is_usual = len(held & claimed), posixpath.basename(role.place.path) == "role.yaml"
    agrees = shared >= len(held | claimed) * (_AGREEMENT_IN_THE_USUAL_FILE if is_usual else _AGREEMENT)
    # The generator sorts verbs. Such a role that holds far more than is claimed was written before markers were cut.
    # A claim of `bind` often replaces what was cut, and the role does not hold it yet.
    older = {grant for grant in claimed if grant.verb != "bind" or grant in held}
    is_stale = is_usual and shared >= (len(older) or 1) * _AGREEMENT and all(map(_has_sorted_verbs, role.rules))
    return found if agrees or is_stale else []


def _has_sorted_verbs(rule: Rule) -> bool:
    verbs = [verb for _, verb in sorted({(permission.place, permission.verb) for permission in rule.permissions})]
    return verbs == sorted(verbs)


def _marked(role: Role, markers: Sequence[Marker]) -> Role:
    sources: dict[Grant, Marker] = {}
    for marker in markers_of(role, markers):
        for grant in marker.grants:
            if grant not in sources or (marker.comment and not sources[grant].comment):
                sources[grant] = marker
    return replace(role, rules=tuple(_marked_rule(rule, sources) for rule in role.rules))


def _marked_rule(rule: Rule, sources: dict[Grant, Marker]) -> Rule:
    permissions = []
    for permission in rule.permissions:
        marker = next((sources[grant] for grant in permission.grants if grant in sources), None)
        permissions.append(replace(permission, marker=marker.place, comment=marker.comment) if marker else permission)
    said = dict.fromkeys(permission.comment for permission in permissions if permission.comment)
    return replace(rule, permissions=tuple(permissions), comment=" ".join(said) or None)
