"""`drift` between installs, which needs those that a pull request leaves alone as well."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.checks import conditional_permission
from bot.checks.drift import between_descriptions, ungenerated
from bot.compare.descriptions import families, is_bundle_file
from bot.inputs.layout import runs_this_source
from bot.inputs.markers import Marker, read_markers
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.model.rbac import NotChecked
from bot.model.result import Review
from bot.review import outcome
from bot.review.revision import Revision
from bot.review.scope import Scope
from bot.review.unchecked.markers import unheld_markers
from bot.settings.policy import Settings


class Drift(NamedTuple):
    findings: Sequence[Finding] = ()
    not_checked: Sequence[NotChecked] = ()


def drift_in_review(
    comparisons: Sequence[Comparison], before: Revision, after: Revision, changed: Collection[str]
) -> Drift:
    changes_go = any(path.endswith(".go") for path in changed)
    changes_rules = any(comparison.changes for comparison in comparisons)
    if not changes_go and not changes_rules:
        return Drift()
    new = read_markers(after.tree)
    old = read_markers(before.tree) if changes_go else new
    if _claims(old) == _claims(new) and not (changes_rules and (old or _has_bundle(after))):
        return Drift()
    installs = _every_install(comparisons, after)
    found = list(families(installs, old, new))
    unheld = unheld_markers(old, new, [comparison.head for comparison in installs])
    by_line = {(entry.path, entry.line): entry for entry in (*unheld, *ungenerated(found))}
    return Drift(list(between_descriptions(found, auditing=False)), list(by_line.values()))


def drift_in_audit(comparisons: Sequence[Comparison], revision: Revision) -> Drift:
    markers = read_markers(revision.tree)
    if not markers and not _has_bundle(revision):
        return Drift()
    unchanged = [replace(comparison, base=comparison.head) for comparison in comparisons]
    found = families(_every_install(unchanged, revision), markers, markers)
    return Drift(list(between_descriptions(list(found), auditing=True)))


def with_drift(review: Review, drift: Drift, settings: Settings, scope: Scope) -> Review:
    """Return the review with these findings. One on a switched rule says all that `conditional-permission` would."""
    standing, accepted = settings.apply([f for f in drift.findings if scope.holds(f.place.path, f.install)])
    warned = {finding.rule for finding in standing if finding.rule}
    noted = conditional_permission.CHECK.name
    others = [finding for finding in review.findings if finding.check != noted or finding.rule not in warned]
    return replace(
        review,
        findings=outcome.worst_first([*others, *standing]),
        accepted=outcome.worst_first([*review.accepted, *accepted]),
        not_checked=outcome.not_checked_to_report([*review.not_checked, *drift.not_checked], scope, settings),
    )


def _claims(markers: Iterable[Marker]) -> set[Marker]:
    return {replace(marker, place=marker.place._replace(line=0), comment=None) for marker in markers}


def _has_bundle(revision: Revision) -> bool:
    return any(map(is_bundle_file, revision.tree.paths))


def _every_install(comparisons: Sequence[Comparison], revision: Revision) -> list[Comparison]:
    """Return each install that runs this source, with the evidence that tells which program it runs."""
    read = {comparison.head.id for comparison in comparisons}
    rest = [install for install in revision.install_ids if install not in read and runs_this_source(install)]
    found = [one for one in comparisons if runs_this_source(one.head.id) and not one.head.values_file]
    found += [Comparison(install, install) for install in revision.installs(rest)]
    return [comparison if comparison.usage.programs else _judged(comparison, revision) for comparison in found]


def _judged(comparison: Comparison, revision: Revision) -> Comparison:
    """Nothing that bears on its usage has changed, so that is the base's too."""
    judged = revision.with_evidence(comparison, source_changed=True)
    return replace(judged, base_usage=judged.usage)
