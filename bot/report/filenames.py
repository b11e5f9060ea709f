"""Messages cite a line by its file's name. Where two files have one name, a report adds folders until they differ."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.model.needs import Site
from bot.report.page import Block, Bullets, Findings, Folded, Heading, Prose, Table, Worst, site_of

_SPAN = re.compile(r"`([^`]+)`")


class FileNames:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._namesakes = grouped(set(paths), lambda path: path.rpartition("/")[2])
        self._names: dict[str, str] = {}

    def of(self, site: Site) -> str:
        """Return words such as `backup/controller.go:12`."""
        if site.path not in self._names:
            self._names[site.path] = self._shortest(site.path)
        return max(site.short, f"{self._names[site.path]}:{site.line}", key=len)

    def _shortest(self, path: str) -> str:
        parts = path.split("/")
        others = [f"/{other}" for other in self._namesakes.get(parts[-1], ()) if other != path]
        for length in range(1, len(parts)):
            ending = "/".join(parts[-length:])
            others = [other for other in others if other.endswith(f"/{ending}")]
            if not others:
                return ending
        return path

    def told_apart(self, text: str, sites: Sequence[Site]) -> str:
        """Return the text with each citation of one of the sites under a name that no other file has."""
        cited = {site.short: site for site in reversed(sites)}
        return _SPAN.sub(lambda span: code(self.of(cited[span[1]])) if span[1] in cited else span[0], text)


def cited_paths(blocks: Iterable[Block]) -> set[str]:
    paths: set[str] = set()
    for block in blocks:
        paths.update(site.path for site in _sites(block))
    return paths


def _sites(block: Block) -> Iterator[Site]:
    match block:
        case Prose():
            yield from block.sites
        case Heading(text):
            yield from text.sites
        case Bullets(items):
            for item in items:
                yield from item.sites
        case Table():
            for row in block.rows:
                yield from row.reason.sites
        case Findings() | Folded() | Worst():
            for finding in block.findings:
                yield site_of(finding.place)
                yield from finding.sites
