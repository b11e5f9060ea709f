"""Strings that remember where each piece was written, and under what condition it was rendered."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Literal, NamedTuple, TypeAlias

from bot.base.conditions import ALWAYS, Condition, both
from bot.model.rbac import Place

_OFFSET = itemgetter(0)
_SEARCH_WINDOW = 400


class Spot(NamedTuple):
    """A position in a source file."""

    path: str
    line: int
    column: int = 0
    value: str | None = None  # its name under `.Values`, for a piece of a values file
    entry: int = 0  # there, the first line of the list entry that holds it

    @property
    def place(self) -> Place:
        return Place(self.path, self.line)


class Gap(NamedTuple):
    """Stands for text that is not known: a `value` that users supply, an `empty` one, or `trouble`."""

    kind: Literal["value", "empty", "trouble"]
    text: str  # the value's name, or the cause of the trouble
    place: Place
    late: bool = False  # the trouble is only that the install decides it, as with `lookup` or an absent dependency


class Stamp(NamedTuple):
    """How a piece of text came to be rendered."""

    condition: Condition = ALWAYS
    call_path: int = 0  # a hash that tells apart the calls and loop rounds that render the same source
    naming: Condition = ALWAYS  # the arms taken inside a helper that yields one word
    overridden: Condition = ALWAYS  # those among them that the values in force would not take
    gap: Gap | None = None
    call: Spot | None = None  # where that helper is called
    printed: str | None = None  # the value that it spells out, as in `.Values.backups`


Span: TypeAlias = tuple[int, Spot, Stamp]
"""Holds from this offset to the next span. Text is split at least at every line that is not empty."""

PLAIN = Stamp()


class Text(str):
    """A string with the origin of each of its pieces. `str`'s own methods return plain strings, which have none."""

    spans: Sequence[Span]

    def __new__(cls, text: str, spans: Sequence[Span]) -> "Text":
        self = super().__new__(cls, text)
        self.spans = spans
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A review crosses processes, and by then its strings need no origin."""
        return str, (str.__str__(self),)

    def span_at(self, index: int) -> Span:
        """Return the span that holds this index."""
        return self.spans[max(bisect_right(self.spans, index, key=_OFFSET) - 1, 0)]

    def spot_at(self, index: int) -> Spot:
        """Return where the span that holds this index was written."""
        return self.span_at(index)[1]

    def spans_in(self, start: int, end: int) -> Sequence[Span]:
        """Return the spans that overlap the range, and empty ones that touch it."""
        spans = self.spans
        first = bisect_left(spans, start, key=_OFFSET)
        if first and (first == len(spans) or spans[first][0] > start):
            first -= 1
        last = bisect_left(spans, end, first, key=_OFFSET)
        while last + 1 < len(spans) and spans[last + 1][0] == end:
            last += 1
        return spans[first : max(last, first + 1)]

    def cut(self, start: int, end: int) -> "Text":
        """Return a slice that keeps its origins."""
        (offset, spot, stamp), *rest = self.spans_in(start, end)
        if offset != start:
            spot = spot._replace(column=spot.column + start - offset)
        spans = [(0, spot, stamp)]
        for offset, spot, stamp in rest:
            spans.append((offset - start, spot, stamp))
        return Text(self[start:end], spans)

    def under(self, condition: Condition) -> "Text":
        """Return the same text, with this condition added to that of each piece."""
        return Text(
            self,
            [(at, spot, stamp._replace(condition=both(stamp.condition, condition))) for at, spot, stamp in self.spans],
        )


def of_file(path: str, content: str) -> Text:
    """Return a file's content, with a span for each line that is not empty."""
    spans: list[Span] = []
    offset = 0
    for number, line in enumerate(content.split("\n"), 1):
        if line or not spans:
            spans.append((offset, Spot(path, number), PLAIN))
        offset += len(line) + 1
    return Text(content, spans)


def join(parts: Iterable[str], origin: tuple[Spot, Stamp]) -> Text:
    """The parts end to end. Plain ones continue the span before them, or at the start, have `origin`."""
    texts, size = [], 0
    spans: list[Span] = []
    for part in parts:
        if isinstance(part, Text):
            spans.extend([(size + at, spot, stamp) for at, spot, stamp in part.spans])
        texts.append(part)
        size += len(part)
    return Text("".join(texts), spans if spans and not spans[0][0] else [(0, *origin), *spans])


def realign(result: str, sources: Sequence[Text], origin: tuple[Spot, Stamp]) -> Text:
    """Trace the result of any string function, by finding the pieces of its arguments in it, in order.

    A piece that was rewritten lends its origin to the text where it would have stood.
    """
    spans: list[Span] = []
    cursor = 0
    for source in sources:
        ends = [*(span[0] for span in source.spans[1:]), len(source)]
        for (start, spot, stamp), end in zip(source.spans, ends, strict=True):
            whole = source[start:end]
            piece = whole.strip()
            if not piece and whole:
                continue
            found = result.find(piece, cursor, cursor + len(piece) + _SEARCH_WINDOW)
            if found >= 0:
                spans.append((found, spot._replace(column=spot.column + whole.find(piece)), stamp))
                cursor = found + len(piece)
            elif cursor < len(result):
                spans.append((cursor, spot, stamp))
                if whole.endswith("\n"):
                    cursor = result.find("\n", cursor + 1) + 1 or cursor
    return Text(result, [(0, *spans[0][1:]), *spans[1:]] if spans else [(0, *origin)])
