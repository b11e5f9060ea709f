"""`hook-order`: a Helm hook starts before its account, role or binding exists, or after it is deleted.

Helm runs the hooks of a phase by weight, then by name, and only then by kind. It waits for each Job or Pod to finish
before it creates the next hook. A hook with the policy `hook-succeeded` is deleted at the end of its phase. All other
objects are created between `pre-install` and `post-install`, and deleted between `pre-delete` and `post-delete`.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

from bot.base.conditions import both, possible
from bot.base.grouping import grouped
from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.coverage import access, identity
from bot.model.findings import Finding
from bot.model.hooks import Timing
from bot.model.rbac import Account, Binding, Install, Ref, Role, Workload
from bot.model.wording import named
from bot.risks.reach import switched_off

_Needed: TypeAlias = Account | Binding | Role
_N = TypeVar("_N", bound=_Needed)

_CLIENTS = frozenset({"kubectl", "oc"})
_AWAITED = ("Job", "Pod")  # Helm does not wait for other workloads, and they try again by themselves.
_INSTALL = frozenset({"pre-install", "post-install"})
_SURELY_BEFORE = {
    "pre-install": frozenset[str](),
    "post-install": frozenset({"pre-install"}),
    "pre-upgrade": _INSTALL,
    "post-upgrade": _INSTALL | {"pre-upgrade"},
    "pre-rollback": _INSTALL | {"pre-upgrade"},
    "post-rollback": _INSTALL | {"pre-upgrade", "pre-rollback"},
    "test": _INSTALL,
    "pre-delete": _INSTALL,
    "post-delete": _INSTALL | {"pre-delete"},
}


class _Why(Enum):
    """Why an object is absent."""

    NOT_YET = auto()  # an ordinary object, before the install
    NEW = auto()  # an ordinary object that the previous release lacks, before the upgrade
    UNINSTALLED = auto()  # an ordinary object, after the uninstall
    SORTS_LATER = auto()  # a hook of the same phase
    CLEANED_UP = auto()  # a hook of an earlier phase
    OTHER_PHASE = auto()  # a hook of a phase that need not have run


class _Run(NamedTuple):
    """One hook in one of its phases."""

    workload: Workload
    timing: Timing
    phase: str

    @property
    def in_force(self) -> bool:
        return self.workload.active and self.timing.active


class _Absence(NamedTuple):
    ref: Ref
    timing: Timing
    why: _Why


def hook_order(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each hook, on the first phase in which it lacks something."""
    renamed = {old.ref: new.ref for new, old in comparison.paired.items()} | dict(comparison.renamed_accounts)
    known = set()
    for run, absence in _Schedule(comparison.base).faults():
        known.add((run.workload.ref, run.phase, renamed.get(absence.ref, absence.ref), run.in_force))
    reported = set()
    for run, absence in _Schedule(comparison.head, comparison.base).faults():
        key = run.workload.ref, run.phase, absence.ref
        is_old = (*key, True) in known or (*key, run.in_force) in known
        if not is_old and run.workload.ref not in reported:
            reported.add(run.workload.ref)
            yield _finding(run, absence, _role_at_stake(comparison.head, run, absence))


class _Schedule:
    """What exists when each hook of an install runs. `previous` is the release that an upgrade starts from."""

    def __init__(self, install: Install, previous: Install | None = None) -> None:
        self._install = install
        self._accounts = grouped(install.accounts, lambda account: account.ref)
        self._in_use = {load.account for load in install.workloads if not all(t.phases for t in load.timings)}
        self._previous: set[Ref] = set()
        if previous and not _has_unread_templates(previous):
            objects: list[_Needed] = [*previous.accounts, *previous.bindings, *previous.roles]
            self._previous = {one.ref for one in objects}

    def faults(self) -> Iterator[tuple[_Run, _Absence]]:
        if not self._install.format.templated or _has_unread_templates(self._install):
            return  # One of them may be the very hook that seems to be lacking.
        for run in self._runs():
            account = run.workload.account
            if account and (absence := self._absence(self._accounts.get(account, ()), run) or self._no_role(run)):
                yield run, absence

    def _runs(self) -> Iterator[_Run]:
        for workload in sorted(self._install.workloads, key=lambda workload: not workload.active):
            if workload.ref.kind not in _AWAITED:
                continue
            for timing in workload.timings:
                if timing.known and possible(timing.condition, workload.condition):
                    yield from (_Run(workload, timing, phase) for phase in _SURELY_BEFORE if phase in timing.phases)

    def _no_role(self, run: _Run) -> _Absence | None:
        """Return the binding or the role that was meant for this hook, and is absent.

        An account may have bindings for other workloads. So the hook misses one only if that was made a hook of its
        phase, or if it is left with none at all.
        """
        account = run.workload.account
        assert account
        own = [b for b in access(self._install).bindings(account) if identity(b.subject).kind == "ServiceAccount"]
        absences, has_a_role = [], False
        for arms in grouped(_alongside(own, run), lambda binding: (binding.ref, binding.role)).values():
            roles = access(self._install).roles(arms[0].role)
            absence = self._absence(arms, run) or self._absence(roles, run)
            if absence is None:
                has_a_role = True
            elif _has_phase([*arms, *roles], run.phase) and not self._serves_a_later_hook(arms, roles, run):
                return absence
            else:
                absences.append(absence)
        needs_one = account not in self._in_use or _runs_a_client(run.workload)
        return absences[0] if absences and needs_one and not has_a_role else None

    def _serves_a_later_hook(self, bindings: Sequence[Binding], roles: Sequence[Role], run: _Run) -> bool:
        for other in self._runs():
            shares_the_account = other.workload.account == run.workload.account
            if not shares_the_account or other.workload.ref == run.workload.ref or other.phase != run.phase:
                continue
            if not (self._absence(bindings, other) or self._absence(roles, other)):
                return True
        return False

    def _absence(self, copies: Iterable[_Needed], run: _Run) -> _Absence | None:
        """Return why no copy of one object is there. One that the chart never makes comes from elsewhere."""
        ways: list[tuple[_Needed, Timing]] = []
        for copy in _alongside(copies, run):
            given = both(run.workload.condition, run.timing.condition, copy.condition)
            ways += [(copy, timing) for timing in copy.timings if possible(given, timing.condition)]
        if run.in_force:
            ways = [(copy, timing) for copy, timing in ways if timing.active]
        found = None
        for copy, timing in ways:
            why = self._why_absent(copy.ref, timing, run)
            if why is None:
                return None
            found = found or _Absence(copy.ref, timing, why)
        return found

    def _why_absent(self, ref: Ref, timing: Timing, run: _Run) -> _Why | None:
        if not timing.known:
            return None
        is_new = bool(self._previous) and ref not in self._previous
        if timing.phases:
            return _why_hook_is_absent(ref, timing, run, is_new)
        if run.phase == "pre-install":
            return _Why.NOT_YET
        if run.phase == "pre-upgrade" and is_new:
            return _Why.NEW
        return _Why.UNINSTALLED if run.phase == "post-delete" and not timing.kept else None


