"""A tree in, its edits out. Nothing here touches the network, the disk or the clock."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from bot.base.prose import code
from bot.checks.conditional_permission import conditional_permission
from bot.checks.missing_bind import missing_bind
from bot.checks.missing_permission import missing_permission
from bot.fix.binds import binds
from bot.fix.comment import comments
from bot.fix.copies import Copy, copy_sets, torn, why_they_stay, with_copies
from bot.fix.diff import unified
from bot.fix.edits import Edit, Left, added_by, removed_by
from bot.fix.markers import marker_files
from bot.fix.overwrites import Build
from bot.fix.reading import Reading, Written, read, written
from bot.fix.remove import removals
from bot.fix.split import splits
from bot.fix.template import Unsafe
from bot.fix.verify import confirmed
from bot.model.findings import Finding
from bot.model.needs import ParseCache
from bot.model.rbac import Grant, Place, Ref, Unread
from bot.model.result import Review
from bot.model.unknown import Cause
from bot.model.wording import summary
from bot.report.logged import log_notices
from bot.review.flow import Options, review
from bot.review.scope import Scope
from bot.trees.tree import Tree

__all__ = ["STEPS", "Fix", "Left", "Move", "fix"]

STEPS = ("remove", "comment", "split")
_MOST_ROUNDS = 5


class Move(NamedTuple):
    role: Ref
    source: str
    target: str


@dataclass(frozen=True)
class Fix:
    """With a `refusal` there are no files. Lines are numbered as they are after the edits."""

    files: Mapping[str, bytes | None] = field(default_factory=dict)  # None deletes a file
    diff: str = ""
    review: Review = field(default_factory=Review)  # generated roles count as regenerated
    refusal: str | None = None
    left: tuple[Left, ...] = ()
    moves: tuple[Move, ...] = ()
    commented: int = 0  # rules and markers
    regenerate: Mapping[str, Build] = field(default_factory=dict)  # built files that are behind their sources
    findings: tuple[Finding, ...] = ()  # what no step can mend, since it takes more access or a new wording
    unread: tuple[Unread, ...] = ()
    notices: tuple[str, ...] = ()


class _Step(NamedTuple):
    reading: Reading
    edits: list[Edit]
    left: list[Left]


def fix(
    tree: Tree,
    options: Options,
    only: Collection[str] = STEPS,
    paths: Sequence[str] = (),
    cache: ParseCache | None = None,
    copies_follow: bool = False,
) -> Fix:
    """Return the edits of these steps, or a refusal.

    `paths` narrow which roles are edited. The rest of their installs, and all the source, still count. What has a
    copy outside them stays, unless `copies_follow`.
    """
    cache = {} if cache is None else cache
    if options.settings.problems:
        cause = options.settings.problems[0]
        return Fix(refusal=f"The settings cannot be read, and may hold an exception that keeps a permission. {cause}")
    start = read(tree, options, Scope(tuple(paths)), cache)
    copies = copy_sets(start) if set(only) != {"split"} else []
    try:
        reading, edits, left = _run_steps(with_copies(start, copies, copies_follow), copies, only)
    except Unsafe as cause:
        return Fix(refusal=f"The edits are not safe: {cause}.")
    changed = sorted(tree.differences(reading.tree))
    files = {path: reading.tree.read(path) for path in changed if path not in start.built}
    # What a log shows in use is no removal's target, and what it shows refused was so before the edits.
    result = review(tree, reading.tree, replace(options, log=None), cache) if files else Review()
    if refusal := next(_objections(result, edits), None):
        return Fix(refusal=f"Read back as a whole, the edits {refusal}.")
    caused = [finding for finding in result.findings if finding.check in ("stale-comment", "drift")]
    return Fix(
        files,
        unified(tree, files),
        result,
        left=tuple(dict.fromkeys(_relocated(left, reading))),
        moves=tuple(_moves(start, reading, edits)),
        commented=sum(bool(edit.documents) for edit in edits),
        regenerate={path: start.built[path] for path in changed if path in start.built},
        findings=(*_gaps(reading), *caused),
        unread=tuple(_unread(reading)),
        notices=_notices(start),
    )


def _notices(reading: Reading) -> tuple[str, ...]:
    """That an install runs no program is only news if none does."""
    notices = log_notices(Review(installs=tuple(reading.comparisons), log=reading.options.log))
    has_program = any(comparison.usage.operator_roles for comparison in reading.comparisons)
    for comparison, role in reading.roles:
        if reading.in_scope(role) and not (has_program and comparison.usage.cause is Cause.NO_PROGRAM):
            notices += comparison.usage.notices
    return tuple(dict.fromkeys(notices))


def _unread(reading: Reading) -> Iterator[Unread]:
    """Yield what could not be read, unless the paths or the settings leave it out."""
    for install in reading.installs.values():
        for entry in install.unread:
            if reading.scope.reports(entry) and not reading.options.settings.ignores(entry.place.path):
                yield entry


def _run_steps(reading: Reading, copies: Sequence[Sequence[Copy]], only: Collection[str]) -> _Step:
    """Return the outcome of the chosen steps, each working on the result of the one before."""
    edits: list[Edit] = []
    left: list[Left] = []
    for name in STEPS:
        if name in only:
            step = _remove_in_step(reading, copies) if name == "remove" else _settled(name, reading)
            reading = step.reading
            edits += step.edits
            left += step.left
    return _Step(reading, edits, left)


def _remove_in_step(reading: Reading, sets: Sequence[Sequence[Copy]]) -> _Step:
    """Return the outcome of `remove`. Where one copy cannot be edited, it starts again and leaves the others too."""
    kept: dict[Written, str] = {}
    for copies in sets:
        is_unused = any(reading.verdict(copy.comparison, copy.held).usage == "unused" for copy in copies)
        if is_unused and (reason := why_they_stay(reading, copies)):
            kept.update((written(copy.held), reason) for copy in copies)
    for _ in range(_MOST_ROUNDS):
        step = _settled("remove", replace(reading, kept=dict(kept)))
        apart = list(torn(sets, step.reading))
        if not apart:
            return step
        for copies, stuck in apart:
            reason = f"It stays in step with {stuck.named}, where it cannot be removed."
            kept.update((written(copy.held), reason) for copy in copies)
            own = (left for left in step.left if left.role == stuck.held.role and stuck.held.grants[0] in left.grants)
            kept[written(stuck.held)] = next((left.reason for left in own), "Remove it by hand.")
    raise Unsafe("the copies of a permission cannot be kept in step")


def _one_round(name: str, reading: Reading) -> _Step:
    if name == "remove":
        return _remove(reading)
    if name == "comment":
        return _tried(reading, comments(reading))
    return _tried(reading, splits(reading))


def _settled(name: str, reading: Reading) -> _Step:
    """Return the outcome of repeating a step until it finds nothing to do, so that a second run changes nothing."""
    edits: list[Edit] = []
    partial: list[Left] = []
    for _ in range(_MOST_ROUNDS):
        step = _one_round(name, reading)
        if not step.edits:
            return _Step(reading, edits, [*step.left, *partial])
        for edit in step.edits:
            partial += edit.leaves
        reading, edits = step.reading, edits + step.edits
    raise Unsafe(f"the step {code(name)} does not come to an end")


def _tried(reading: Reading, proposals: Iterable[Edit | Left]) -> _Step:
    """Return the outcome of making those proposed edits that read back as meant."""
    found = list(proposals)
    after, made, failed = confirmed(reading, [one for one in found if isinstance(one, Edit)])
    return _Step(after, made, [*(one for one in found if isinstance(one, Left)), *failed])


def _remove(reading: Reading) -> _Step:
    """`bind` comes first, and stays only if something that it replaces then goes."""
    wanted = list(binds(reading))
    while True:
        bound = _tried(reading, (bind.edit for bind in wanted))
        step = _tried(bound.reading, removals(bound.reading))
        gone = {(held.role, held.grants) for held in removed_by(step.edits)}
        earned = [bind for bind in wanted if any((held.role, held.grants) in gone for held in bind.replaces)]
        if len(earned) == len(wanted):
            break
        wanted = earned
    markers = marker_files(reading, step.reading)
    return _Step(step.reading.edited(markers) if markers else step.reading, bound.edits + step.edits, step.left)


def _objections(result: Review, edits: Sequence[Edit]) -> Iterator[str]:
    """Yield what a review of the whole holds against the edits. Each step was confirmed by itself already."""
    removed: set[tuple[Ref, Grant]] = set()
    for held in removed_by(edits):
        removed.update((held.role, grant) for grant in held.grants)
    added = {(addition.role, addition.grant) for addition in added_by(edits)}
    for comparison in (*result.installs, *result.copies):
        for change in comparison.changes:
            role, intended = change.permission.role, added if change.kind == "added" else removed
            if stray := [grant for grant in change.grants if (role, grant) not in intended]:
                yield f"also change {summary(stray)} in {code(role.name)}"
        for changed in comparison.bindings:
            yield f"also change the binding {code(changed.binding.ref.name)}"
    for finding in result.findings:
        if finding.check in ("missing-permission", "missing-bind", "dangling-reference"):
            yield f"cause a {code(finding.check)} finding: {finding.title}"


def _gaps(reading: Reading) -> list[Finding]:
    """Return the findings about access that the operator lacks, which a fix never adds."""
    found: list[Finding] = []
    for comparison in reading.comparisons:
        for check in missing_permission, missing_bind, conditional_permission:
            found += reading.scope.findings(comparison, check(comparison))
    return reading.options.settings.apply(found)[0]


def _relocated(entries: Sequence[Left], reading: Reading) -> Iterator[Left]:
    """Yield the entries with the lines that they have after all edits."""
    places: dict[tuple[Ref, Grant | None], list[Place]] = {}
    for role in reading.all_roles:
        places.setdefault((role.ref, None), []).append(role.place)
        for held in role.permissions:
            places.setdefault((role.ref, held.grants[0]), []).append(held.marker or held.rule)
    for entry in entries:
        first_grant = entry.grants[0] if entry.grants else None
        candidates = places.get((entry.role, first_grant), [entry.place])
        yield entry._replace(place=_nearest(entry.place, candidates))


def _nearest(old: Place, candidates: Iterable[Place]) -> Place:
    return min(candidates, key=lambda place: (place.path != old.path, abs(place.line - old.line), place))


def _moves(before: Reading, after: Reading, edits: Sequence[Edit]) -> Iterator[Move]:
    """Yield each role that now lies in a new file."""
    created = set(chain.from_iterable(edit.created for edit in edits))
    for root, install in after.installs.items():
        homes = {role.ref: role.place.path for role in before.installs[root].roles}
        moved = (role for role in install.roles if role.place.path in created)
        yield from dict.fromkeys(Move(role.ref, homes[role.ref], role.place.path) for role in moved)
