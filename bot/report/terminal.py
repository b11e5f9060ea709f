"""Reports for a terminal."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from bot.base.prose import printable
from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.report.page import (
    LEGEND,
    MARKS,
    Aside,
    Block,
    Bullets,
    Conclusion,
    Findings,
    Grid,
    Heading,
    Picture,
    RowKind,
    Table,
)

_BOLD, _DIM, _RED, _GREEN = "1", "2", "31", "32"
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;34", None: "1;32", "used": _GREEN, "unused": _RED}
_ROW_COLOURS = {
    RowKind.ADD: _GREEN,
    RowKind.BIND: _GREEN,
    RowKind.ON: _GREEN,
    RowKind.USED: _GREEN,
    RowKind.REMOVE: _RED,
    RowKind.UNBIND: _RED,
    RowKind.UNUSED: _RED,
}


@dataclass(frozen=True)
class Terminal:
    source_line: Callable[[Place], str]
    width: int = 100
    colour: bool = False

    def render(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join("\n".join(line.rstrip() for line in self._block(block)) for block in blocks) + "\n"

    def _paint(self, text: str, style: str | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text.strip() else text

    def _wrap(self, text: str, first: str = "", rest: str | None = None) -> list[str]:
        """Return at least one line. `first` and `rest` are the indents, which are equally wide by default."""
        if rest is None:
            rest = " " * len(first)
        wrapper = textwrap.TextWrapper(self.width, first, rest, break_long_words=False, break_on_hyphens=False)
        return wrapper.wrap(printable(" ".join(text.split()))) or [""]

    def _paragraph(self, text: str, style: str) -> list[str]:
        return [self._paint(line, style) for line in self._wrap(text)]

    def _list(self, items: Iterable[str], first: str, rest: str | None = None) -> Iterator[str]:
        for item in items:
            yield from self._wrap(item, first, rest)

    def _block(self, block: Block) -> Iterable[str]:
        match block:
            case Conclusion():
                return self._paragraph(block.text, _COLOURS[block.worst])
            case Heading(text):
                return self._paragraph(_bare(text.text), _BOLD)
            case Aside(text):
                return self._paragraph(text, _DIM)
            case Bullets(items):
                return self._list((item.text for item in items), "  - ")
            case Findings(findings):
                return self._findings(findings)
            case Table():
                return self._table(block)
            case Grid():
                return self._grid(block)
            case Picture(chains):
                return self._list(map(" → ".join, chains), "  ", "    ")
            case _:
                return self._wrap(block.text)

    def _findings(self, findings: Iterable[Finding]) -> Iterator[str]:
        for index, finding in enumerate(findings):
            if index:
                yield ""
            yield from self._finding(finding)

    def _finding(self, finding: Finding) -> Iterator[str]:
        label = f"{finding.severity}[{finding.check}]"
        first, *rest = self._wrap(finding.title, f"{label}: ", "  ")
        yield self._paint(label, _COLOURS[finding.severity]) + self._paint(first[len(label) :], _BOLD)
        yield from (self._paint(line, _BOLD) for line in rest)
        yield f"  {printable(finding.place.path)}:{finding.place.line}"
        if source := self.source_line(finding.place).strip():
            yield self._paint(f"  {finding.place.line} │ ", _DIM) + printable(source.expandtabs())[: self.width * 2]
        yield from self._wrap(finding.detail, "  ")

    def _table(self, table: Table) -> Iterator[str]:
        """Names and conditions are too long for columns, so each row is a label, its rule, and the reason below."""
        width = max(len(row.status.kind.value) for row in table.rows)
        for rule, status, reason in table.rows:
            label, suffix = status.kind.value, status.suffix
            if status.kind in (RowKind.ON, RowKind.OFF):  # The rule comes between "On" and "by default".
                suffix = f": {label.lower()}{suffix}"
            first, *more = self._wrap(_bare(rule + suffix), " " * (width + 4))
            yield f"  {self._paint(label.ljust(width), _ROW_COLOURS.get(status.kind))}{first[width + 2 :]}"
            yield from more
            yield from (self._paint(line, _DIM) for line in self._wrap(reason.text, " " * (width + 6)) if line)

    def _grid(self, grid: Grid) -> Iterator[str]:
        verbs = [printable(verb) for verb in grid.verbs]
        width = min(max(len(LEGEND), *(len(target) for target, _ in grid.rows)), 70)
        yield self._paint(f"  {LEGEND:{width}}  {'  '.join(verbs)}", _DIM)
        for target, usages in grid.rows:
            cells = []
            for usage, verb in zip(usages, verbs, strict=True):
                cells.append(self._paint(MARKS[usage].center(len(verb)), _COLOURS.get(usage)))
            yield f"  {printable(target):{width}}  {'  '.join(cells)}"


def _bare(text: str) -> str:
    """Return the text without backticks: a column of names reads better so."""
    return text.replace("`", "")
