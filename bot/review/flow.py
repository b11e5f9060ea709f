"""Trees in, a Review out. Nothing here touches the network, the disk or the clock."""

from collections.abc import Sequence
from dataclasses import replace

from bot.checks.registry import run_checks
from bot.compare.people import with_role_comments
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.needs import ParseCache
from bot.model.rbac import Install, NotChecked, Unread
from bot.model.result import Review
from bot.review import outcome
from bot.review.affected import affected_pairs, changes_source, newly_not_checked, newly_unread
from bot.review.causes import by_cause
from bot.review.copies import Copies
from bot.review.drift import drift_in_audit, drift_in_review, with_drift
from bot.review.elsewhere import risks_from_elsewhere, with_roles_from_elsewhere
from bot.review.explanations import share_explanations
from bot.review.foreign import at_their_causes, chart_notices, compared, for_whoever_installs
from bot.review.logged import with_logged_evidence
from bot.review.merging import merged
from bot.review.needed import Needed
from bot.review.neighbours import with_neighbours
from bot.review.other_values import pairs_with_other_values
from bot.review.overlays import each_line_once, with_manifests, with_shared_verdicts
from bot.review.related import with_related_reasons
from bot.review.revision import Options, Revision
from bot.review.scope import Scope
from bot.review.switching import named_overlays
from bot.review.twins import Twins
from bot.review.unchecked.dependencies import dependency_changes
from bot.review.unchecked.files import all_files, changed_files, split_templates
from bot.review.unchecked.fixtures import in_test_folders
from bot.review.unchecked.source import changed_source
from bot.settings.file import SETTINGS_PATH
from bot.trees.tree import Tree

__all__ = ["Options", "audit", "review"]


def review(base: Tree, head: Tree, options: Options, cache: ParseCache | None = None) -> Review:
    """Return what a pull request from `base`, its merge base, to `head` would get. Raises `ChartsWanted`."""
    cache = {} if cache is None else cache
    before, after = Revision(base, options, cache), Revision(head, options, cache)
    changed = base.differences(head)
    source_changed = options.evidence and changes_source(changed)

    pairs = list(affected_pairs(before, after, changed, source_changed, has_log=options.log is not None))
    pairs += pairs_with_other_values(before, after, changed)
    options.values.charts.stop_if_wanted()
    comparisons = []
    for old, new in pairs:
        comparison = compared(old, new, options.active_only)
        comparisons.append(
            after.with_evidence(comparison, before, source_changed, edited=old is not new, changed=changed)
        )
    comparisons = with_roles_from_elsewhere(with_neighbours(comparisons, before, after, changed), after)
    unread, not_checked = split_templates(newly_unread(comparisons, changed), after)
    not_checked += [*newly_not_checked(comparisons, changed), *changed_files(before, after, changed)]
    for comparison in comparisons:
        not_checked += dependency_changes(comparison)
    if source_changed:
        not_checked += changed_source(after, comparisons, changed, options.settings)
    result = _check(comparisons, unread, not_checked, options, Scope())
    result = with_drift(result, drift_in_review(comparisons, before, after, changed), options.settings, Scope())
    options.values.charts.stop_if_wanted()  # Drift and new bindings read further installs.
    if SETTINGS_PATH in changed:
        result = replace(result, settings_notices=(*result.settings_notices, *after.settings_change()))
    return result


def audit(tree: Tree, options: Options, paths: Sequence[str] = (), cache: ParseCache | None = None) -> Review:
    """Return the review of every permission in the tree. `paths` narrow what is reported, not what is read."""
    scope = Scope(tuple(paths))
    revision = Revision(tree, options, {} if cache is None else cache)
    in_scope = [install for install in revision.install_ids if not paths or scope.holds(*revision.files(install))]
    in_scope = [*named_overlays(revision, paths), *in_scope]

    comparisons: list[Comparison] = []
    unread: list[Unread] = []
    not_checked = list(all_files(revision, filter(scope.holds, tree.paths)))
    installs = revision.installs(in_scope)
    options.values.charts.stop_if_wanted()
    for install in installs:
        nothing = Install(install.root, install.format)
        comparisons.append(revision.with_evidence(compared(nothing, install, options.active_only, auditing=True)))
        unread += comparisons[-1].head.unread
        not_checked += comparisons[-1].head.not_checked
    unread, templates = split_templates(unread, revision)
    not_checked += templates
    result = replace(_check(comparisons, unread, not_checked, options, scope), auditing=True)
    return with_drift(result, drift_in_audit(comparisons, revision), options.settings, scope)


def _check(
    comparisons: list[Comparison], unread: list[Unread], not_checked: list[NotChecked], options: Options, scope: Scope
) -> Review:
    """Run the checks, and return what is left to report after fixtures, scope, settings and copies."""
    settings = options.settings
    checked, fixtures = scope.split_fixtures(with_logged_evidence(comparisons, options.log))
    fixtures = each_line_once(fixtures, earlier=checked)
    unread, in_fixtures = outcome.split_unread(unread, checked)
    not_checked = [*not_checked, *in_test_folders(fixtures, checked, in_fixtures, settings)]
    checked = with_shared_verdicts(checked)
    twins = Twins(checked)
    checked = share_explanations([with_role_comments(comparison) for comparison in checked], twins)
    checked = with_related_reasons(checked, twins)
    kept: list[tuple[Comparison, Finding]] = []
    accepted: list[tuple[Comparison, Finding]] = []
    for comparison in checked:
        found = [*run_checks(comparison), *risks_from_elsewhere(comparison)]
        standing, excepted = settings.apply(scope.findings(comparison, for_whoever_installs(comparison, found)))
        kept += [(comparison, finding) for finding in standing]
        accepted += [(comparison, finding) for finding in excepted]
    kept = by_cause(merged(with_manifests(kept), twins))
    accepted = merged(with_manifests(accepted), twins)
    if settings.explanations == "unless-used":
        needed = Needed(checked, twins)
        kept = [(comparison, needed.excuse(comparison, finding)) for comparison, finding in kept]

    shown = [scope.narrow(comparison, settings) for comparison in checked]
    once = each_line_once(shown)
    originals, repeats = Copies(once, twins).split_all(once)
    return Review(
        unmerged=tuple(shown),
        installs=originals,
        copies=repeats,
        fixtures=outcome.fixtures_to_mention(fixtures),
        findings=outcome.worst_first(at_their_causes((finding for _, finding in kept), checked)),
        accepted=outcome.worst_first(at_their_causes((finding for _, finding in accepted), checked)),
        unread=outcome.unread_to_report(unread, scope, settings),
        not_checked=outcome.not_checked_to_report(not_checked, scope, settings),
        fail_on_unchecked=settings.fail_on_unchecked,
        notices=(*outcome.notices(originals), *dict.fromkeys(chart_notices(shown))),
        settings_notices=settings.problems,
        log=options.log,
    )
