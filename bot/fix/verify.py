"""Reading edits back, to confirm that they change what they are meant to and nothing else."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from bot.base.conditions import Condition
from bot.base.prose import code
from bot.compare.changes import same_switches
from bot.fix.edits import Edit, Left, added_by, files_after, removed_by
from bot.fix.reading import Reading
from bot.model.rbac import Grant, Install, Permission, Ref, Unread
from bot.model.wording import summary

_MOST_READINGS = 60

_Held = dict[tuple[Ref, Grant], set[tuple[Condition, bool]]]


def confirmed(reading: Reading, edits: Sequence[Edit]) -> tuple[Reading, list[Edit], list[Left]]:
    """Return the tree after the edits that read back as meant, those edits, and the others, found by halving."""
    result, todo = reading, [edits] if edits else []
    good: list[Edit] = []
    left: list[Left] = []
    for _ in range(_MOST_READINGS):
        if not todo:
            break
        batch = todo.pop()
        after = reading.edited(files_after(reading, [*good, *batch]))
        fault = next(faults(reading, after, [*good, *batch]), None)
        if fault is None:
            result = after
            good += batch
        elif len(batch) == 1:
            left.append(batch[0].subject._replace(reason=f"The edit was tried, but {fault}."))
        else:
            todo += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    for batch in todo:
        left += [edit.subject._replace(reason="Too many other edits failed.") for edit in batch]
    return result, good, left


def faults(before: Reading, after: Reading, edits: Sequence[Edit]) -> Iterator[str]:
    """Yield each difference from what the edits intend, on any branch."""
    uncommented: set[tuple[Ref, tuple[Grant, ...]]] = set()
    for edit in edits:
        uncommented.update((held.role, held.grants) for held in edit.documents)
    for root, old in before.installs.items():
        new = after.installs[root]
        if new is old:
            continue
        newly_unread = Counter(map(_subject, new.unread)) - Counter(map(_subject, old.unread))
        for entry in new.unread:
            if _subject(entry) in newly_unread:
                yield f"the result cannot be read: {entry.reason}"
        yield from _differences(_intended(old, edits), _conditions(new.permissions))
        if set(_surroundings(old)) != set(_surroundings(new)):
            yield "it changes a role, a binding, an account or a workload"
        for _, value in sorted(_hooks(old) - _hooks(new), key=str):
            yield f"users can then no longer add rules through {code(value)}"
        uncommented -= {(held.role, held.grants) for held in new.permissions if held.comment}
    if uncommented:
        yield "the comment then joins another, such as a licence or that of a function, and explains nothing"


def _subject(entry: Unread) -> Hashable:
    """Return what is unread. An edit above it moves its line, which its reason may quote."""
    return entry.dependency or entry.place.path


def _conditions(permissions: Iterable[Permission]) -> _Held:
    """Return, for each role and grant, the conditions under which it is held."""
    conditions: _Held = {}
    for held in permissions:
        for grant in held.grants:
            conditions.setdefault((held.role, grant), set()).add((held.condition, held.active))
    return conditions


def _intended(install: Install, edits: Sequence[Edit]) -> _Held:
    """Return what the install is meant to grant after the edits."""
    removed = {(held.role, held.grants, held.rule, held.condition) for held in removed_by(edits)}
    intended = _conditions(
        held for held in install.permissions if (held.role, held.grants, held.rule, held.condition) not in removed
    )
    for added in added_by(edits):
        if added.install == install.root:
            intended.setdefault((added.role, added.grant), set()).add((added.condition, added.active))
    return intended


def _hooks(install: Install) -> set[tuple[Ref, str]]:
    """Return each role with each value through which users can add rules to it."""
    hooks: set[tuple[Ref, str]] = set()
    for role in install.roles:
        hooks.update((role.ref, hook.value) for hook in role.hooks)
    return hooks


def _differences(intended: _Held, actual: _Held) -> Iterator[str]:
    for role, grant in intended | actual:
        if (role, grant) not in actual:
            what = "loses"
        elif (role, grant) not in intended:
            what = "has"
        elif not same_switches(intended[role, grant], actual[role, grant]):
            what = "has another condition on"
        else:
            continue
        yield f"{code(role.name)} then {what} {summary([grant])}"


def _surroundings(install: Install) -> Iterator[Hashable]:
    """Yield all of an install but its permissions, with no line numbers."""
    for role in install.roles:
        labels = frozenset((label.key, label.value) for label in role.labels)
        selectors = tuple(selector.requirements for selector in role.selectors)
        yield role.ref, frozenset(role.condition), role.active, labels, selectors
    yield from ((b.ref, b.role, b.subject, frozenset(b.condition), b.active) for b in install.bindings)
    yield from ((account.ref, frozenset(account.condition), account.active) for account in install.accounts)
    for load in install.workloads:
        yield load.ref, load.account, load.active, tuple((one.image, one.command) for one in load.containers)
