"""Sets an audit log against one install. A log can show that a permission is used, and never that it is not."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from bot.base.prose import count, duration, sentence, times
from bot.model import cluster
from bot.model.comparison import Comparison
from bot.model.observations import Denial, Log, LogUse, Observation, Request, Seen
from bot.model.rbac import Grant, Permission, Place, Ref
from bot.model.unknown import Cause
from bot.model.usage import Gap, Usage, Verdict
from bot.model.wording import blocks
from bot.usage.logged_access import LoggedAccess

_EVERYONES_ROLES = frozenset(
    {"system:basic-user", "system:discovery", "system:public-info-viewer", "system:service-account-issuer-discovery"}
)
_ONLY_A_LOG_CAN_TELL = (Cause.NOT_JUDGED, Cause.NO_SOURCE, Cause.OTHER_PODS)


def with_log(comparison: Comparison, log: Log) -> Comparison:
    """Return the comparison with the log's evidence laid over the source's."""
    renamed = comparison.renamed_accounts
    head = LoggedAccess(comparison.head, log.observations, renamed)
    base = LoggedAccess(comparison.base, log.observations, {new: old for old, new in renamed.items()})
    removed = {change.permission for change in comparison.changes if change.kind == "removed"}
    source = comparison.usage
    verdicts, unseen, overruled = _verdicts(comparison, removed, base, head, log)

    ours = [found for found in log.observations if _answers_for(_sender(found), base, head)]
    denials = list(_denials(comparison, head, ours))
    taken_away = [denial for denial in denials if any(base.allowing(denial.observation.request).values())]
    use = LogUse(
        matches_account=any(head.knows(_sender(found)) for found in log.observations),
        refused=tuple(denial for denial in denials if denial not in taken_away and _is_fault(denial, source, ours)),
        taken_away=tuple(taken_away),
        unseen=unseen,
        candidates=tuple(held for held in unseen if held.active and held not in removed),
        overruled=overruled,
        must_hold=any(_grants_without_leave(found.request, head) for found in ours),
        granted_elsewhere=_granted_elsewhere([denial for denial in denials if denial not in taken_away], head),
    )
    return replace(comparison, usage=_without_repeats(replace(source, verdicts=verdicts, log=use), use))


def _verdicts(
    comparison: Comparison, removed: Collection[Permission], base: LoggedAccess, head: LoggedAccess, log: Log
) -> tuple[dict[Permission, Verdict], dict[Permission, str], tuple[Permission, ...]]:
    """Return all verdicts, the words for each `unknown` that was not seen, and each `unused` that the log overrules."""
    seen = _by_permission(head, log)
    seen |= {held: found for held, found in _by_permission(base, log).items() if held in removed}
    sample = _requests_by_permission(base, log) | _requests_by_permission(head, log)

    source = comparison.usage
    verdicts, unseen = dict(source.verdicts), {}
    for permission in (*comparison.head.permissions, *removed):
        if permission in seen:
            verdicts[permission] = _seen(permission, source.of(permission), seen[permission])
        elif sample[permission] and source.of(permission).usage == "unknown":
            unseen[permission] = f"not seen in {count(sample[permission], 'request')} over {duration(log.span)}"
            verdicts[permission] = _not_seen(source.of(permission), source.cause, unseen[permission])
    overruled = tuple(held for held in seen if verdicts[held].usage == "used" and source.of(held).usage == "unused")
    return verdicts, unseen, overruled


def _sender(observation: Observation) -> Ref:
    return observation.request.account


def _answers_for(logged: Ref, base: LoggedAccess, head: LoggedAccess) -> bool:
    """An account that leaves the install needs nothing more. One that was only bound at run time is still there."""
    return head.answers_for(logged) or (base.answers_for(logged) and not base.account(logged))


def _is_sent(request: Request) -> bool:
    """Return whether this is a request of its own, and not a question that another one raised."""
    return request.implied_by is None and request.grant.verb != "impersonate"


def _by_permission(install: LoggedAccess, log: Log) -> dict[Permission, list[Observation]]:
    """A request that was refused then, and that the install allows now, shows its permission to be needed too."""
    found: dict[Permission, list[Observation]] = {}
    for observation in log.observations:
        for permission in install.allowing(observation.request):
            found.setdefault(permission, []).append(observation)
    return found


def _requests_by_permission(install: LoggedAccess, log: Log) -> dict[Permission, int]:
    """Return how many requests the holders of each permission sent: the sample in which it could have been seen."""
    sent = Counter[Ref]()
    for observation in log.observations:
        if _is_sent(observation.request):
            sent[_sender(observation)] += observation.count
    sample = Counter[Permission]()
    for account, requests in sent.items():
        for role in install.roles(account):
            for permission in role.permissions:
                sample[permission] += requests
    return sample


def _seen(permission: Permission, verdict: Verdict, observations: Sequence[Observation]) -> Verdict:
    if verdict.usage == "unused" and not any(found.request.is_certain for found in observations):
        return verdict
    counted = [found for found in observations if found.request.implied_by is None] or observations
    grants = tuple(dict.fromkeys(found.request.grant._replace(name=None) for found in observations))
    seen = Seen(sum(found.count for found in counted), max(found.last for found in counted), grants)
    words = f"Seen {times(seen.count)} in the audit log"
    if cause := counted[0].request.implied_by:
        takes = "takes" if counted[0].request.is_certain else "can take"
        words += f", within {blocks([cause])[0].words()}, which {takes} it without logging it"
    if verdict.usage == "unused":
        words += ", although no call in the source needs it"
    words += "."
    if "*" in f"{permission.group}{permission.resource}{permission.verb}{permission.url}":
        words += f" These rules cover what was seen: {'; '.join(block.words(most=100) for block in blocks(grants))}."
    if verdict.usage != "used":
        return Verdict("used", words, observed=seen)
    shared = verdict.shared_reason or verdict.reason
    return replace(verdict, reason=f"{verdict.reason} {words}", shared_reason=shared, observed=seen, by_name={})


def _not_seen(verdict: Verdict, usual_cause: Cause, words: str) -> Verdict:
    if (verdict.cause or usual_cause) in _ONLY_A_LOG_CAN_TELL:
        verdict = replace(verdict, cause=Cause.NOT_SEEN)
    said = [sentence(verdict.reason)] if verdict.reason else []
    return replace(verdict, reason=" ".join([*said, f"It was {words}."]), shared_reason=None)


def _denials(comparison: Comparison, head: LoggedAccess, observations: Sequence[Observation]) -> Iterator[Denial]:
    """Yield the requests of the install's own accounts that the values in force do not allow."""
    for observation in observations:
        request = observation.request
        allowing = head.allowing(request)
        if any(allowing.values()):
            continue
        account = head.account(request.account) or request.account
        role, place = head.where_to_add(request)
        place = place or _place_of(comparison, account)
        yield Denial(account, role, place, observation, switched_off=next(iter(allowing), None))


