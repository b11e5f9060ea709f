"""Which inline comments to add and which to edit, given those already there. No I/O."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.base.grouping import grouped
from bot.fix.suggest import Suggestion
from bot.github.analysis import Reviewed
from bot.github.diff import Diff
from bot.github.markers import below_marker, clipped, fingerprints, marked
from bot.github.repository import Json
from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.report import markdown

MOST_COMMENTS = 30
_SUGGESTION_BYTES = 2_000
_SUGGESTION = re.compile(r"\n\n(?=(?:For `[\w-]+`:\n\n)?`{3,}suggestion\n)")


@dataclass(frozen=True)
class Posted:
    """An inline comment of ours. `state` is its worst severity, or "fixed"."""

    id: int
    state: str
    fingerprints: frozenset[str]
    text: str
    suggestion: str  # its Markdown, or empty
    lines: int  # how many it is anchored on

    @classmethod
    def of(cls, comment: Json, state: str, prints: Iterable[str]) -> "Posted":
        text, *suggestion = _SUGGESTION.split(below_marker(comment), maxsplit=1)
        last = comment.get("original_line") or 0
        first = comment.get("original_start_line") or last
        return cls(comment["id"], state, frozenset(prints), text, "".join(suggestion), last - first + 1)


@dataclass(frozen=True, eq=False)
class Group:
    """Findings that share one comment, worst first."""

    findings: tuple[Finding, ...]
    fingerprints: frozenset[str]
    suggestions: Mapping[Suggestion, str]  # each with its Markdown

    @property
    def places(self) -> list[Place]:
        """The lines that its comment can be anchored on, the best first."""
        found: list[Place] = []
        for finding in self.findings:
            found += [part.place for part in finding.unfolded]
        return found

    @property
    def paths(self) -> set[str]:
        return {place.path for place in self.places} | {one.path for one in self.suggestions}

    @property
    def state(self) -> Literal["error", "warning", "note"]:
        return self.findings[0].severity

    def body(self, links: markdown.Links, suggestion: str) -> str:
        text = "\n\n".join(filter(None, [clipped(markdown.comment(self.findings, links)), suggestion]))
        return marked(["finding", self.state, *sorted(self.fingerprints)], text)


@dataclass(frozen=True)
class Pairing:
    """How this review's groups match the comments that are already there."""

    comments: dict[Group, Posted]
    unposted: list[Group]  # groups that no comment is about
    outdated: list[Posted]  # comments that no group is about

    @property
    def unposted_paths(self) -> set[str]:
        """The files that a new comment could be anchored in."""
        paths: set[str] = set()
        for group in self.unposted:
            paths |= group.paths
        return paths


@dataclass
class Plan:
    new: dict[Group, Json] = field(default_factory=dict)  # as GitHub's "create review" takes them
    edits: dict[int, str] = field(default_factory=dict)  # comment id to its new body
    kept: list[Group] = field(default_factory=list)


def groups_of(findings: Iterable[Finding], suggestions: Mapping[Finding, Suggestion]) -> list[Group]:
    """Return the errors and warnings, in one group for each rule or place."""
    by_rule = grouped((one for one in findings if one.severity != "note"), lambda one: one.rule or one.place)
    return [Group(tuple(shared), fingerprints(shared), _offers(shared, suggestions)) for shared in by_rule.values()]


def findings_of(groups: Iterable[Group]) -> list[Finding]:
    findings: list[Finding] = []
    for group in groups:
        findings += group.findings
    return findings


def _offers(findings: Sequence[Finding], suggestions: Mapping[Finding, Suggestion]) -> dict[Suggestion, str]:
    """Return each suggestion with its Markdown. In a comment on several findings, it says which one it settles."""
    offers = {}
    for finding in findings:
        suggestion = suggestions.get(finding)
        if suggestion and _fits_a_comment(suggestion.text):
            label = f"For `{finding.check}`:\n\n" if len(findings) > 1 else ""
            offers[suggestion] = label + _block(suggestion.text)
    return offers


