"""Reports as GitHub's Markdown. Every word from a repository goes through `text`."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

from bot.base.prose import code, count, printable
from bot.model.findings import Finding
from bot.model.result import Review
from bot.report import summary as summaries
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
    at,
)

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


NO_LINKS = Links()


def text(words: str) -> str:
    """A message or a person's words, inert: only its code spans keep a meaning."""
    return _prose(Prose(words), NO_LINKS)


def _prose(prose: Prose, links: Links, in_table: bool = False) -> str:
    prefix = links.base if prose.old else links.head
    sites = {name: site for site in reversed(prose.sites) for name in (site.short, f"{site.path}:{site.line}")}
    pieces: list[str] = []

    def span(content: str) -> None:
        inert = content.replace("<!", f"<{_ZERO_WIDTH}!").replace("\\|", f"\\{_ZERO_WIDTH}|")
        written = "`" + (inert.replace("|", "\\|") if in_table else inert) + "`"
        if prefix and (site := sites.get(content)):
            path, packed, _ = site.path.partition(".tgz/")
            address = quote(path + packed[:-1], errors="surrogateescape") + ("" if packed else f"#L{site.line}")
            written = f"[{written}]({prefix.rstrip('/')}/{address})"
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


def fenced(language: str, content: str) -> str:
    """A code block that its content, which is whole lines, cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}{fence}"


def verdict(review: Review) -> str:
    return summaries.verdict(review).text


def comment(findings: Sequence[Finding], links: Links = NO_LINKS) -> str:
    """One inline comment."""
    return "\n\n".join(f"{_headline(f)}\n\n{_prose(Prose(f.detail, f.sites), links)}" for f in findings)


def summary(
    review: Review, links: Links = NO_LINKS, inline: Collection[Finding] = (), budget: int | None = 60_000
) -> str:
    """A finding in `inline` has a comment of its own, so it gets one line here."""
    return render(summaries.summary(review), links, inline, budget)


def render(blocks: Iterable[Block], links: Links, inline: Collection[Finding] = (), budget: int | None = 60_000) -> str:
    """Past `budget` bytes, whole rows are left out of the longest lists, and then whole blocks."""
    laid_out = [_Laid(*_block(block, links, set(inline))) for block in blocks]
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
        kept += [part] if room >= 0 else []
    return "\n\n".join([*kept, "The rest does not fit here. The `rbac-bot` command prints all of it."]) + "\n"


class _Laid(NamedTuple):
    top: str
    rows: Sequence[str] = ()
    folds: bool = False

    def text(self, most: int) -> str:
        rows = self.rows[:most]
        open_rows = _OPEN_ROWS if self.folds and len(rows) > _FOLD_ROWS else len(rows)
        parts = ["\n".join(filter(None, [self.top, *rows[:open_rows]]))]
        if folded := rows[open_rows:]:
            label = f"<details><summary>{count(len(folded), 'more row' if self.top else 'more finding')}</summary>"
            parts += [label, "\n".join(filter(None, [self.top, *folded])), "</details>"]
        if len(self.rows) > most:
            parts.append(f"{count(len(self.rows) - most, 'more row')} left out for size.")
        return "\n\n".join(parts)


def _block(block: Block, links: Links, inline: set[Finding]) -> tuple[str] | tuple[str, list[str], bool]:
    match block:
        case Verdict(words, worst):
            first, _, rest = words.partition(". ")
            return (f"{ICONS[worst]} **{first.removesuffix('.')}.** {rest}".rstrip(),)
        case Heading(words):
            return (f"#### {_prose(words, links)}",)
        case Aside(words):
            return (f"<sub>{text(words)}</sub>",)
        case Bullets(items):
            return "", [f"- {_prose(item, links)}" for item in items], False
        case Findings(findings):
            return "", [_finding(finding, links, finding in inline) for finding in findings], True
        case Table(header, rows):
            return _head(header, "---"), [_row(_prose(cell, links, True) for cell in row) for row in rows], True
        case Grid(verbs, rows):
            top = _head([LEGEND, *(_prose(Prose(code(verb)), links, True) for verb in verbs)], ":-:")
            cells = ([_prose(Prose(code(target)), links, True), *map(MARKS.__getitem__, row)] for target, row in rows)
            return top.replace(":-:", "---", 1), list(map(_row, cells)), True
        case Picture(chains):
            return ("\n".join(["```mermaid", "flowchart LR", *_arrows(chains), "```"]),)
        case _:
            return (_prose(block, links),)


def _finding(finding: Finding, links: Links, commented: bool) -> str:
    line = f"- {_headline(finding)} · {_prose(at('', finding.place), links)}"
    return line if commented else f"{line}\\\n  {_prose(Prose(finding.detail, finding.sites), links)}"


def _headline(finding: Finding) -> str:
    return f"{ICONS[finding.severity]} **{text(finding.title)}** · `{finding.check}`"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _head(header: Sequence[str], rule: str) -> str:
    return f"{_row(header)}\n{_row([rule] * len(header))}"


def _arrows(chains: Sequence[Sequence[str]]) -> Iterator[str]:
    names = {label: f"n{number}" for number, label in enumerate(dict.fromkeys(x for chain in chains for x in chain))}
    for label, name in names.items():
        inert = re.sub(r"[^A-Za-z0-9 ./:-]", lambda found: f"#{ord(found[0])};", label[:120])
        yield f'  {name}["{inert}"]'
    yield from dict.fromkeys(f"  {names[a]} --> {names[b]}" for c in chains for a, b in pairwise(c))
