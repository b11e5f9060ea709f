"""Trees in, a Review out. Nothing here touches the network, the disk or the clock."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.base.prose import code
from bot.checks.registry import run_checks
from bot.compare.changes import compare
from bot.compare.pairing import pair_installs
from bot.evidence.languages import SOURCE
from bot.inputs.layout import is_fixture, runs_this_source
from bot.model.comparison import Comparison
from bot.model.findings import SEVERITIES
from bot.model.needs import ParseCache
from bot.model.rbac import Install, InstallId, Unread
from bot.model.result import Review
from bot.review.copies import Copies
from bot.review.revision import Options, Revision
from bot.review.scope import Scope
from bot.settings.file import SETTINGS_PATH, Settings
from bot.trees.tree import Tree

__all__ = ["Options", "audit", "review"]


def review(base: Tree, head: Tree, options: Options, cache: ParseCache | None = None) -> Review:
    """What a pull request from `base`, its merge base, to `head` would get."""
    cache, changed = {} if cache is None else cache, base.differences(head)
    before, after = (Revision(tree, options, cache) for tree in (base, head))
    touched = {
        root for side in (before, after) for root in side.install_ids if not changed.isdisjoint(side.files(root))
    }
    source_changed = options.evidence and any(map(SOURCE.search, changed))
    roots = sorted(
        touched | {root for root in after.install_ids if source_changed and runs_this_source(root)}, key=_order
    )
    heads = after.installs(roots, changed)
    bases = before.installs(sorted(touched, key=_order), changed) + [i for i in heads if i.id not in touched]
    # What moves out of a test folder was never reviewed, so the two kinds are paired apart.
    pairs = (
        pair
        for fixture in (False, True)
        for pair in pair_installs(*([i for i in side if is_fixture(i.root) == fixture] for side in (bases, heads)))
    )
    comparisons = [after.with_evidence(compare(*pair), before, source_changed) for pair in pairs]
    unread = [
        entry
        for comparison in comparisons
        for entry in comparison.head.unread
        if not changed.isdisjoint(entry.inputs) or entry.reason not in {old.reason for old in comparison.base.unread}
    ]
    result = _judged(comparisons, unread, options.settings, Scope())
    if SETTINGS_PATH in changed:
        return replace(result, settings_notices=(*result.settings_notices, *after.settings_change()))
    return result


def audit(tree: Tree, options: Options, paths: Sequence[str] = (), cache: ParseCache | None = None) -> Review:
    """Every permission in the tree. `paths` narrow what is reported, not what is read of an install."""
    scope = Scope(tuple(paths))
    revision = Revision(tree, options, {} if cache is None else cache)
    roots = [root for root in revision.install_ids if not paths or any(map(scope.holds, revision.files(root)))]
    installs = revision.installs(roots)
    comparisons = [revision.with_evidence(compare(Install(*i.id), i, auditing=True)) for i in installs]
    unread = [entry for install in installs for entry in install.unread]
    return replace(_judged(comparisons, unread, options.settings, scope), auditing=True)


def _order(install: InstallId) -> tuple[str, bool, str]:
    return install.root, install.format.packaged, install.format.name


def _judged(comparisons: list[Comparison], unread: list[Unread], settings: Settings, scope: Scope) -> Review:
    fixtures = [c for c in comparisons if is_fixture(c.head.root) and not scope.names_fixture]
    real = [comparison for comparison in comparisons if comparison not in fixtures]
    findings = [finding for c in real for finding in scope.findings(c, run_checks(c))]
    narrowed = [scope.narrow(comparison, settings) for comparison in real]
    copies = Copies(narrowed)
    kept, accepted = settings.apply(copies.once(findings))
    kept.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.place))
    distinct = {(f.check, f.place, f.grants, f.subject): f for f in reversed(kept)}  # Role or ClusterRole: one rule.
    parts = [copies.split(comparison) for comparison in narrowed]
    excused = {entry for comparison in fixtures for entry in comparison.head.unread}
    return Review(
        installs=tuple(own for own, _ in parts),
        copies=tuple(copy for _, copy in parts if copy.changes or copy.bindings),
        fixtures=tuple(c for c in fixtures if c.changes or c.bindings or c.head.unread),
        findings=tuple(
            finding
            for finding in kept
            if distinct[finding.check, finding.place, finding.grants, finding.subject] is finding
        ),
        accepted=tuple(accepted),
        unread=tuple(
            entry
            for entry in dict.fromkeys(unread)
            if entry not in excused and scope.reports(entry) and not settings.ignores(entry.place.path)
        ),
        notices=tuple(dict.fromkeys(notice for own, _ in parts if own.changes for notice in _notices(own))),
        settings_notices=settings.problems,
    )


def _notices(comparison: Comparison) -> Iterator[str]:
    added = {change.permission.rule.path for change in comparison.added}
    unread = {entry.place.path for entry in comparison.base.unread}
    for path in sorted(added & unread - {rule.place.path for rule in comparison.base.rules}):
        yield f"{code(path)} could not be read in the base, so its rules count as new."
    yield from comparison.usage.notices
