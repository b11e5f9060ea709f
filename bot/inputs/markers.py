"""`+kubebuilder:rbac` markers, and the roles that controller-gen writes from them.

A generated role cannot hold comments, so its explanations and its fixes belong at the markers.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from bot.base import limits
from bot.base.grouping import grouped
from bot.base.limits import Unreadable
from bot.base.memo import memoized
from bot.inputs.yaml import comments
from bot.model.rbac import Grant, Install, Permission, Place, Role, Rule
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
    """Return the marker on the line. None if there is none, or if it grants nothing or is past the limit."""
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
    targets = len(marker.groups) * len(marker.resources) * (len(marker.names) or 1) + len(marker.urls)
    return marker if 0 < targets * len(marker.verbs) <= limits.PERMISSIONS else None


def _values(text: str) -> tuple[str, ...]:
    return tuple(value.strip().strip('"`') for value in re.split("[;,]", text.strip().strip("{}")))


def file_markers(path: str, text: str) -> Iterator[Marker]:
    """Yield the markers of a Go file, each with the comment that explains it."""
    lines = text.split("\n")
    prose: list[str] = []  # the comment above the current run of markers
    first: Marker | None = None  # of that run
    for index, line in enumerate(lines):
        if marker := parse_marker(line, Place(path, index + 1)):
            if first is None:
                first = marker
                if prose and _documents_a_declaration(prose, lines, index):
                    prose = []
            yield replace(marker, comment=_explanation(prose, marker, first))
        elif line.lstrip().startswith("//"):
            prose = [] if first else prose[:_COMMENT_LINES]
            prose.append(line.strip().removeprefix("//"))
            first = None
        else:
            prose, first = [], None


def _explanation(prose: list[str], marker: Marker, first: Marker) -> str | None:
    """Return the comment if it covers the marker: the first below it, one of the first's group, or one it names."""
    named = any(comments.names(" ".join(prose), name.partition("/")[0]) for name in marker.resources)
    same_named_group = marker.groups == first.groups and first.groups != ("",)
    if marker is first or named or same_named_group:
        return comments.explanation(prose, (*marker.groups, *marker.resources, *marker.verbs, *marker.urls))
    return None


def _documents_a_declaration(prose: Sequence[str], lines: Sequence[str], index: int) -> bool:
    """By Go's custom, such a comment starts with the declared name."""
    below = (lines[number] for number in range(index, min(index + 200, len(lines))))
    declared = _DECLARED.match(next((line for line in below if line.strip() and not line.startswith("//")), ""))
    return bool(declared and prose[0].split()[:1] == [declared[1]])


@memoized
def read_markers(tree: Tree) -> list[Marker]:
    """Return the markers of every Go file, tests and vendored code aside."""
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
    """Return the install, with each generated permission pointing at its marker and explained by the comment there."""
    candidates = [role for role in install.roles if _has_generated_layout(_unpatched(role, install))]
    if not candidates or not any(path.endswith("go.mod") for path in tree.paths):
        return install
    marked = {}
    for role in candidates:
        text = _plain_text(role, tree)
        own = _unpatched(role, install)
        if text and (markers := markers_of(own, read_markers(tree))):
            traced = _marked(role, markers)
            marked[role] = _kept_by_hand(role, traced) if _has_comments(own, text) else traced
    return replace(install, roles=tuple(marked.get(role, role) for role in install.roles)) if marked else install


def _unpatched(role: Role, install: Install) -> Role:
    """Return the role with only what its own file writes. No marker generates what an overlay's patch adds."""
    if not install.format.layered:
        return role
    rules = []
    for rule in role.rules:
        own = tuple(held for held in rule.permissions if held.place.path == role.place.path)
        if own:
            rules.append(rule if own == rule.permissions else replace(rule, permissions=own, comment=rule.heading))
    return replace(role, rules=tuple(rules))


def _has_generated_layout(role: Role) -> bool:
    """controller-gen writes one verb to a line."""
    for rule in role.rules:
        verbs = {permission.verb: permission.place for permission in rule.permissions}
        share_a_line = len(set(verbs.values())) < len(verbs)
        in_another_file = any(place.path != role.place.path for place in verbs.values())
        if share_a_line or in_another_file:
            return False
    return bool(role.rules)


