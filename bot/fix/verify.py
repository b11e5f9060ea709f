"""Reading edits back, to confirm that they change what they are meant to and nothing else."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from bot.base.conditions import Condition
from bot.base.prose import code
from bot.compare.changes import same_switches
from bot.fix.edits import Edit, Left, files_after
from bot.fix.reading import Reading
from bot.model.rbac import Grant, Install, Ref
from bot.model.wording import summary

_MOST_READINGS = 60

_Held = dict[tuple[Ref, Grant], set[tuple[Condition, bool]]]


def confirmed(reading: Reading, edits: Sequence[Edit]) -> tuple[Reading, list[Edit], list[Left]]:
    """The tree after the edits that read back as meant, those edits, and the others. Halving finds the others."""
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
    untried = (edit.subject for batch in todo for edit in batch)
    return result, good, left + [subject._replace(reason="Too many other edits failed.") for subject in untried]


def faults(before: Reading, after: Reading, edits: Sequence[Edit]) -> Iterator[str]:
    """Each difference from what the edits intend, on any branch."""
    removed = {(held.role, held.grants, held.rule, held.condition) for edit in edits for held in edit.removes}
    documented = {(held.role, held.grants) for edit in edits for held in edit.documents}
    for root, old in before.installs.items():
        new = after.installs[root]
        if new is old:
            continue
        for reason in Counter(entry.reason for entry in new.unread) - Counter(entry.reason for entry in old.unread):
            yield f"the result cannot be read: {reason}"
        expected: _Held = {}
        for held in old.permissions:
            for grant in held.grants if (held.role, held.grants, held.rule, held.condition) not in removed else ():
                expected.setdefault((held.role, grant), set()).add((held.condition, held.active))
        for added in (added for edit in edits for added in edit.adds if added.install == old.root):
            expected.setdefault((added.role, added.grant), set()).add((added.condition, added.active))
        yield from _differences(expected, new)
        if set(_surroundings(old)) != set(_surroundings(new)):
            yield "it changes a role, a binding, an account or a workload"
        hooks = [{(role.ref, hook.value) for role in side.roles for hook in role.hooks} for side in (old, new)]
        for _, value in sorted(hooks[0] - hooks[1], key=str):
            yield f"users can then no longer add rules through {code(value)}"
        documented -= {(held.role, held.grants) for held in new.permissions if held.comment}
    if documented:
        yield "the comment then joins another, such as a licence or that of a function, and explains nothing"


def _differences(expected: _Held, install: Install) -> Iterator[str]:
    actual: _Held = {}
    for held in install.permissions:
        for grant in held.grants:
            actual.setdefault((held.role, grant), set()).add((held.condition, held.active))
    for key in expected | actual:
        wanted, found = expected.get(key), actual.get(key)
        if not (wanted and found and same_switches(wanted, found)):
            what = "loses" if not found else "has" if not wanted else "has another condition on"
            yield f"{code(key[0].name)} then {what} {summary([key[1]])}"


def _surroundings(install: Install) -> Iterator[Hashable]:
    """All of an install but its permissions, with no line numbers."""
    for role in install.roles:
        labels = frozenset((label.key, label.value) for label in role.labels)
        selectors = tuple(selector.requirements for selector in role.selectors)
        yield role.ref, frozenset(role.condition), role.active, labels, selectors
    yield from ((b.ref, b.role, b.subject, frozenset(b.condition), b.active) for b in install.bindings)
    yield from ((account.ref, frozenset(account.condition), account.active) for account in install.accounts)
    for load in install.workloads:
        yield load.ref, load.account, load.active, tuple((one.image, one.command) for one in load.containers)
