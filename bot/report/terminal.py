"""Reports for a terminal."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bot.base.prose import count, printable
from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.report.filenames import FileNames
from bot.report.page import (
    LEGEND,
    MARKS,
    Aside,
    Block,
    Bullets,
    Conclusion,
    Findings,
    Folded,
    Grid,
    Heading,
    Picture,
    Prose,
    RowKind,
    Table,
    Tally,
    Worst,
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
    names: FileNames = field(default_factory=FileNames)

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

    def _words(self, prose: Prose) -> str:
        return self.names.told_apart(prose.text, prose.sites)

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
                return self._list(map(self._words, items), "  - ")
            case Findings(findings):
                return self._findings(findings)
            case Folded():
                return self._folded(block)
            case Worst(findings):
                return self._worst(findings)
            case Tally(rows):
                width = max(len(check) for check, _ in rows)
                return [f"  {check:{width}}  {numbers}" for check, numbers in rows]
            case Table():
                return self._table(block)
            case Grid():
                return self._grid(block)
            case Picture(chains):
                return self._list(map(" → ".join, chains), "  ", "    ")
            case _:
                return self._wrap(self._words(block))

    def _findings(self, findings: Iterable[Finding]) -> Iterator[str]:
        for index, finding in enumerate(findings):
            if index:
                yield ""
            yield from self._finding(finding)

    def _headline(self, finding: Finding, title: str) -> Iterator[str]:
        label = _label(finding)
        first, *rest = self._wrap(title, f"{label}: ", "  ")
        yield self._paint(label, _COLOURS[finding.severity]) + self._paint(first[len(label) :], _BOLD)
        yield from (self._paint(line, _BOLD) for line in rest)

    def _finding(self, finding: Finding) -> Iterator[str]:
        yield from self._headline(finding, finding.title)
        yield f"  {_where(finding.place)}"
        if source := self.source_line(finding.place).strip():
            yield self._paint(f"  {finding.place.line} │ ", _DIM) + printable(source.expandtabs())[: self.width * 2]
        yield from self._wrap(self._words(Prose(finding.detail, finding.sites)), "  ")

    def _worst(self, findings: Iterable[Finding]) -> Iterator[str]:
        yield self._paint("Start with these", _BOLD)
        for finding in findings:
            yield f"  {self._paint(_label(finding), _COLOURS[finding.severity])} {_where(finding.place)}"
            yield from self._wrap(_bare(finding.title), "    ")

    def _folded(self, block: Folded) -> Iterator[str]:
        yield from self._headline(block.findings[0], count(len(block.findings), "finding"))
        if block.shared.text:
            yield from self._wrap(self._words(block.shared), "  ")
        for text, detail in block.items:
            yield from self._wrap(_bare(text), "  - ")
            yield from (self._paint(line, _DIM) for line in self._wrap(self._words(detail), " " * 6) if line)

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
            lines = self._wrap(self._words(reason), " " * (width + 6))
            yield from (self._paint(line, _DIM) for line in lines if line)

    def _grid(self, grid: Grid) -> Iterator[str]:
        verbs = [printable(verb) for verb in grid.verbs]
        width = min(max(len(LEGEND), *(len(target) for target, _ in grid.rows)), 70)
        yield self._paint(f"  {LEGEND:{width}}  {'  '.join(verbs)}", _DIM)
        for target, usages in grid.rows:
            cells = []
            for usage, verb in zip(usages, verbs, strict=True):
                cells.append(self._paint(MARKS[usage].center(len(verb)), _COLOURS.get(usage)))
            yield f"  {printable(target):{width}}  {'  '.join(cells)}"


def _label(finding: Finding) -> str:
    return f"{finding.severity}[{finding.check}]"


def _where(place: Place) -> str:
    return f"{printable(place.path)}:{place.line}"


def _bare(text: str) -> str:
    """Return the text without backticks: a column of names reads better so."""
    return text.replace("`", "")
