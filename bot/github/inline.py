"""Which inline comments to add and which to edit, given those already there. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.github.analysis import Reviewed
from bot.github.diff import Diff
from bot.github.markers import clipped, fingerprints, marked
from bot.github.repository import Json
from bot.rbac.model import Place
from bot.report import markdown
from bot.result import Finding

MOST_COMMENTS = 30


@dataclass(frozen=True)
class Posted:
    """An inline comment of ours. `state` is its worst severity, or "fixed"."""

    id: int
    state: str
    fingerprints: frozenset[str]
    text: str


@dataclass(frozen=True, eq=False)
class Group:
    """Findings that share one comment, worst first."""

    findings: tuple[Finding, ...]
    fingerprints: frozenset[str]

    @property
    def state(self) -> Literal["error", "warning", "note"]:
        return self.findings[0].severity

    def body(self, links: markdown.Links) -> str:
        text = clipped(markdown.comment(self.findings, links))
        return marked(["finding", self.state, *sorted(self.fingerprints)], text)


@dataclass
class Plan:
    new: dict[Group, Json] = field(default_factory=dict)  # as GitHub's "create review" takes them
    edits: dict[int, str] = field(default_factory=dict)  # comment id to its new body
    kept: list[Group] = field(default_factory=list)


def groups_of(findings: Iterable[Finding]) -> list[Group]:
    by_rule: dict[Place, list[Finding]] = {}
    for finding in findings:
        if finding.severity != "note":
            by_rule.setdefault(finding.rule or finding.place, []).append(finding)
    return [Group(tuple(shared), fingerprints(shared)) for shared in by_rule.values()]


def pair(groups: Sequence[Group], posted: Sequence[Posted]) -> dict[Group, Posted]:
    """Each group with the comment that is most like it. No comment serves two."""
    candidates = [
        (group, comment) for group in groups for comment in posted if group.fingerprints & comment.fingerprints
    ]
    candidates.sort(key=lambda both: (len(both[0].fingerprints ^ both[1].fingerprints), both[1].state == "fixed"))
    paired: dict[Group, Posted] = {}
    for group, comment in candidates:
        if group not in paired and comment not in paired.values():
            paired[group] = comment
    return paired


def plan(
    reviewed: Reviewed,
    groups: Sequence[Group],
    posted: Sequence[Posted],
    diff: Diff,
    head: str,
    links: markdown.Links,
) -> Plan:
    paired = pair(groups, posted)
    result = Plan(kept=list(paired))
    for group in groups:
        if comment := paired.get(group):
            if (comment.state, comment.fingerprints) != (group.state, group.fingerprints):
                result.edits[comment.id] = group.body(links)
        elif len(paired) + len(result.new) < MOST_COMMENTS and (anchor := _anchor(group, diff)):
            result.new[group] = anchor | {"body": group.body(links)}
    # A finding also disappears when its file can no longer be read, and that is no fix.
    if not reviewed.review.unread:
        for comment in posted:
            if comment.state != "fixed" and comment not in paired.values():
                result.edits[comment.id] = _fixed(comment, head)
    return result


def _anchor(group: Group, diff: Diff) -> Json | None:
    for path, line in (finding.place for finding in group.findings):
        if diff.holds(path, line, line):
            return {"path": path, "line": line, "side": "RIGHT"}
    return None


def _fixed(comment: Posted, head: str) -> str:
    text = f"**Fixed** as of {head[:7]}.\n\n<details><summary>The finding</summary>\n\n{comment.text}\n\n</details>"
    return marked(["finding", "fixed", *sorted(comment.fingerprints)], text)
