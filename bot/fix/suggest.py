"""One-click suggestions: for a finding, the lines that would settle it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from bot.fix.comment import comment_on
from bot.fix.controllers import Controllers
from bot.fix.diff import lines_of
from bot.fix.edits import Edit, about, files_after
from bot.fix.markers import narrowed, needed_elsewhere
from bot.fix.reading import Reading
from bot.fix.remove import removal
from bot.fix.template import Unsafe
from bot.fix.verify import confirmed
from bot.inputs.context import Values
from bot.inputs.markers import parse_marker
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Grant, Permission, Place
from bot.model.result import Review
from bot.model.usage import Verdict
from bot.review.revision import Options, Revision
from bot.review.scope import Scope
from bot.settings.file import read_settings
from bot.trees.tree import Tree

_CHECKS = ("unused-permission", "undocumented-rule", "unexplained-addition")
_MOST_FINDINGS = 30
_MOST_PARTS = 10  # rules of one folded finding that a suggestion edits
_WIDEST_GAP = 6  # unchanged lines inside one hunk: three of context on each side


class Suggestion(NamedTuple):
    """`text` replaces these lines. Its lines are joined by line feeds, with none at the end. Empty, it deletes them."""

    path: str
    first_line: int
    last_line: int
    text: str


def suggestions(tree: Tree, review: Review) -> Mapping[Finding, Suggestion]:
    """Return the suggestion for each finding that has one. `tree` is the head.

    Each suggestion is right by itself; those for one rule may overlap.
    """
    findings = [finding for finding in review.findings if finding.check in _CHECKS][:_MOST_FINDINGS]
    comparisons = [comparison for comparison in review.installs if not comparison.head.values_file]
    if not findings or not any(comparison.usage.verdicts for comparison in comparisons):
        return {}
    reading = _reading(tree, comparisons)
    found: dict[Finding, Suggestion] = {}
    for check in _CHECKS:
        edits = _proposals(reading, comparisons, [finding for finding in findings if finding.check == check])
        # A marker grants nothing until the role is regenerated, so there is nothing to read back.
        markers = [edit for edit in edits if edit.subject.place.path.endswith(".go") and not edit.documents]
        for edit in (*markers, *confirmed(reading, [edit for edit in edits if edit not in markers])[1]):
            found[edits[edit]] = _suggestion(reading, edit)
    return found


def _reading(tree: Tree, comparisons: list[Comparison]) -> Reading:
    """Edits are read back as the review's release, and with nothing fetched. So the tree before them is read alike."""
    installs = {comparison.head.id: comparison.head for comparison in comparisons}
    releases = [install.release for install in installs.values() if install.release and not install.format.foreign]
    values = Values(release=releases[0].name, namespace=releases[0].namespace) if releases else Values()
    options = Options(read_settings(tree), values=values)
    revision = Revision(tree, options, {})
    for install in revision.installs([root for root, install in installs.items() if install.foreign]):
        installs[install.id] = install
    return Reading.of(revision, options, Scope(), installs)


def _proposals(reading: Reading, comparisons: list[Comparison], findings: list[Finding]) -> dict[Edit, Finding]:
    """Return the edits that would settle these findings, each with its finding."""
    edits = {}
    for finding in findings:
        # A folded finding asks for one comment, on its first rule, or for a removal from each.
        parts = finding.unfolded[: _MOST_PARTS if finding.check == "unused-permission" else 1]
        its_edits = []
        for part in parts:
            with suppress(Unsafe):
                if edit := _edit(reading, comparisons, part):
                    its_edits.append(edit)
        if its_edits:
            edits[_joined(reading, its_edits)] = finding
    return edits


def _joined(reading: Reading, edits: list[Edit]) -> Edit:
    """Return the topmost edit, together with those that follow it closely enough to lie in one hunk of a diff."""
    joined, *others = sorted(edits, key=lambda edit: edit.subject.place)
    path = joined.subject.place.path
    for edit in others:
        if path not in edit.splices:
            break
        above, below = _suggestion(reading, joined), _suggestion(reading, edit)
        if below.first_line - above.last_line - 1 > _WIDEST_GAP:
            break
        splices = [*joined.splices[path], *edit.splices[path]]
        joined = replace(joined, splices={path: splices}, removes=joined.removes + edit.removes)
    return joined


