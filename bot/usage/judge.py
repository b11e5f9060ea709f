"""Sets an install's permissions against what its programs need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from bot.base.prose import code, series
from bot.evidence.languages import ANY_LANGUAGE
from bot.evidence.source import Codebase
from bot.model import cluster
from bot.model.coverage import access, identity
from bot.model.rbac import Grant, Install, Permission, Ref, Role
from bot.model.usage import Gap, Usage, Verdict
from bot.model.wording import named
from bot.usage import gaps
from bot.usage.audience import Audience
from bot.usage.binds import Bound, bound_roles
from bot.usage.elsewhere import Companions
from bot.usage.reasons import cite
from bot.usage.requests import Requests
from bot.usage.ties import Tenants, tenants

NO_SOURCE = f"The repository has no {ANY_LANGUAGE} program, so the use of every permission is unknown."


def judge(
    install: Install,
    source: Codebase,
    removed: Sequence[Permission] = (),
    renamed: Mapping[Ref, Ref] = MappingProxyType({}),
) -> Usage:
    """`removed` are the base's permissions that this install lacks. `renamed` maps their roles to this install's."""
    if not install.roles and not install.workloads:
        return Usage()
    if not source.programs:
        return Usage(notices=(NO_SOURCE,))
    notices = tuple(program.notice for program in source.programs if program.notice)[:1]
    where = code(install.root or ".")
    for workload in install.workloads:
        if workload.account is None:
            name = named(workload.ref)
            return Usage(notices=(f"The pods of {name} cannot be read, so usage in {where} is unknown.",))
    accounts = tenants(install, source.programs)
    own = [here for here in accounts.values() if any(run.own for run in here.runs)]
    if not own:
        notice = f"No workload in {where} runs a {ANY_LANGUAGE} program of this repository, so usage there is unknown."
        return Usage(notices=(notices or (notice,)) if install.roles else ())

    bound = {
        name: list(bound_roles(_requests([here], install), here.account, install)) for name, here in accounts.items()
    }
    audiences = {role: _audience(role, install, accounts, bound, source) for role in install.roles}
    verdicts = {held: audiences[role].verdict(held) for role in install.roles for held in role.permissions}
    for permission in removed:
        for role in access(install).roles(renamed.get(permission.role, permission.role))[:1]:
            verdicts[permission] = audiences[role].verdict(_lost_part(permission, role))

    # An unread template may hold the very rule that seems to be missing.
    holders = [] if install.unread else [gaps.Holder(here, install) for here in own]
    programs = {role.ref: [p for p in audience.requests.programs if p.language] for role, audience in audiences.items()}
    newer = series(map(code, (name for here in own for run in here.runs for name in run.program.newer_libraries)))
    if newer:
        notices += (f"The call tables end before {newer}, so an unused permission is only a note.",)
    return Usage(
        verdicts,
        operator_roles=frozenset(ref for ref, served in programs.items() if served),
        workload_roles=frozenset(role.ref for role in install.roles if any(_binders(role, bound))),
        impersonations={
            ref: found
            for ref, served in programs.items()
            if (found := tuple(one for program in served for one in program.impersonations))
        },
        notices=notices,
        missing=_missing(holders, install, source),
        unmet=tuple(gaps.missing(holders, gaps.Holder.possible)),
        conditional=tuple(gap for holder in holders for gap in gaps.conditional(holder)),
        refused=tuple(found for holder in holders for found in gaps.refused(holder, bound[holder.account.name])),
        allowed=frozenset(
            (holder.account, grant)
            for holder in holders
            for run in holder.runs
            for grant in holder.possible(run)
            if holder.allows(grant)
        ),
    )


def _missing(holders: Sequence[gaps.Holder], install: Install, source: Codebase) -> tuple[Gap, ...]:
    found = list(gaps.missing(holders, gaps.Holder.wanted))
    companions = Companions(source.tree, install.root) if found and install.format.packaged else None
    return tuple(gap for gap in found if not (companions and companions.grant(gap.grant)))


def _requests(served: Sequence[Tenants], install: Install) -> Requests:
    def holds(resource: str, *verbs: str) -> bool:
        grants = [Grant(cluster.RBAC, resource, verb) for verb in verbs]
        return any(access(install).covering(here.account, grant) for here in served for grant in grants)

    roles = [kind for kind in cluster.ROLES if holds(kind, *cluster.WRITES) and not holds(kind, "escalate")]
    bindings = [kind for kind in cluster.BINDINGS if holds(kind, *cluster.WRITES)]
    return Requests((run.program for here in served for run in here.runs), {*roles, *bindings})


def _audience(
    role: Role, install: Install, accounts: Mapping[str, Tenants], bound: Mapping[str, list[Bound]], source: Codebase
) -> Audience:
    subjects = list(dict.fromkeys(identity(binding.subject) for binding in access(install).reach(role)))
    served = [accounts[ref.name] for ref in subjects if ref.kind == "ServiceAccount" and ref.name in accounts]
    requests = _requests(served, install)
    caveats = [
        *(f"This may not hold for {code(name)}." for program in requests.programs for name in program.newer_libraries),
        *(f"A container added through {code(value)} may need it." for here in served for value in here.open_to),
    ]
    return Audience(
        requests,
        [found for here in served for found in bound[here.account.name]],
        next(_strangers(role, subjects, install, accounts, bound), None),
        caveats[0] if caveats else None,
        source.kinds,
    )


def _strangers(
    role: Role,
    subjects: Sequence[Ref],
    install: Install,
    accounts: Mapping[str, Tenants],
    bound: Mapping[str, list[Bound]],
) -> Iterator[Verdict]:
    """Each reason to think that the role serves someone whose code was not read."""
    for found in _binders(role, bound):
        site = found.use.site
        reason = f"The operator binds this role {cite(site)} for other pods, whose needs its source does not show."
        yield Verdict(reason=reason, sites=(site,))
    if not subjects:
        yield Verdict(reason="Nothing in this install is bound to the role, so its users are not known.")
    taken_in = access(install).aggregates(role)
    if {"view", "edit", "admin"} & taken_in.keys() or (
        not taken_in and any("aggregate" in label.key for label in role.labels)
    ):
        yield Verdict(reason="The role is aggregated into one outside this install, whose users are not known.")
    for subject in subjects:
        if subject.kind != "ServiceAccount" or subject.name not in accounts:
            yield Verdict(reason=f"The role serves {named(subject)}, which no workload here runs as.")
        else:
            yield from (Verdict(reason=reason) for reason in accounts[subject.name].strangers)
    for unread in install.unread:
        yield Verdict(reason=f"{code(unread.place.path)} was not read, and may give the role to another workload.")


def _binders(role: Role, bound: Mapping[str, list[Bound]]) -> Iterator[Bound]:
    return (found for roles in bound.values() for found in roles if found.role and found.role[:2] == role.ref[:2])


def _lost_part(permission: Permission, role: Role) -> Permission:
    """The permission for only those of its names that the role no longer has."""
    kept = {grant for held in role.permissions for grant in held.grants} if permission.names else set()
    lost = tuple(str(grant.name) for grant in permission.grants if grant.name and grant not in kept)
    return replace(permission, names=lost) if lost else permission
