"""Who uses a role: the programs of the accounts that it is bound to, and perhaps code that was not read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from bot.evidence.source import Codebase
from bot.model import cluster
from bot.model.coverage import access, identity
from bot.model.rbac import Grant, Install, Ref, Role, is_unknown
from bot.model.unknown import Cause
from bot.model.usage import Verdict
from bot.model.words import Told
from bot.usage import reasons
from bot.usage.accounts import AccountUse, programs_of
from bot.usage.binds import BoundRole
from bot.usage.mismatch import mismatch
from bot.usage.programs import Run
from bot.usage.requests import Requests
from bot.usage.subcommands import not_run
from bot.usage.unread import may_add_users


@dataclass(frozen=True)
class RoleUsers:
    requests: Requests  # of the programs that were read
    bound_roles: Sequence[BoundRole]  # the roles that those programs bind
    unread_user: Verdict | None  # the verdict on all that they do not use, when other code may hold the role
    caveat: str | None  # why an `unused` is only probable
    foreign_user: str | None = None  # says which container of another project shares the account


def role_users(
    role: Role,
    install: Install,
    accounts: Mapping[str, AccountUse],
    bound: Mapping[str, list[BoundRole]],
    source: Codebase,
) -> RoleUsers:
    """`accounts` and `bound` are by account name."""
    subjects = list(dict.fromkeys(identity(binding.subject) for binding in access(install).reach(role)))
    uses = [accounts[ref.name] for ref in subjects if ref.kind == "ServiceAccount" and ref.name in accounts]
    requests = requests_of(uses, install)
    bound_roles: list[BoundRole] = []
    for use in uses:
        bound_roles += bound[use.account.name]
    unread_user = next(_unread_users(role, subjects, install, accounts, bound), None)
    unread_user = unread_user or _unread_part({role.ref.name, *(ref.name for ref in subjects)}, install, source)
    running = {program.entry.path for program in programs_of(accounts.values())}
    mismatches = filter(None, (mismatch(use, running, install, source) for use in uses))
    caveat = None if unread_user else next(mismatches, None) or _caveat(requests, uses)
    foreign_user = next((use.foreign_reasons[0] for use in uses if use.foreign_reasons), None)
    return RoleUsers(requests, bound_roles, unread_user, caveat, foreign_user)


def requests_of(uses: Sequence[AccountUse], install: Install) -> Requests:
    """Return all that the programs under these accounts can ask for."""

    def may(resource: str, *verbs: str) -> bool:
        for use in uses:
            if any(access(install).covering(use.account, Grant(cluster.RBAC, resource, verb)) for verb in verbs):
                return True
        return False

    roles = [kind for kind in cluster.ROLES if may(kind, *cluster.WRITES) and not may(kind, "escalate")]
    bindings = [kind for kind in cluster.BINDINGS if may(kind, *cluster.WRITES)]
    runs = list(chain.from_iterable(use.runs for use in uses))
    return Requests(programs_of(uses), {*roles, *bindings}, not_run(runs), partial(_may_be_set, runs))


def _may_be_set(runs: Sequence[Run], variable: str) -> bool:
    for run in runs:
        told = run.container.told if run.container else Told()
        if told.more_variables or any(name == variable or is_unknown(name) for name, _ in told.variables):
            return True
    return False


def bound_at_run_time(role: Role, bound: Mapping[str, list[BoundRole]]) -> list[BoundRole]:
    """Return the bindings to this role that programs create."""
    return [
        found
        for found in chain.from_iterable(bound.values())
        if found.role and (found.role.kind, found.role.name) == (role.ref.kind, role.ref.name)
    ]


def _caveat(requests: Requests, uses: Sequence[AccountUse]) -> str | None:
    for program in requests.programs:
        if program.newer_libraries:
            return reasons.newer_library(program.newer_libraries[0])
    for use in uses:
        if use.container_values:
            return reasons.added_container(use.container_values[0])
    return None


def _unread_users(
    role: Role,
    subjects: Sequence[Ref],
    install: Install,
    accounts: Mapping[str, AccountUse],
    bound: Mapping[str, list[BoundRole]],
) -> Iterator[Verdict]:
    """Yield an `unknown` for each reason to think that the role serves code that was not read."""
    for found in bound_at_run_time(role, bound):
        site = found.use.site
        yield Verdict(reason=reasons.bound_for_other_pods(site), sites=(site,), cause=Cause.OTHER_PODS)
    if _is_aggregated_outside(role, install):
        yield Verdict(reason=reasons.AGGREGATED_OUTSIDE, cause=Cause.NO_WORKLOAD)
    if not subjects:
        yield Verdict(reason=reasons.UNBOUND, cause=Cause.NO_WORKLOAD)
    for subject in subjects:
        if subject.kind == "ServiceAccount" and subject.name in accounts:
            for undecided in accounts[subject.name].undecided:
                yield Verdict(reason=undecided.reason, cause=Cause.UNDECIDED)
            for reason in accounts[subject.name].unread_reasons:
                yield Verdict(reason=reason, cause=Cause.OTHER_CODE)
            for reason in accounts[subject.name].lent_reasons:
                yield Verdict(reason=reason, cause=Cause.LENT_ACCOUNT)
        else:
            yield Verdict(reason=reasons.subject_without_workload(subject), cause=Cause.NO_WORKLOAD)


def _unread_part(names: set[str], install: Install, source: Codebase) -> Verdict | None:
    """Return an `unknown` if a part of the install that was not read may use the role or an account of these names."""
    for workload in install.workloads:
        if workload.account is None:
            return Verdict(reason=reasons.unreadable_pods(workload), cause=Cause.UNREAD)
    for unread in install.unread:
        if may_add_users(unread, names, source.tree):
            return Verdict(reason=reasons.unread_file(unread.place.path), cause=Cause.UNREAD)
    return None


def _is_aggregated_outside(role: Role, install: Install) -> bool:
    aggregates = access(install).aggregates(role)
    if aggregates:
        return bool({"view", "edit", "admin"} & aggregates.keys())
    return any("aggregate" in label.key for label in role.labels)
