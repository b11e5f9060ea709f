"""Go's lexical scopes: which variable a local name means, and under which conditions the code in hand runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.evidence.go import nodes as go
from bot.evidence.go.branches import Branches


class Scopes:
    """The scopes that are open at one point of a file. Declared variables are added to that file."""

    def __init__(self, file: go.File) -> None:
        self._file = file
        self._open: list[dict[str, go.Local]] = []  # outermost first
        self.branches = Branches(file)

    @property
    def at_package_level(self) -> bool:
        return not self._open

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Open a scope. The names declared and the branches entered in it end with it."""
        outer_branch = self.branches.current
        self._open.append({})
        yield
        self._open.pop()
        self.branches.current = outer_branch

    def lookup(self, name: str) -> go.Local | None:
        """Return the local variable of this name. None leaves it to the package, an import or the language."""
        for scope in reversed(self._open):
            if name in scope:
                return scope[name]
        return None

    def is_new(self, name: str) -> bool:
        """Return whether `name := ...` declares a variable here. In the scope that has one already, it assigns."""
        return bool(self._open) and name not in self._open[-1]

    def declare(self, variable: go.Variable) -> go.Local:
        """Add a variable to the innermost scope, or else to the package, and return a reference to it."""
        local = go.Local(len(self._file.variables))
        self._file.variables.append(variable)
        if variable.initial:
            variable.values.append(variable.initial)
            variable.branches.append(self.branches.current)
        if self._open:
            self._open[-1][variable.name] = local
        else:
            self._file.globals[variable.name] = variable
        return local