def _why_hook_is_absent(ref: Ref, timing: Timing, run: _Run, is_new: bool) -> _Why | None:
    # Accounts, roles and bindings come before Jobs and Pods in Helm's order of kinds, so a tie is in time.
    if run.phase in timing.phases and (timing.weight, ref.name) <= (run.timing.weight, run.workload.ref.name):
        return None
    earlier = timing.phases & _SURELY_BEFORE[run.phase]
    if is_new and run.phase.endswith("upgrade"):
        earlier -= _INSTALL
    if earlier and not timing.transient:
        return None
    if run.phase in timing.phases:
        return _Why.SORTS_LATER
    return _Why.CLEANED_UP if earlier else _Why.OTHER_PHASE


def _has_unread_templates(install: Install) -> bool:
    return any(entry.dependency is None for entry in install.unread)


def _alongside(objects: Iterable[_N], run: _Run) -> list[_N]:
    """Return those that are rendered together with the hook: by the values in force, if these render the hook."""
    if run.in_force:
        return [one for one in objects if one.active]
    return [one for one in objects if possible(one.condition, run.workload.condition, run.timing.condition)]


def _has_phase(objects: Iterable[_Needed], phase: str) -> bool:
    timings = chain.from_iterable(one.timings for one in objects)
    return any(phase in timing.phases for timing in timings)


def _runs_a_client(workload: Workload) -> bool:
    return any(_CLIENTS.intersection(" ".join(one.command).split()) for one in workload.containers)


def _role_at_stake(install: Install, run: _Run, absence: _Absence) -> Ref | None:
    """Return the role that the hook goes without. An exception names it."""
    if absence.ref.kind in ("Role", "ClusterRole"):
        return absence.ref
    assert run.workload.account
    bindings = _alongside(access(install).bindings(run.workload.account), run)
    absent = [binding for binding in bindings if binding.ref == absence.ref]
    return next((binding.role for binding in absent or bindings), None)


def _finding(run: _Run, absence: _Absence, role: Ref | None) -> Finding:
    workload, phase = run.workload, code(run.phase)
    is_gone = absence.why in (_Why.UNINSTALLED, _Why.CLEANED_UP)
    when = f"after {named(absence.ref)} is deleted" if is_gone else f"before {named(absence.ref)} exists"
    effect = "No pod starts without its account" if absence.ref.kind == "ServiceAccount" else "Its requests are refused"
    cause, cure = _cause_and_cure(run, absence)
    sentences = [
        cause,
        f"{effect}, so the hook fails, and with it the Helm command.",
        cure,
        switched_off(both(workload.condition, run.timing.condition), run.in_force),
    ]
    return CHECK.finding(
        workload.account_place or workload.place,
        f"The {phase} hook {named(workload.ref)} runs {when}",
        " ".join(filter(None, sentences)),
        role=role,
        subject=workload.account,
        rule=workload.place,
    )


def _cause_and_cure(run: _Run, absence: _Absence) -> tuple[str, str]:
    phase, name = code(run.phase), code(absence.ref.name)
    lighter = f"a `helm.sh/hook-weight` below {run.timing.weight}"
    own = f"Give the hook an account, a role and a binding that are {phase} hooks too, with {lighter}."
    add_phase = f"Add {phase} to the `helm.sh/hook` of {name}, with {lighter}."
    match absence.why:
        case _Why.NOT_YET:
            return f"Helm creates a chart's ordinary objects only after its {phase} hooks.", own
        case _Why.NEW:
            return f"{name} is new, and an upgrade creates it only after the {phase} hooks.", own
        case _Why.UNINSTALLED:
            return f"Helm deletes a chart's ordinary objects before its {phase} hooks.", own
        case _Why.SORTS_LATER:
            weights = f"The weights are {run.timing.weight} for the hook and {absence.timing.weight} for {name}"
            return f"{weights}, and Helm goes by weight, then by name.", f"Give {name} {lighter}."
        case _Why.CLEANED_UP:
            return f"The policy `hook-succeeded` deletes {name} at the end of its own phase.", add_phase
        case _Why.OTHER_PHASE:
            return f"{name} is a hook of other phases only, which need not have run.", add_phase


CHECK = Check("hook-order", hook_order, severity="error")
