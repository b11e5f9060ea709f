"""Reports for a terminal."""

import re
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
    Findings,
    Grid,
    Heading,
    Picture,
    Prose,
    Table,
    Verdict,
)

_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;34", None: "1;32", "used": "32", "unused": "31"}
_ROW_COLOURS = {"Add": "32", "Bind": "32", "On": "32", "Used": "32", "Remove": "31", "Unbind": "31", "Unused": "31"}
_BOLD, _DIM = "1", "2"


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
        indents = first, " " * len(first) if rest is None else rest
        wrapper = textwrap.TextWrapper(self.width, *indents, break_long_words=False, break_on_hyphens=False)
        return wrapper.wrap(printable(" ".join(text.split()))) or [""]

    def _block(self, block: Block) -> Iterable[str]:
        match block:
            case Verdict(text, worst):
                return [self._paint(line, _COLOURS[worst]) for line in self._wrap(text)]
            case Heading(text):
                return [self._paint(line, _BOLD) for line in self._wrap(_bare(text))]
            case Aside(text):
                return [self._paint(line, _DIM) for line in self._wrap(text)]
            case Bullets(items):
                return [line for item in items for line in self._wrap(item.text, "  - ")]
            case Findings(findings):
                return [line for finding in findings for line in ("", *self._finding(finding))][1:]
            case Table():
                return self._table(block)
            case Grid():
                return self._grid(block)
            case Picture(chains):
                return [line for chain in chains for line in self._wrap(" → ".join(chain), "  ", "    ")]
            case _:
                return self._wrap(block.text)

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
        changes = [re.split(r"\b", _bare(change), maxsplit=2)[1:] for _, change, _ in table.rows]
        width = max(len(label) for label, _ in changes)
        for (rule, _, reason), (label, rest) in zip(table.rows, changes, strict=True):
            if rest.startswith(" by default"):
                rest = f": {label.lower()}{rest}"
            first, *more = self._wrap(_bare(rule) + rest, " " * (width + 4))
            yield f"  {self._paint(label.ljust(width), _ROW_COLOURS.get(label))}{first[width + 2 :]}"
            yield from more
            yield from (self._paint(line, _DIM) for line in self._wrap(reason.text, " " * (width + 6)) if line)

    def _grid(self, grid: Grid) -> Iterator[str]:
        verbs = [printable(verb) for verb in grid.verbs]
        width = min(max(len(LEGEND), *(len(target) for target, _ in grid.rows)), 70)
        yield self._paint(f"  {LEGEND:{width}}  {'  '.join(verbs)}", _DIM)
        for target, usages in grid.rows:
            cells = (self._paint(MARKS[u].center(len(v)), _COLOURS.get(u)) for u, v in zip(usages, verbs, strict=True))
            yield f"  {printable(target):{width}}  {'  '.join(cells)}"


def _bare(prose: Prose) -> str:
    """A column of names reads better without the marks around each."""
    return prose.text.replace("`", "")
