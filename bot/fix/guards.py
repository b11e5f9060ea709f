"""The API server refuses a rule with an empty list. One that is left with only conditional entries needs an `if`."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.fix.template import Action, Block, Splice, Template, Unsafe
from bot.fix.written import WrittenRule

_ALWAYS = ""
_TEST = re.compile(r"(?:else\s*)?(?:(?:if|with)\b\s*)?(.*)", re.DOTALL)
_UNGUARDED = "one of its lists would be empty on some branch"


class EntryOffsets(NamedTuple):
    """Where the entries of one list start: all of them, and those that the deletions leave."""

    before: list[int]
    after: list[int]


def guarded(rule: WrittenRule, deletions: list[Splice], lists: Sequence[EntryOffsets]) -> str:
    """Return the rule's text after the deletions, inside an `if` where a list could otherwise be empty."""
    source = rule.source
    tests = []
    remaining: list[int] = []
    for before, after in lists:
        remaining += after
        if before == after:
            continue
        test = _presence(source, after)
        if test != _ALWAYS and not _as_before(source, before, test):
            tests.append(test)
    if not tests:
        return source.edited(deletions)
    if rule.siblings:
        raise Unsafe(_UNGUARDED)
    deletions = [*deletions, *_redundant_ifs(source, tests, remaining)]
    indent, newline = " " * source.lines[0].indent, rule.file.newline
    opening, closing = (f"{indent}{{{{- {body} }}}}{newline}" for body in (f"if {_call('and', tests)}", "end"))
    return opening + source.edited(deletions) + closing


def _redundant_ifs(source: Template, tests: Sequence[str], entries: Sequence[int]) -> Iterator[Splice]:
    """Yield the deletion of each `if` and `end` around an entry whose test now guards the whole rule."""
    for block in source.blocks:
        opening = block.marks[0]
        if len(block.marks) != 2 or opening.word != "if" or _test(opening) not in tests:
            continue
        lines = [source.whole_lines(mark.start, mark.end) for mark in block.marks]
        if all(lines) and any(block.start < at < block.end for at in entries):
            yield from filter(None, lines)


def _as_before(source: Template, entries: Sequence[int], test: str) -> bool:
    """Return whether the list was already rendered only under this test."""
    try:
        return _presence(source, entries) == test
    except Unsafe:
        return False


def _presence(source: Template, entries: Sequence[int], depth: int = 0) -> str:
    """Return a template expression that is true when any of these entries is rendered."""
    by_block = grouped(entries, lambda at: next(iter(source.around(at)[depth:]), None))
    if None in by_block:
        return _ALWAYS
    tests = [_in_block(source, block, inside, depth) for block, inside in by_block.items() if block]
    return _ALWAYS if _ALWAYS in tests else _call("or", tests)


def _in_block(source: Template, block: Block, entries: Sequence[int], depth: int) -> str:
    """Return `_presence` for entries that all lie in the arms of this block."""
    earlier_arms_fail: list[str] = []
    options, complete = [], block.marks[-2].body == "else"
    for mark, following in pairwise(block.marks):
        inside = [at for at in entries if mark.start < at < following.start]
        inner = _presence(source, inside, depth + 1) if inside else None
        # `with` and `range` change what the dot means, so a test inside them cannot be moved out.
        if mark.word == "range" or ":=" in mark.body or (inner and re.match(r"(?:else\s+)?with\b", mark.body)):
            raise Unsafe(_UNGUARDED)
        complete = complete and inner == _ALWAYS
        if inner is not None:
            options.append(_call("and", [*earlier_arms_fail, _test(mark), inner]))
        earlier_arms_fail.append(f"not {_operand(_test(mark))}")
    return _ALWAYS if complete else _call("or", options)


def _test(mark: Action) -> str:
    return _TEST.sub(r"\1", mark.body, count=1)


def _call(function: str, tests: Sequence[str]) -> str:
    """Return `and` or `or` applied to the distinct tests, or the test itself if there is one."""
    given = list(dict.fromkeys(filter(None, tests)))
    return "".join(given) if len(given) < 2 else " ".join([function, *map(_operand, given)])


def _operand(test: str) -> str:
    return test if re.fullmatch(r"[\w.$]+", test) else f"({test})"
