"""Works out a program's gates for one container.

Each value gets its outcomes: what it can be, and for each of those the surest way in which it comes to be that. A flag
that the chart passes under `.Values.backups`, which is off, is false with the values in force and true under others.
`a && b` is true as surely as the less sure of the two, and false as surely as the surer. The graph has cycles, so the
outcomes are worked out again until none gets surer.

The surest way may rest on values in force that another part of a condition needs changed. So the surest way under other
values is kept beside it.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, product, starmap

from bot.base.prose import code
from bot.model.gates import SOMETHING, TRUE, Constant, Input, IsKind, Open, Operation, Value, are_equal, is_true
from bot.model.operators import CONVERSIONS, TESTS
from bot.model.rbac import Container
from bot.model.sending import ALWAYS_SENT, Sending, When, together
from bot.usage.other_values import Positions
from bot.usage.startup import ANY, Outcome, Startup

_Outcomes = dict[tuple[str | None, bool], Sending]  # by the text, and whether it takes other values
_MOST_OUTCOMES = 32  # of one value. Further texts count as any text.
_NOT_COMPARED = Sending(When.UNTRACED, "under a start-up value that is compared with one that was not traced")


class Decider:
    def __init__(
        self,
        container: Container | None,
        in_force: Positions | None = None,
        may_read: Callable[[IsKind], bool] | None = None,
    ) -> None:
        self._may_read = may_read
        self._startup = Startup(container, in_force)
        self._outcomes: dict[Value, _Outcomes] = {}

    def sending(self, gate: Value) -> Sending | None:
        """Return the surest way in which the gate is open, or None if it never is."""
        if gate is TRUE:
            return ALWAYS_SENT
        if gate not in self._outcomes:
            self._solve(gate)
        return min(self._ways(gate, True), key=_rank, default=None)

    def _solve(self, start: Value) -> None:
        order, users = self._unsolved(start)
        todo, waiting = deque(order), set(order)
        while todo:
            value = todo.popleft()
            waiting.remove(value)
            if _improve(self._outcomes[value], self._work_out(value)):
                fresh = [user for user in users[value] if user not in waiting]
                waiting.update(fresh)
                todo += fresh

    def _unsolved(self, start: Value) -> tuple[list[Value], dict[Value, dict[Value, None]]]:
        """Return the values that `start` rests on and that are new, parts first, and who uses each."""
        order: list[Value] = []
        users: dict[Value, dict[Value, None]] = defaultdict(dict)
        self._outcomes[start] = {}
        stack = [(start, iter(parts_of(start)))]
        while stack:
            value, parts = stack[-1]
            for part in parts:
                users[part][value] = None
                if part not in self._outcomes:
                    self._outcomes[part] = {}
                    stack.append((part, iter(parts_of(part))))
                    break
            else:
                order.append(value)
                stack.pop()
        return order, users

    def _work_out(self, value: Value) -> Iterable[Outcome]:
        if isinstance(value, Constant):
            return [(value.text, ALWAYS_SENT)]
        if isinstance(value, Open):
            return [(ANY, value.sending)]
        if isinstance(value, IsKind):
            return self._is_kind(value)
        if isinstance(value, Input):
            return self._startup.outcomes(value, self._of(value.default))
        assert isinstance(value, Operation)
        return self._operate(value)

    def _operate(self, value: Operation) -> Iterable[Outcome]:
        match value.operator:
            case "not":
                return _truths(self._ways(value.parts[0], False), self._ways(value.parts[0], True))
            case "all":
                return _truths(self._each(value.parts, True), self._some(value.parts, False))
            case "any":
                return _truths(self._some(value.parts, True), self._each(value.parts, False))
            case "equal":
                return self._equal(*value.parts)
            case "item":
                return [(ANY, _NOT_COMPARED)]
            case "given":
                outcomes = self._of(value.parts[0])
                return [(text if text == ANY else str(text is not None).lower(), when) for text, when in outcomes]
            case "one of":
                return self._one_of(value.parts)
        return self._converted(value) if value.operator in CONVERSIONS else self._tested(value)

    def _is_kind(self, test: IsKind) -> list[Outcome]:
        if self._may_read is None or self._may_read(test):
            return [(ANY, ALWAYS_SENT)]
        cause = f"for objects of {code(f'{test.group}/{test.resource}')}, which the account may not read"
        return [("true", Sending(When.UNTRACED, cause)), ("false", ALWAYS_SENT)]

    def _of(self, value: Value) -> list[tuple[str | None, Sending]]:
        return [(text, sending) for (text, _), sending in self._outcomes[value].items()]

    def _ways(self, value: Value, truth: bool) -> list[Sending]:
        """Return the surest ways in which a value has this truth."""
        outcomes = self._outcomes[value].items()
        return _surest(sending for (text, _), sending in outcomes if text == ANY or is_true(text) == truth)

    def _some(self, values: list[Value], truth: bool) -> list[Sending]:
        return _surest(chain.from_iterable(self._ways(value, truth) for value in values))

    def _each(self, values: list[Value], truth: bool) -> list[Sending]:
        joint = [ALWAYS_SENT]
        for value in values:
            joint = _surest(starmap(together, product(joint, self._ways(value, truth))))
        return joint

    def _equal(self, left: Value, right: Value) -> Iterator[Outcome]:
        for (one, first), (other, second) in product(self._of(left), self._of(right)):
            joint = together(first, second)
            if ANY in (one, other):
                yield ANY, joint
            elif SOMETHING.text in (one, other) and is_true(one) and is_true(other):
                yield ANY, together(joint, _NOT_COMPARED)
            else:
                yield "true" if are_equal(one, other) else "false", joint

    def _converted(self, operation: Operation) -> Iterator[Outcome]:
        for text, sending in self._of(operation.parts[0]):
            is_known = text not in (ANY, SOMETHING.text)
            yield CONVERSIONS[operation.operator](text or "") if is_known else text, sending

    def _tested(self, test: Operation) -> Iterator[Outcome]:
        for (one, first), (other, second) in product(*map(self._of, test.parts)):
            joint = together(first, second)
            if ANY in (one, other):
                yield ANY, joint
                continue
            holds = None if SOMETHING.text in (one, other) else TESTS[test.operator](one or "", other or "")
            if test.operator == "less" and {one, other} == {SOMETHING.text, "0"}:  # such as `time.Minute`
                holds = one == "0"
            yield (ANY, together(joint, _NOT_COMPARED)) if holds is None else (str(holds).lower(), joint)

    def _one_of(self, parts: list[Value]) -> Iterator[Outcome]:
        for gate, value in zip(parts[::2], parts[1::2], strict=True):
            for chosen, (text, sending) in product(self._ways(gate, True), self._of(value)):
                yield text, together(sending, chosen)


def parts_of(value: Value) -> list[Value]:
    if isinstance(value, Operation):
        return value.parts
    return [value.default] if isinstance(value, Input) else []


def values_behind(gates: Iterable[Value]) -> Iterator[Value]:
    """Yield these gates and every value that they rest on, each once and the nearest first."""
    found = list(dict.fromkeys(gates))
    seen = set(found)
    for value in found:
        yield value
        fresh = [part for part in dict.fromkeys(parts_of(value)) if part not in seen]
        seen.update(fresh)
        found += fresh


def _improve(known: _Outcomes, found: Iterable[Outcome]) -> bool:
    """Add the outcomes that are new or surer, and return whether there was one."""
    improved = False
    for text, sending in list(found):
        if sending is None:
            continue
        key = text, sending.when is When.OTHER_VALUES
        if key not in known and len(known) >= _MOST_OUTCOMES:
            key = ANY, key[1]
        if key not in known or _rank(sending) < _rank(known[key]):
            known[key] = sending
            improved = True
    return improved


def _truths(true: list[Sending], false: list[Sending]) -> list[Outcome]:
    return [*(("true", sending) for sending in true), *(("false", sending) for sending in false)]


def _surest(ways: Iterable[Sending | None]) -> list[Sending]:
    """Return the surest way that takes other values, and the surest that does not."""
    best: dict[bool, Sending] = {}
    for way in ways:
        if way is ALWAYS_SENT:  # Nothing can contradict it.
            return [ALWAYS_SENT]
        if way is not None:
            kind = way.when is When.OTHER_VALUES
            if kind not in best or _rank(way) < _rank(best[kind]):
                best[kind] = way
    return list(best.values())


def _rank(sending: Sending) -> tuple[When, int]:
    return sending.when, len(sending.condition)
