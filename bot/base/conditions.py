"""When a piece of a chart is rendered: formulas over its switches."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

_SEARCH_STEPS = 2_000


class Switch(NamedTuple):
    """`subject` is set, or with `equals`, has that value. `holds` false means the opposite."""

    subject: str
    equals: str | None = None
    holds: bool = True


class Either(NamedTuple):
    options: tuple["Condition", ...]


Term: TypeAlias = Switch | Either
Condition: TypeAlias = tuple[Term, ...]
"""All of the terms hold."""

Setting: TypeAlias = dict[str, dict[str | None, bool]]
"""A position for some switches: subject, then `equals`, to whether it holds."""

ALWAYS: Condition = ()
NEVER: Condition = (Either(()),)


def both(*conditions: Condition) -> Condition:
    given = [condition for condition in conditions if condition]
    if len(given) < 2:
        return given[0] if given else ALWAYS
    terms = tuple(dict.fromkeys(chain.from_iterable(given)))
    return NEVER if NEVER[0] in terms else terms


def either(conditions: Iterable[Condition]) -> Condition:
    """One of them holds. What they share is factored out, and `x or not x` is dropped."""
    options = [option for option in dict.fromkeys(conditions) if option != NEVER]
    if len(options) < 2:
        return options[0] if options else NEVER
    common = set(options[0]).intersection(*options[1:])
    shared = tuple(term for term in options[0] if term in common)
    rests = _alternatives(without(option, shared) for option in options)
    choice = (Either(_absorbed(rests)),)
    always_holds = not possible(opposite(choice))
    return shared if always_holds else (*shared, *choice)


def _alternatives(options: Iterable[Condition]) -> list[Condition]:
    """Return each option once. "x or (y or z)" is "x or y or z"."""
    flat: list[Condition] = []
    for option in options:
        if len(option) == 1 and isinstance(option[0], Either):
            flat += option[0].options
        else:
            flat.append(option)
    return list(dict.fromkeys(flat))


def _absorbed(options: list[Condition]) -> tuple[Condition, ...]:
    """Return the options less their needless terms. "x or (not x and y)" is "x or y"."""
    needless = {opposite(option)[0] for option in options if len(option) == 1 and isinstance(option[0], Switch)}
    shortened = []
    for option in options:
        shortened.append(option if len(option) == 1 else tuple(term for term in option if term not in needless))
    return tuple(dict.fromkeys(shortened))


def opposite(condition: Condition) -> Condition:
    options = [
        (term._replace(holds=not term.holds),) if isinstance(term, Switch) else both(*map(opposite, term.options))
        for term in condition
    ]
    return options[0] if len(options) == 1 else (Either(tuple(options)),)


def without(condition: Condition, known: Condition) -> Condition:
    return tuple(term for term in condition if term not in known) if known else condition


def subjects(condition: Condition) -> set[str]:
    """What its switches ask about, at every depth."""
    found = set()
    for term in condition:
        found |= {term.subject} if isinstance(term, Switch) else set().union(*map(subjects, term.options))
    return found


def size(condition: Condition) -> int:
    """Its terms at every depth, which is what working with it costs."""
    return sum(1 if isinstance(term, Switch) else 1 + sum(map(size, term.options)) for term in condition)


def holds(condition: Condition, setting: Setting) -> bool:
    """Whether these positions alone make the condition true."""
    return all(
        setting.get(term.subject, {}).get(term.equals) == term.holds
        if isinstance(term, Switch)
        else any(holds(option, setting) for option in term.options)
        for term in condition
    )


def setting_of(positions: Mapping[tuple[str, str | None], bool], is_wanted: Callable[[str], object]) -> Setting:
    """Return the positions of the switches whose subject is wanted, as a setting."""
    setting: Setting = {}
    for (subject, equals), is_on in positions.items():
        if is_wanted(subject):
            setting.setdefault(subject, {})[equals] = is_on
    return setting


def possible(*conditions: Condition) -> bool:
    """Whether they can all hold at once. Arms of one `if` cannot."""
    condition = both(*conditions)
    return not condition or _is_satisfiable(condition)


@lru_cache(maxsize=1024)
def _is_satisfiable(condition: Condition) -> bool:
    return satisfy(condition, {}) is not None


def implies(given: Condition, wanted: Condition) -> bool:
    return all(term in given or not possible(given, opposite((term,))) for term in wanted)


def satisfy(
    condition: Condition, setting: Setting, usual: Mapping[tuple[str, str | None], bool] | None = None
) -> list[Switch] | None:
    """Switch positions that make the condition hold beside `setting`, or None if there are none.

    Of several options, those that need fewest departures from the `usual` positions are tried first.
    A search that runs too long gives what it has: taking a branch for possible loses no rule.
    """
    stack: list[tuple[Condition, Setting]] = [(condition, {})]
    for step in range(_SEARCH_STEPS + 1):
        if not stack:
            break
        terms, so_far = stack.pop()
        chosen = _with_switches(so_far, terms, setting)
        if chosen is None:
            continue
        choices = [term for term in terms if isinstance(term, Either)]
        if not choices or step == _SEARCH_STEPS:
            return _switches_of(chosen)
        options = sorted(choices[0].options, key=lambda option: _departures(option, usual or {}))
        stack.extend(((*option, *choices[1:]), chosen) for option in reversed(options))
    return [] if stack else None


def _with_switches(so_far: Setting, terms: Condition, fixed: Setting) -> Setting | None:
    """Return a copy of `so_far` with the switches among the terms set, or None if one of them conflicts."""
    chosen = {subject: dict(positions) for subject, positions in so_far.items()}
    for term in terms:
        if isinstance(term, Switch):
            if conflicts(term, fixed) or conflicts(term, chosen):
                return None
            chosen.setdefault(term.subject, {})[term.equals] = term.holds
    return chosen


def _switches_of(setting: Setting) -> list[Switch]:
    switches = []
    for subject, positions in setting.items():
        switches += [Switch(subject, equals, on) for equals, on in positions.items()]
    return switches


def conflicts(switch: Switch, setting: Setting) -> bool:
    """Return whether the setting rules the switch out. A subject that equals something is set, and has one value."""
    positions = setting.get(switch.subject)
    if not positions:
        return False
    if switch.equals in positions:
        return positions[switch.equals] != switch.holds
    if switch.equals is None:
        return not switch.holds and any(positions.values())
    return switch.holds and any(on == (equals is not None) for equals, on in positions.items())


def _departures(condition: Condition, usual: Mapping[tuple[str, str | None], bool]) -> int:
    return sum(isinstance(term, Switch) and usual.get(term[:2], term.holds) != term.holds for term in condition)


def describe(condition: Condition) -> str | None:
    """As in ".Values.rbac.create and not .Values.namespaced". None when it always holds."""
    return " and ".join(_words(term, len(condition) > 1) for term in condition) or None


def _words(term: Term, nested: bool) -> str:
    if isinstance(term, Either):
        options = [f"({describe(o)})" if len(o) > 1 else str(describe(o)) for o in term.options]
        text = " or ".join(options) or "false"
        return f"({text})" if nested else text
    if term.equals is not None:
        return f'{term.subject} {"==" if term.holds else "!="} "{term.equals}"'
    if term.holds:
        return term.subject
    return f"not ({term.subject})" if " " in term.subject else f"not {term.subject}"
