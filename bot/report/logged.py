"""What a report says about the audit log as a whole. Each permission's own words are in its verdict."""

from collections.abc import Iterator

from bot.base.grouping import grouped
from bot.base.prose import code, count, duration, series
from bot.model.observations import Log, LogUse
from bot.model.rbac import Permission
from bot.model.result import Review
from bot.model.wording import blocks, grants_of, summary
from bot.report.page import Block, Bullets, Heading, Prose, at


def log_notices(review: Review) -> list[str]:
    """Return what everyone who gave a log must be told. These stand at the top of a report."""
    log = review.log
    if log is None:
        return []
    uses = _uses(review)
    notices = []
    for use in uses:
        for role, permissions in grouped(use.overruled, lambda held: held.role).items():
            notices.append(
                f"The audit log overrules the source: {summary(grants_of(permissions))} of {code(role.name)} is in "
                "use, although no call that was read needs it. Keep it, and test any other removal on a cluster."
            )
    if not any(use.matches_account for use in uses):
        notices.append(_no_match(log))
    for use in uses:
        if use.granted_elsewhere:
            notices.append(
                f"The test cluster allowed {summary(use.granted_elsewhere)} through a role that is not here. "
                "Other clusters may refuse that."
            )
    read = f"The audit log holds {count(log.requests, 'request')} over {duration(log.span)}"
    if log.passed_over:
        read += f". Passed over: {count(log.passed_over, 'line')} with no whole audit event"
    return list(dict.fromkeys([*notices, f"{read}."]))


def candidates(review: Review) -> Iterator[Block]:
    """Yield the list of an audit's permissions that nothing vouches for, and that the log does not show."""
    items = []
    must_hold = False
    for comparison in review.installs:
        use, shown = comparison.usage.log, {change.permission for change in comparison.changes}
        unseen = [held for held in use.candidates if held in shown]
        must_hold |= use.must_hold and bool(unseen)
        items += [_candidate(alike, use) for alike in grouped(unseen, lambda held: (held.role, held.rule)).values()]
    if not items or not review.auditing:
        return
    yield Heading(Prose("Candidates to try removing"))
    caution = "A log proves no permission unused: a test run may not reach an upgrade, a failure or a rare feature."
    if must_hold:
        caution += " An account here writes roles or bindings, and must hold whatever they grant."
    yield Prose(caution)
    yield Bullets(items)


def _candidate(permissions: list[Permission], use: LogUse) -> Prose:
    first = permissions[0]
    what = "; ".join(block.words(most=40) for block in blocks(grants_of(permissions)))
    return at(f"{what} in {code(first.role.name)} (", first.rule, f"): {use.unseen[first]}.")


def _uses(review: Review) -> list[LogUse]:
    return [comparison.usage.log for comparison in (*review.installs, *review.copies)]


def _no_match(log: Log) -> str:
    if not log.senders:
        return "No request in the audit log comes from a ServiceAccount. Run the operator under its own account."
    busiest = sorted(log.senders, key=lambda sender: (sender.namespace == "kube-system", -log.senders[sender]))
    held = series(code(f"system:serviceaccount:{sender.namespace}:{sender.name}") for sender in busiest)
    advice = "Give the `--release`, `--namespace` and values of the test run."
    if log.better_options:
        advice = f"With {log.better_options}, it would."
    return f"No request in the audit log matches an account here. {advice} The log holds {held}."