def _place_of(comparison: Comparison, account: Ref) -> Place:
    """Return where an account that has no role is made, used or bound."""
    install = comparison.head
    places = [made.place for made in install.accounts if made.ref == account]
    places += [workload.place for workload in install.workloads if workload.account == account]
    places += [binding.place for binding in install.bindings]
    return [*places, *(role.place for role in (*install.roles, *comparison.base.roles))][0]


def _is_fault(denial: Denial, source: Usage, observations: Sequence[Observation]) -> bool:
    """A refusal is none if the source expects it, or if the same request was allowed afterwards."""
    request = denial.observation.request
    if request.allowed:
        return False
    for later in observations:
        is_same = later.request._replace(allowed=False, role=None) == request
        if is_same and later.request.allowed and later.last > denial.observation.last:
            return False
    calls = [gap.needs for gap in source.unmet if _is_about(gap, denial)]
    return not calls or not all(need.expects_refusal for need in chain.from_iterable(calls))


def _is_about(gap: Gap, denial: Denial) -> bool:
    grant = denial.observation.request.grant
    return gap.account.name == denial.account.name and gap.grant._replace(name=None) == grant._replace(name=None)


def _grants_without_leave(request: Request, head: LoggedAccess) -> bool:
    return request.allowed and request.grant.verb in ("bind", "escalate") and not head.allowing(request)


def _granted_elsewhere(denials: Sequence[Denial], head: LoggedAccess) -> tuple[Grant, ...]:
    """Return what the cluster allowed through a role that this install neither has nor binds."""
    grants = []
    for denial in denials:
        request = denial.observation.request
        if not request.allowed or request.implied_by or denial.switched_off:
            continue
        grant, outside = request.grant._replace(name=None), head.outside_roles(request.account)
        if request.role:
            is_explained = request.role.name in _EVERYONES_ROLES | outside
        else:
            is_explained = bool(outside or grant.url or grant in cluster.EVERYONE)
        if not is_explained:
            grants.append(grant)
    return tuple(dict.fromkeys(grants))


def _without_repeats(usage: Usage, use: LogUse) -> Usage:
    """Return the usage without the source's gaps that the log proves, so that each is one finding."""
    denials = (*use.refused, *use.taken_away)

    def unproved(gaps: Sequence[Gap]) -> tuple[Gap, ...]:
        return tuple(gap for gap in gaps if not any(_is_about(gap, denial) for denial in denials))

    return replace(
        usage, missing=unproved(usage.missing), occasional=unproved(usage.occasional), unmet=unproved(usage.unmet)
    )


def spare_copies(comparison: Comparison, overruled: Collection[Grant]) -> Comparison:
    """Return the comparison with no `unused` on a grant that the log shows in use in another install."""
    verdicts = dict(comparison.usage.verdicts)
    for permission, verdict in verdicts.items():
        if verdict.usage == "unused" and any(grant in overruled for grant in permission.grants):
            reason = "No call in the source needs it, but the audit log shows the same grant in use in another install."
            verdicts[permission] = Verdict(reason=reason, cause=Cause.OTHER_CODE)
    return replace(comparison, usage=replace(comparison.usage, verdicts=verdicts))