def _fits_a_comment(text: str) -> bool:
    """Bytes that are not UTF-8 would come back changed."""
    encoded = text.encode(errors="replace")
    return len(encoded) <= _SUGGESTION_BYTES and encoded.decode() == text


def pair(groups: Sequence[Group], posted: Sequence[Posted]) -> Pairing:
    """Give each group the comment that is most like it. No comment serves two.

    One that says "Fixed" serves none: its thread may be resolved or outdated, and an edit notifies nobody.
    """
    candidates = []
    for group in groups:
        for comment in posted:
            if comment.state != "fixed" and group.fingerprints & comment.fingerprints:
                candidates.append((group, comment))
    candidates.sort(key=lambda candidate: _distance(*candidate))
    best: dict[Group, Posted] = {}
    taken: set[Posted] = set()
    for group, comment in candidates:
        if group not in best and comment not in taken:
            best[group] = comment
            taken.add(comment)
    return Pairing(
        comments={group: best[group] for group in groups if group in best},
        unposted=[group for group in groups if group not in best],
        outdated=[comment for comment in posted if comment not in taken],
    )


def _distance(group: Group, comment: Posted) -> int:
    return len(group.fingerprints ^ comment.fingerprints)


def plan(reviewed: Reviewed, pairing: Pairing, diff: Diff, head: str, links: markdown.Links) -> Plan:
    """Return the comments to add and to edit."""
    result = Plan(kept=list(pairing.comments))
    for group, comment in pairing.comments.items():
        suggestion = _suggestion_to_keep(group, comment)
        if (comment.state, comment.fingerprints, comment.suggestion) != (group.state, group.fingerprints, suggestion):
            result.edits[comment.id] = group.body(links, suggestion)
    for group in pairing.unposted:
        if len(result.kept) + len(result.new) >= MOST_COMMENTS:
            break
        if new := _new_comment(group, diff, links):
            result.new[group] = new
    # A finding also disappears when its file can no longer be read, and that is no fix.
    if not reviewed.review.unread:
        accepted = fingerprints(reviewed.review.accepted)
        standing = _told_elsewhere(reviewed.review.findings)
        for comment in pairing.outdated:
            if comment.state != "fixed" and standing.isdisjoint(comment.fingerprints):
                outcome = "Accepted" if comment.fingerprints & accepted else "Fixed"
                result.edits[comment.id] = _closed(comment, outcome, head)
    return result


def _told_elsewhere(findings: Iterable[Finding]) -> set[str]:
    """Return the fingerprints of what was folded or merged into another finding. A comment on that is still right."""
    found: set[str] = set()
    for finding in findings:
        if finding.severity != "note":
            for one in finding.stands_for if finding.parts else finding.repeats:
                found |= fingerprints([one])
    return found


def _new_comment(group: Group, diff: Diff, links: markdown.Links) -> Json | None:
    """Return a comment for the group, or None if the diff has no line for it.

    A suggestion replaces just the lines that its comment is anchored on, so it chooses the anchor.
    """
    for (path, first, last, _), offer in group.suggestions.items():
        if diff.holds(path, first, last):
            start = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
            return {"path": path, **start, "line": last, "side": "RIGHT", "body": group.body(links, offer)}
    for path, line in group.places:
        if diff.holds(path, line, line):
            return {"path": path, "line": line, "side": "RIGHT", "body": group.body(links, "")}
    return None


def _suggestion_to_keep(group: Group, comment: Posted) -> str:
    """Return the posted suggestion if it is still the right one, or else "". An anchor cannot be edited."""
    for (_, first, last, text), offer in group.suggestions.items():
        if comment.suggestion.endswith(_block(text)) and comment.lines == last - first + 1:
            return offer
    return ""


def _block(text: str) -> str:
    return markdown.fenced("suggestion", text and text + "\n")


def _closed(comment: Posted, outcome: str, head: str) -> str:
    folded = f"<details><summary>The finding</summary>\n\n{comment.text}\n\n</details>"
    text = f"**{outcome}** as of {head[:7]}.\n\n{folded}"
    return marked(["finding", "fixed", *sorted(comment.fingerprints)], text)
