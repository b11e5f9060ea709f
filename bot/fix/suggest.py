"""One-click suggestions: for a finding, the lines that would settle it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from bot.fix.comment import comment_on
from bot.fix.diff import lines_of
from bot.fix.edits import Edit, about, files_after
from bot.fix.markers import narrowed, needed_elsewhere
from bot.fix.reading import Reading
from bot.fix.remove import removal
from bot.fix.template import Unsafe
from bot.fix.verify import confirmed
from bot.inputs.markers import parse_marker
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import Permission, Place
from bot.model.result import Review
from bot.review.revision import Options, Revision
from bot.review.scope import Scope
from bot.settings.file import read_settings
from bot.trees.tree import Tree

_CHECKS = ("unused-permission", "undocumented-rule", "unexplained-addition")
_MOST_FINDINGS = 30


class Suggestion(NamedTuple):
    """`text` replaces these lines. Its lines are joined by line feeds, with none at the end. Empty, it deletes them."""

    path: str
    first_line: int
    last_line: int
    text: str


def suggestions(tree: Tree, review: Review) -> Mapping[Finding, Suggestion]:
    """`tree` is the head. Each suggestion is right by itself; those for one rule may overlap."""
    findings = [finding for finding in review.findings if finding.check in _CHECKS][:_MOST_FINDINGS]
    comparisons = list(review.installs)
    if not findings or not any(comparison.usage.verdicts for comparison in comparisons):
        return {}
    reading = _reading(tree, comparisons)
    found: dict[Finding, Suggestion] = {}
    for check in _CHECKS:
        edits: dict[Edit, Finding] = {}
        for finding in (finding for finding in findings if finding.check == check):
            with suppress(Unsafe):
                edits |= dict.fromkeys(_edits(reading, comparisons, finding), finding)
        # A marker grants nothing until the role is regenerated, so there is nothing to read back.
        markers = [edit for edit in edits if edit.subject.place.path.endswith(".go") and not edit.documents]
        for edit in (*markers, *confirmed(reading, [edit for edit in edits if edit not in markers])[1]):
            found[edits[edit]] = _suggestion(reading, edit)
    return found


def _reading(tree: Tree, comparisons: list[Comparison]) -> Reading:
    options = Options(read_settings(tree))
    installs = {comparison.head.id: comparison.head for comparison in comparisons}
    return Reading.of(Revision(tree, options, {}), options, Scope(), installs)


def _edits(reading: Reading, comparisons: list[Comparison], finding: Finding) -> Iterator[Edit]:
    comparison = next((one for one in comparisons if one.head.root == finding.install), None)
    if comparison is None or finding.rule is None:
        return
    yielded = [p for one in comparisons for p in one.head.permissions if finding.rule in (p.rule, p.marker)]
    meant = [held for held in yielded if not set(held.grants).isdisjoint(finding.grants)]
    verdicts = {held: comparison.usage.of(held) for held in meant}
    if not meant or (finding.rule.path in reading.generated):
        return
    if finding.check != "unused-permission":
        # What is not used is better removed than explained.
        if all(verdict.usage == "used" for verdict in verdicts.values()):
            place = _comment_place(reading, finding, meant)
            edit = comment_on(reading.file(place), place, verdicts, comparison.kinds, len(meant) == len(yielded))
            yield from [edit] if isinstance(edit, Edit) else []
        return
    unwanted = [held for held, v in verdicts.items() if v.usage == "unused" and v.certain and not v.bind_instead]
    if len(unwanted) < len(meant):
        return
    if meant[0].marker:
        file = reading.file(finding.rule)
        line = file.lines[finding.rule.line - 1]
        marker = parse_marker(file.text[line.start : line.end].rstrip(), finding.rule)
        if marker and not needed_elsewhere(reading, unwanted):
            splice = narrowed(file, replace(marker, comment=meant[0].comment), set(finding.grants))
            yield Edit(about("remove", unwanted), {finding.rule.path: [splice]})
    elif isinstance(edit := removal(reading, yielded, unwanted), Edit) and len(edit.removes) == len(unwanted):
        yield edit


def _comment_place(reading: Reading, finding: Finding, meant: list[Permission]) -> Place:
    """Above the added entry where that has a line of its own, and otherwise above the rule."""
    file = reading.file(finding.place)
    line = file.lines[finding.place.line - 1]
    own_line = file.masked[line.start : line.end].lstrip().startswith("- ")
    return finding.place if own_line else meant[0].marker or meant[0].rule


def _suggestion(reading: Reading, edit: Edit) -> Suggestion:
    """The fewest lines, since they all have to lie in the diff. An insertion is tied to the line below it."""
    ((path, after),) = files_after(reading, [edit]).items()
    old, new = ([line.rstrip("\r\n") for line in lines_of(content)] for content in (reading.tree.read(path), after))
    # The next rule may begin like a deleted one, and its lines are not the ones to mark.
    deleted = (reading.file(Place(path, 1)).index(one.start) for one in edit.splices[path] if not one.text)
    same_start = min([_shared(old, new), *deleted])
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    if same_start + same_end == len(old):
        same_start, same_end = (same_start, same_end - 1) if same_end else (same_start - 1, 0)
    return Suggestion(path, same_start + 1, len(old) - same_end, "\n".join(new[same_start : len(new) - same_end]))


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, (a == b for a, b in zip(one, other, strict=False))))