def _plain_text(role: Role, tree: Tree) -> str | None:
    """Return the text of the role's file, unless that is a template."""
    try:
        text = tree.text(role.place.path)
    except Unreadable:
        return None
    return None if "{{" in text else text


def _has_comments(role: Role, text: str) -> bool:
    """A comment, other than a licence, shows that a person keeps the file."""
    remarks = [line[1:] for line in text.split("\n") if line.startswith("#") and "generated" not in line.lower()]
    return any(rule.comment for rule in role.rules) or comments.explanation(remarks, ()) is not None


def _kept_by_hand(role: Role, traced: Role) -> Role:
    """Return a role that takes its own findings and edits. The markers lend it their comments and their program."""
    rules = []
    files: set[str] = set()
    for rule, marked in zip(role.rules, traced.rules, strict=True):
        files.update(held.marker.path for held in marked.permissions if held.marker)
        permissions = tuple(replace(held, marker=None) for held in marked.permissions)
        rules.append(rule if rule.comment else replace(marked, permissions=permissions))
    return replace(role, rules=tuple(rules), marker_files=frozenset(files))


def markers_of(role: Role, markers: Sequence[Marker]) -> list[Marker]:
    """Return the markers that the role is generated from, or none if it does not agree with them.

    One repository may generate several roles, each from some of its packages.
    """
    held = _all_grants(role.permissions)
    cluster_wide = role.ref.written.kind == "ClusterRole"
    at_its_scope = [marker for marker in markers if (marker.namespace is None) == cluster_wide]
    found: list[Marker] = []
    for package in grouped(at_its_scope, lambda marker: posixpath.dirname(marker.place.path)).values():
        claimed = _all_grants(package)
        if 2 * len(claimed & held) >= len(claimed):
            found += package
    return found if _is_generated_from(role, held, _all_grants(found)) else []


def _all_grants(sources: Iterable[Marker | Permission]) -> set[Grant]:
    grants: set[Grant] = set()
    for source in sources:
        grants.update(grant.written for grant in source.grants)
    return grants


def _is_generated_from(role: Role, held: set[Grant], claimed: set[Grant]) -> bool:
    """Return whether the role's grants agree with those that markers claim, or did before markers were cut."""
    shared = len(held & claimed)
    in_usual_file = posixpath.basename(role.place.path) == "role.yaml"
    if shared >= len(held | claimed) * (_AGREEMENT_IN_THE_USUAL_FILE if in_usual_file else _AGREEMENT):
        return True
    # The generator sorts verbs. Such a role that holds far more than is claimed was written before markers were cut.
    # A claim of `bind` often replaces what was cut, and the role does not hold it yet.
    older = {grant for grant in claimed if grant.verb != "bind" or grant in held}
    return in_usual_file and shared >= (len(older) or 1) * _AGREEMENT and all(map(_has_sorted_verbs, role.rules))


def _has_sorted_verbs(rule: Rule) -> bool:
    verbs = [verb for _, verb in sorted({(permission.place, permission.verb) for permission in rule.permissions})]
    return verbs == sorted(verbs)


def _marked(role: Role, markers: Sequence[Marker]) -> Role:
    """Return the role with each grant traced to its first marker, or to the first that has a comment."""
    sources: dict[Grant, Marker] = {}
    for marker in markers:
        for grant in marker.grants:
            if grant not in sources or (marker.comment and not sources[grant].comment):
                sources[grant] = marker
    rules = [_marked_rule(rule, sources) if rule.place.path == role.place.path else rule for rule in role.rules]
    return replace(role, rules=tuple(rules))


def _marked_rule(rule: Rule, sources: dict[Grant, Marker]) -> Rule:
    permissions = []
    for permission in rule.permissions:
        marker = next((sources[grant.written] for grant in permission.grants if grant.written in sources), None)
        marker = marker if permission.place.path == rule.place.path else None
        permissions.append(replace(permission, marker=marker.place, comment=marker.comment) if marker else permission)
    said = dict.fromkeys(permission.comment for permission in permissions if permission.comment)
    return replace(rule, permissions=tuple(permissions), comment=" ".join(said) or None)
