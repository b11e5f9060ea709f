"""Reports as GitHub's Markdown. Every word from a repository goes through `text`."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

from bot.base.prose import code, count, printable
from bot.model.findings import Finding
from bot.model.needs import Site
from bot.model.result import Review
from bot.report import summary as summaries
from bot.report.filenames import FileNames, cited_paths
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
    Table,
    Tally,
    Worst,
    at,
)
from bot.trees.inputs import MANIFEST

ICONS = {"error": "🔴", "warning": "🟡", "note": "🔵", None: "✅"}
_FOLD_ROWS, _OPEN_ROWS = 20, 15
_ZERO_WIDTH = "\u200b"
_SPAN = re.compile(r"`([^`]+)`")
# What GitHub would turn into a mention, a reference, a link or an emoji.
_LIVE = re.compile(
    r"(?<![\w+.-])(?:[\w+.-]*@[\w./-]*\w|\w+://[^\s`]*[\w/]|www\.[^\s`]*[\w/]|[\w./-]{0,100}#\d+|GH-\d+)|@\w+|:[a-z_+-]+:(?!\w)",
    re.I,
)
_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


class Links(NamedTuple):
    """The addresses below which each revision's files are shown. Empty for no links."""

    head: str = ""
    base: str = ""
    names: FileNames | None = None  # filled in for each report

    def for_report(self, blocks: Sequence[Block]) -> "Links":
        return self._replace(names=FileNames(cited_paths(blocks)))


NO_LINKS = Links()


def text(words: str) -> str:
    """Return a message or a person's words, inert: only its code spans keep a meaning."""
    return _prose(Prose(words), NO_LINKS)


def _prose(prose: Prose, links: Links, in_table: bool = False) -> str:
    """Return the text escaped, with its sites linked, and with what GitHub would act on put into code spans."""
    prefix = links.base if prose.old else links.head
    sites: dict[str, Site] = {}
    for site in prose.sites:
        sites.setdefault(site.short, site)
        sites.setdefault(f"{site.path}:{site.line}", site)
    pieces: list[str] = []

    def span(content: str) -> None:
        site = sites.get(content)
        if site and links.names and content == site.short:
            content = code(links.names.of(site))[1:-1]
        inert = printable(content).replace("<!", f"<{_ZERO_WIDTH}!").replace("\\|", f"\\{_ZERO_WIDTH}|")
        written = "`" + (inert.replace("|", "\\|") if in_table else inert) + "`"
        if prefix and site:
            written = f"[{written}]({prefix.rstrip('/')}/{_address(site)})"
        # Next to another span it would merge, and after `!` a link would be an image.
        pieces.append(_ZERO_WIDTH + written if pieces and pieces[-1].endswith(("`", "!")) else written)

    def plain(content: str) -> None:
        if content:
            pieces.append(_SPECIAL.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), content))

    for index, part in enumerate(_SPAN.split(printable(" ".join(prose.text.split())))):
        if index % 2:
            span(part)
            continue
        position = 0
        for live in _LIVE.finditer(part):
            plain(part[position : live.start()])
            span(live[0])
            position = live.end()
        plain(part[position:])
    return "".join(pieces)


def _address(site: Site) -> str:
    """Return the path and line as part of a URL. A file inside a packed chart has only the archive's address."""
    archive, packed, _ = site.path.partition(".tgz/")
    if packed and MANIFEST.search(declaring := archive.rpartition("/")[0]):  # It was fetched for that file.
        return quote(declaring, errors="surrogateescape")
    if packed:
        return quote(f"{archive}.tgz", errors="surrogateescape")
    return f"{quote(site.path, errors='surrogateescape')}#L{site.line}"


