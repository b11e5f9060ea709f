"""Lowers Go's control flow to branches: under which tests each piece of code runs.

if a { x() } else { y() }     `x` is under `a`, and `y` under `!a`
if a { return nil }; z()      `z` is under "the `return` was not reached"
if err != nil { return err }  guards nothing: a program that takes this way out has failed
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bot.evidence.go import nodes as go

_ERROR_TEST_DEPTH = 6  # tests that may lie between `err != nil` and `return err`


class Branches:
    """The branches of one file, and the one that the code in hand is in."""

    def __init__(self, file: go.File) -> None:
        self._file = file
        self.current = go.UNCONDITIONAL
        self._jumps: list[tuple[str, int]] = []  # each `return`, `continue` and `break` so far, with its branch

    def enter(self, test: go.Expr, line: int) -> None:
        """Put the rest of the scope under a test."""
        parent = self._file.branches[self.current]
        outer = parent.outer if isinstance(parent.test, go.Stayed) else self.current
        self._file.branches.append(go.Branch(test, line, self.current, outer))
        self.current = len(self._file.branches) - 1

    @contextmanager
    def statement(self, last_line: int, ends: tuple[str, ...] = ()) -> Iterator[None]:
        """Put what follows a statement under the test that it did not jump away. It is the target of `ends`."""
        before, first = self.current, len(self._jumps)
        yield
        self.current = before
        if len(self._jumps) > first:
            self._jumps[first:] = [jump for jump in self._jumps[first:] if jump[0] not in ends]
            if jumps := tuple(branch for _, branch in self._jumps[first:]):
                self.enter(go.Stayed(jumps), last_line)

    @contextmanager
    def function(self) -> Iterator[None]:
        """Keep a function's jumps from the code around it."""
        outer, self._jumps = self._jumps, []
        yield
        self._jumps = outer

    def jump(self, keyword: str) -> None:
        self._jumps.append((keyword, self.current))

    def leave(self, function: go.Function, values: tuple[go.Expr, ...]) -> None:
        """Note a `return`, unless it reports a failure."""
        last_type = function.results[-1] if function.results else None
        returns_error = isinstance(last_type, go.Name) and last_type.name == "error"
        if not (returns_error and values and self._is_failure(values[-1])):
            function.exits.append((self.current, values))
            self.jump("return")

    def note_call(self, call: go.Call) -> None:
        """`os.Exit` ends the program as planned, unless it is given a constant that is not 0."""
        if isinstance(call.callee, go.Select) and call.callee.name == "Exit" and self._package_of(call) == "os":
            status = call.arguments[0] if call.arguments else None
            if not isinstance(status, go.Number) or status.text == "0":
                self.jump("return")

    def _is_failure(self, error: go.Expr) -> bool:
        """Return whether an error is newly made, or is returned from under a test that it is not nil."""
        if isinstance(error, go.Name) and error.name == "nil":
            return False
        if isinstance(error, go.Call) and self._package_of(error).rpartition("/")[2] in ("fmt", "errors"):
            return True
        returned = error.arguments if isinstance(error, go.Call) else (error,)
        branch = self._file.branches[self.current]
        if isinstance(branch.test, go.Stayed):
            branch = self._file.branches[branch.outer]
        if _shows_failure(branch.test, returned):
            return True
        if isinstance(error, go.Call):  # Further in, it may be a helper that forgives the error.
            return False
        for _ in range(_ERROR_TEST_DEPTH):
            if isinstance(branch.test, go.Closure) or not branch.outer:
                break
            branch = self._file.branches[branch.outer]
            if _shows_failure(branch.test, returned):
                return True
        return False

    def _package_of(self, call: go.Call) -> str:
        """Return the import path of the function that is called, or "" for a method or the package's own."""
        if isinstance(call.callee, go.Select) and isinstance(call.callee.operand, go.Name):
            for alias, path in self._file.imports:
                if call.callee.operand.name == (alias or path.rpartition("/")[2]):
                    return path
        return ""


def _shows_failure(test: go.Expr, errors: tuple[go.Expr, ...]) -> bool:
    """Return whether a test has `err != nil` or `IsForbidden(err)` in it, for one of these errors."""
    for part in test.parts if isinstance(test, go.Logic) else [test]:
        if isinstance(part, go.Comparison) and part.operator == "!=" and go.is_nil(part.right) and part.left in errors:
            return True
        if is_refusal_test(part) and isinstance(part, go.Call) and part.arguments[0] in errors:
            return True
    return False


def is_refusal_test(test: go.Expr) -> bool:
    return isinstance(test, go.Call) and len(test.arguments) == 1 and getattr(test.callee, "name", "") == "IsForbidden"


def joined(file: go.File, taken: Iterable[int]) -> list[int]:
    """Return these branches, and each that always leads into one of them, as an `if` does into one of its arms."""
    found = list(dict.fromkeys(taken))
    tests = {file.branches[index].test for index in found}
    known = set(found)
    for index in sorted(known, reverse=True):  # inner ones first
        while index:
            test, parent = file.branches[index].test, file.branches[index].parent
            is_else = isinstance(test, go.Not) and test.operand in tests
            if parent in known or not (is_else or (isinstance(test, go.Stayed) and known.issuperset(test.jumps))):
                break
            index = parent
            found.append(index)
            known.add(index)
            tests.add(file.branches[index].test)
    return found
