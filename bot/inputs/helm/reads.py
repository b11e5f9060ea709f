"""Which of the release's and the values' words each line of a template reads, through helpers and variables."""

from typing import Any

from bot.model.rbac import Place

_MOST = 100  # An action that reads more than these prints no name.


class Reads:
    """It errs towards too many, so it only tells which renderings are worth trying: see `trials`."""

    def __init__(self) -> None:
        self.by_line: dict[Place, set[str]] = {}
        self._by_variable: dict[str, set[str]] = {}
        self._open: list[set[str]] = []  # one for each action that is running, outermost first

    def note(self, value: Any, symbol: object, variable: str | None = None) -> None:
        """Record an operand of the running action."""
        if not self._open:
            return
        if isinstance(symbol, str) and (value is None or isinstance(value, str)):
            self._open[-1].add(symbol)
        if variable:
            self._open[-1].update(self._by_variable.get(variable, ()))

    def begin(self) -> None:
        self._open.append(set())

    def end(self, line: Place, variable: str | None = None) -> None:
        """End the action on this line, which binds its value to `variable`, or else prints it."""
        read = self._open.pop()
        if not read or len(read) > _MOST:
            return
        if variable:
            self._by_variable.setdefault(variable, set()).update(read)
        else:
            self.by_line.setdefault(line, set()).update(read)
        if self._open:
            self._open[-1].update(read)
