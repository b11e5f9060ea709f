"""The API server refuses a rule with an empty list. One that is left with only conditional entries needs an `if`."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.base.grouping import grouped
from bot.fix.template import Action, Block, Splice, Template, Unsafe
from bot.fix.written import WrittenRule

_ALWAYS = ""
_TEST = re.compile(r"(?:else\s*)?(?:(?:if|with)\b\s*)?(.*)", re.DOTALL)
_UNGUARDED = "one of its lists would be empty on some branch"


def guarded(rule: WrittenRule, deletions: list[Splice], lists: Sequence[tuple[list[int], list[int]]]) -> str:
    """The rule's text after the deletions. `lists` holds the offsets of each list's entries, before and after."""
    source = rule.source
    tests = [
        test
        for before, after in lists
        if before != after and (test := _presence(source, after)) and not _as_before(source, before, test)
    ]
    if not tests:
        return source.edited(deletions)
    if rule.siblings:
        raise Unsafe(_UNGUARDED)
    for block in source.blocks:
        marks = [source.whole_lines(mark.start, mark.end) for mark in block.marks]
        if len(marks) == 2 and block.marks[0].word == "if" and _test(block.marks[0]) in tests and all(marks):
            # The rule as a whole now stands behind this test.
            holds_one = any(block.start < at < block.end for _, after in lists for at in after)
            deletions = [*deletions, *filter(None, marks)] if holds_one else deletions
    indent, newline = " " * source.lines[0].indent, rule.file.newline
    opening, closing = (f"{indent}{{{{- {body} }}}}{newline}" for body in (f"if {_call('and', tests)}", "end"))
    return opening + source.edited(deletions) + closing


def _as_before(source: Template, entries: Sequence[int], test: str) -> bool:
    try:
        return _presence(source, entries) == test
    except Unsafe:
        return False


def _presence(source: Template, entries: Sequence[int], depth: int = 0) -> str:
    """A template expression that is true when any of these entries is rendered."""
    by_block = grouped(entries, lambda at: next(iter(source.around(at)[depth:]), None))
    if None in by_block:
        return _ALWAYS
    tests = [_in_block(source, block, inside, depth) for block, inside in by_block.items() if block]
    return _ALWAYS if _ALWAYS in tests else _call("or", tests)


def _in_block(source: Template, block: Block, entries: Sequence[int], depth: int) -> str:
    passed: list[str] = []
    options, complete = [], block.marks[-2].body == "else"
    for mark, following in pairwise(block.marks):
        inside = [at for at in entries if mark.start < at < following.start]
        inner = _presence(source, inside, depth + 1) if inside else None
        # `with` and `range` change what the dot means, so a test inside them cannot be moved out.
        if mark.word == "range" or ":=" in mark.body or (inner and re.match(r"(?:else\s+)?with\b", mark.body)):
            raise Unsafe(_UNGUARDED)
        complete = complete and inner == _ALWAYS
        options += [] if inner is None else [_call("and", [*passed, _test(mark), inner])]
        passed.append(f"not {_operand(_test(mark))}")
    return _ALWAYS if complete else _call("or", options)


def _test(mark: Action) -> str:
    return _TEST.sub(r"\1", mark.body, count=1)


def _call(function: str, tests: Sequence[str]) -> str:
    given = list(dict.fromkeys(filter(None, tests)))
    return "".join(given) if len(given) < 2 else " ".join([function, *map(_operand, given)])


def _operand(test: str) -> str:
    return test if re.fullmatch(r"[\w.$]+", test) else f"({test})"