def fenced(language: str, content: str) -> str:
    """Return a code block that its content, which is whole lines, cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}{fence}"


def verdict(review: Review) -> str:
    return summaries.conclusion(review).text


def comment(findings: Sequence[Finding], links: Links = NO_LINKS) -> str:
    """Return the body of one inline comment."""
    links = links.for_report([Findings(findings)])
    return "\n\n".join(f"{_headline(f)}\n\n{_prose(Prose(f.detail, f.sites), links)}" for f in findings)


def summary(
    review: Review, links: Links = NO_LINKS, inline: Collection[Finding] = (), budget: int | None = 60_000
) -> str:
    """A finding in `inline` has a comment of its own, so it gets one line here."""
    return render(summaries.summary(review), links, inline, budget)


def render(blocks: Iterable[Block], links: Links, inline: Collection[Finding] = (), budget: int | None = 60_000) -> str:
    """Past `budget` bytes, whole rows are left out of the longest lists, and then whole blocks."""
    blocks = list(blocks)
    links = links.for_report(blocks)
    laid_out = [_block(block, links, set(inline)) for block in blocks]
    most = max((len(block.rows) for block in laid_out), default=0)
    while True:
        parts = [block.text(most) for block in laid_out]
        if budget is None or sum(len(part.encode()) + 2 for part in parts) <= budget:
            return "\n\n".join(parts) + "\n"
        if most <= 3:
            break
        most = most * 2 // 3
    kept, room = [], budget - 200
    for part in parts:
        room -= len(part.encode()) + 2
        if room >= 0:
            kept.append(part)
    return "\n\n".join([*kept, "The rest does not fit here. The `rbac-bot` command prints all of it."]) + "\n"


class _LaidOut(NamedTuple):
    """A block as Markdown, with its rows apart so that some can be left out."""

    top: str  # a table's header, or all of a block without rows
    rows: Sequence[str] = ()
    folds: bool = False
    closed_as: str = ""  # the label behind which all of it is folded

    def text(self, most: int) -> str:
        """Return the block with at most this many rows."""
        rows = self.rows[:most]
        open_rows = _OPEN_ROWS if self.folds and len(rows) > _FOLD_ROWS else len(rows)
        parts = ["\n".join(filter(None, [self.top, *rows[:open_rows]]))]
        if folded := rows[open_rows:]:
            label = f"<details><summary>{count(len(folded), 'more row' if self.top else 'more finding')}</summary>"
            parts += [label, "\n".join(filter(None, [self.top, *folded])), "</details>"]
        if len(self.rows) > most:
            parts.append(f"{count(len(self.rows) - most, 'more row')} left out for size.")
        if self.closed_as:
            parts = [f"<details><summary>{self.closed_as}</summary>", *parts, "</details>"]
        return "\n\n".join(parts)


def _block(block: Block, links: Links, inline: set[Finding]) -> _LaidOut:
    match block:
        case Conclusion(headline, detail, worst):
            return _LaidOut(f"{ICONS[worst]} **{headline}.** {detail}".rstrip())
        case Heading(words):
            return _LaidOut(f"#### {_prose(words, links)}")
        case Aside(words):
            return _LaidOut(f"<sub>{text(words)}</sub>")
        case Bullets(items):
            return _LaidOut("", [f"- {_prose(item, links)}" for item in items])
        case Findings() | Folded() | Worst():
            return _findings(block, links, inline)
        case Tally(rows):
            lines = [_row([code(check), numbers]) for check, numbers in rows]
            return _LaidOut("\n".join([_header(["Check", "Findings"], ["---"] * 2), *lines]))
        case Table():
            return _table(block, links)
        case Grid():
            return _grid(block, links)
        case Picture(chains):
            return _LaidOut("\n".join(["```mermaid", "flowchart LR", *_arrows(chains), "```"]))
        case _:
            return _LaidOut(_prose(block, links))


def _findings(block: Findings | Folded | Worst, links: Links, inline: set[Finding]) -> _LaidOut:
    if isinstance(block, Worst):
        return _LaidOut("#### Start with these\n", [_finding(finding, links, True) for finding in block.findings])
    rows = [_finding(finding, links, finding in inline) for finding in block.findings]
    if isinstance(block, Findings):
        return _LaidOut("", rows, folds=True)
    first = block.findings[0]
    return _LaidOut("", rows, closed_as=f"{ICONS[first.severity]} {len(rows)} findings of <code>{first.check}</code>")


def _table(table: Table, links: Links) -> _LaidOut:
    rows = []
    for row in table.rows:
        cells = (Prose(row.rule), Prose(row.status.text), row.reason)
        rows.append(_row(_prose(cell, links, in_table=True) for cell in cells))
    return _LaidOut(_header(table.header, ["---"] * len(table.header)), rows, folds=True)


def _grid(grid: Grid, links: Links) -> _LaidOut:
    def name(word: str) -> str:
        return _prose(Prose(code(word)), links, in_table=True)

    header = _header([LEGEND, *map(name, grid.verbs)], ["---"] + [":-:"] * len(grid.verbs))
    rows = []
    for target, usages in grid.rows:
        rows.append(_row([name(target), *(MARKS[usage] for usage in usages)]))
    return _LaidOut(header, rows, folds=True)


def _finding(finding: Finding, links: Links, commented: bool) -> str:
    line = f"- {_headline(finding)} · {_prose(at('', finding.place), links)}"
    return line if commented else f"{line}\\\n  {_prose(Prose(finding.detail, finding.sites), links)}"


def _headline(finding: Finding) -> str:
    return f"{ICONS[finding.severity]} **{text(finding.title)}** · `{finding.check}`"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _header(titles: Sequence[str], alignments: Sequence[str]) -> str:
    return f"{_row(titles)}\n{_row(alignments)}"


def _arrows(chains: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield Mermaid's line for each node, and then for each edge."""
    nodes: dict[str, str] = {}
    edges: list[tuple[str, str]] = []
    for chain in chains:
        for label in chain:
            nodes.setdefault(label, f"n{len(nodes)}")
        edges += pairwise(chain)
    for label, node in nodes.items():
        inert = re.sub(r"[^A-Za-z0-9 ./:-]", lambda found: f"#{ord(found[0])};", label[:120])
        yield f'  {node}["{inert}"]'
    for start, end in dict.fromkeys(edges):
        yield f"  {nodes[start]} --> {nodes[end]}"