def _edit(reading: Reading, comparisons: list[Comparison], finding: Finding) -> Edit | None:
    """Return the edit that settles all of the finding, if there is one."""
    comparison = next((one for one in comparisons if one.head.root == finding.install), None)
    if comparison is None or finding.rule is None or finding.rule.path in reading.built:
        return None
    in_rule = _written_at(comparisons, finding.rule)
    meant = [held for held in in_rule if not set(held.grants).isdisjoint(finding.grants)]
    if not meant:
        return None
    verdicts = {held: _verdict(comparisons, held) for held in meant}
    if finding.check == "unused-permission":
        if _has_hand_kept_copy(reading, finding, meant):  # One click cannot edit that too.
            return None
        return _removal(reading, finding.rule, finding.grants, in_rule, meant, verdicts)
    # What is not used is better removed than explained.
    if any(verdict.usage != "used" for verdict in verdicts.values()):
        return None
    place = _comment_place(reading, finding, meant)
    controllers = Controllers.of([comparison], comparison.kinds, reading.tree)
    edit = comment_on(reading.file(place), place, verdicts, controllers, whole=len(meant) == len(in_rule))
    return edit if isinstance(edit, Edit) else None


def _has_hand_kept_copy(reading: Reading, finding: Finding, meant: list[Permission]) -> bool:
    generated = {held.rule.path for held in meant if held.marker}
    return any(path not in generated and path not in reading.built for path, _ in finding.also)


def _verdict(comparisons: list[Comparison], held: Permission) -> Verdict:
    """Overlays share a rule, and each has its own verdict on it."""
    return next((one.usage.of(held) for one in comparisons if held in one.usage.verdicts), Verdict())


def _written_at(comparisons: list[Comparison], place: Place) -> list[Permission]:
    """Return all permissions that the rule or marker at this place yields, in any install."""
    permissions: list[Permission] = []
    for comparison in comparisons:
        permissions += [held for held in comparison.head.permissions if place in (held.rule, held.marker)]
    return permissions


def _removal(
    reading: Reading,
    place: Place,
    grants: Iterable[Grant],
    in_rule: list[Permission],
    meant: list[Permission],
    verdicts: Mapping[Permission, Verdict],
) -> Edit | None:
    """Return the edit that takes all `meant` permissions out of the rule or marker, if each is proved unused."""
    unwanted = [held for held, v in verdicts.items() if v.usage == "unused" and v.certain and not v.bind_instead]
    if len(unwanted) < len(meant):
        return None
    if not meant[0].marker:
        edit = removal(reading, in_rule, unwanted)
        return edit if isinstance(edit, Edit) and len(edit.removes) == len(unwanted) else None
    file = reading.file(place)
    line = file.lines[place.line - 1]
    marker = parse_marker(file.text[line.start : line.end].rstrip(), place)
    if not marker or needed_elsewhere(reading, unwanted):
        return None
    splice = narrowed(file, replace(marker, comment=meant[0].comment), set(grants))
    return Edit(about("remove", unwanted), {place.path: [splice]})


def _comment_place(reading: Reading, finding: Finding, meant: list[Permission]) -> Place:
    """Return the added entry's line where it has one of its own, and otherwise the rule's."""
    file = reading.file(finding.place)
    line = file.lines[finding.place.line - 1]
    own_line = file.masked[line.start : line.end].lstrip().startswith("- ")
    return finding.place if own_line else meant[0].marker or meant[0].rule


def _suggestion(reading: Reading, edit: Edit) -> Suggestion:
    """Return the edit as the fewest lines, since all must lie in the diff. An insertion takes the line below it."""
    ((path, after),) = files_after(reading, [edit]).items()
    old, new = ([line.rstrip("\r\n") for line in lines_of(content)] for content in (reading.tree.read(path), after))
    # The next rule may begin like a deleted one, and its lines are not the ones to mark.
    deleted = (reading.file(Place(path, 1)).index(one.start) for one in edit.splices[path] if not one.text)
    same_start = min([_common_prefix_length(old, new), *deleted])
    same_end = _common_prefix_length(old[same_start:][::-1], new[same_start:][::-1])
    if same_start + same_end == len(old):
        same_start, same_end = (same_start, same_end - 1) if same_end else (same_start - 1, 0)
    return Suggestion(path, same_start + 1, len(old) - same_end, "\n".join(new[same_start : len(new) - same_end]))


def _common_prefix_length(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, (a == b for a, b in zip(one, other, strict=False))))
