"""Taking entries out of a YAML list, in block or flow style."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import yaml

from bot.fix.template import Splice, Template, Unsafe
from bot.inputs.yaml.comments import names

_COMMA = re.compile(r"(?:\s|#.*)*+,")


class Entry(NamedTuple):
    start: int
    end: int
    value: str | None  # None unless it is a plain string, with no action in it


class Listing(NamedTuple):
    entries: tuple[Entry, ...]
    flow: bool


def listing(source: Template, node: yaml.SequenceNode) -> Listing:
    entries = []
    for item in node.value:
        start, end = item.start_mark.index, item.end_mark.index
        plain = isinstance(item, yaml.ScalarNode) and source.text[start:end] == source.masked[start:end]
        entries.append(Entry(start, end, item.value if plain else None))
    return Listing(tuple(entries), bool(node.flow_style))


def without(source: Template, found: Listing, gone: Collection[Entry], runs: bool = False) -> list[Splice]:
    """Return the splices that delete these entries, each with its comment.

    With `runs`, a comment that may speak of the entries below stays for them.
    """
    splices = list(_flow(source, found, gone) if found.flow else _block(source, found, gone, runs))
    if any(source.cuts_a_block(splice.start, splice.end) for splice in splices):
        raise Unsafe("a template action begins or ends on the line of an entry")
    return splices


def _block(source: Template, found: Listing, gone: Collection[Entry], runs: bool) -> Iterator[Splice]:
    for index, entry in enumerate(found.entries):
        if entry in gone:
            first, last = source.line(entry.start), source.line(entry.end - 1)
            if not re.fullmatch(r"\s*-\s+", source.masked[first.start : entry.start]):
                raise Unsafe("an entry does not have a line of its own")
            start = source.comment_start(entry.start)
            comment = source.text[start : first.start]
            kept_below = (
                [below for below in _run(source, found.entries[index:]) if below not in gone] if comment else []
            )
            named = any(names(comment, below.value or "") for below in kept_below)
            stays = named or (runs and kept_below and not names(comment, entry.value or ""))
            yield Splice(first.start if stays else start, last.end)


def _run(source: Template, entries: tuple[Entry, ...]) -> Iterator[Entry]:
    """Yield the first entry, and those on the lines that directly follow it."""
    for number, entry in enumerate(entries, source.index(entries[0].start)):
        if source.index(entry.start) != number:
            return
        yield entry


def _flow(source: Template, found: Listing, gone: Collection[Entry]) -> Iterator[Splice]:
    """An entry takes the comma after it, but at the end of the list the one before it, as JSON demands."""
    entries = found.entries
    commas = [_comma_after(source, entry) for entry in entries]
    last_kept = max((index for index, entry in enumerate(entries) if entry not in gone), default=-1)
    taken: set[int] = set()
    for index, entry in enumerate(entries):
        if entry not in gone:
            continue
        own, earlier = commas[index], commas[index - 1] if index else None
        choices = (earlier, own) if index > last_kept and commas[-1] is None else (own, earlier)
        comma = _free_comma(source, entry, choices, taken)
        if comma is None and own is not None and last_kept >= 0:
            raise Unsafe("template actions divide its list")
        if comma is not None:
            taken.add(comma)
            yield _with_spaces(source.text, comma, leading=comma < entry.start)
        yield Splice(entry.start, entry.end)
    yield from _emptied_lines(source, gone, taken)


def _comma_after(source: Template, entry: Entry) -> int | None:
    found = _COMMA.match(source.masked, entry.end)
    return found.end() - 1 if found else None


def _free_comma(source: Template, entry: Entry, choices: Iterable[int | None], taken: Collection[int]) -> int | None:
    """Return the first of these commas that is not taken, and is rendered together with the entry."""
    for comma in choices:
        if comma is not None and comma not in taken and source.arm(comma) == source.arm(entry.start):
            return comma
    return None


def _with_spaces(text: str, comma: int, leading: bool) -> Splice:
    """Return the deletion of the comma and its spaces. A comment keeps the space before its `#`."""
    start, end = comma, comma + 1
    while leading and text[start - 1] == " ":
        start -= 1
    while text[end] == " ":
        end += 1
    return Splice(start, comma + 1 if text[end] == "#" else end)


def _emptied_lines(source: Template, gone: Collection[Entry], commas: Collection[int]) -> Iterator[Splice]:
    """Yield the deletion of each line on which at most a comment is left."""
    covered = set(commas)
    for entry in gone:
        covered.update(range(entry.start, entry.end))
    for first, last in {(source.line(entry.start), source.line(entry.end - 1)) for entry in gone}:
        rest = "".join(source.text[at] for at in range(first.start, last.end) if at not in covered)
        if rest.strip()[:1] in ("", "#"):
            yield Splice(source.comment_start(first.start), last.end)
