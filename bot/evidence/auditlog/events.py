"""The events of a log, one at a time, however the file lays them out.

The API server writes one event on each line, and a webhook is sent one `EventList` at a time. Such lines are parsed
whole. A very long line, or a document that spans lines, is read token by token, and its bodies are never built.
"""

import codecs
import json
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any, TypeAlias

import ijson

from bot.base import limits
from bot.base.limits import Unreadable

Event: TypeAlias = dict[str, Any]
_Tokens: TypeAlias = Iterator[tuple[str, Any]]

_LONG_LINE = 2**20
_KEPT = frozenset(
    {"auditID", "stage", "verb", "requestURI", "user", "impersonatedUser", "objectRef", "responseStatus"}
    | {"annotations", "requestReceivedTimestamp", "stageTimestamp"}
)
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def events(stream: BufferedIOBase) -> Iterator[Event | None]:
    """Yield each JSON object that may be an event, and None for a line that is cut or holds something else."""
    is_first = True
    while chunk := stream.readline(_LONG_LINE):
        if is_first and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell redirects
            raise Unreadable("this log is in UTF-16; save it as UTF-8")
        line = chunk.removeprefix(codecs.BOM_UTF8)
        if len(chunk) == _LONG_LINE and not chunk.endswith(b"\n"):
            yield from _streamed(_Lines(line, stream, only_one=True))
        elif not line.strip():
            continue
        elif is_first and _goes_on(line):
            yield from _streamed(_Lines(line, stream, only_one=False))
        else:
            yield from _parsed(line)
        is_first = False


def _goes_on(line: bytes) -> bool:
    """Return whether the line opens a JSON document that later lines complete."""
    try:
        json.loads(line.rstrip())
    except json.JSONDecodeError as error:
        return error.pos == len(error.doc)
    except (ValueError, RecursionError):
        pass
    return False


def _parsed(line: bytes) -> Iterator[Event | None]:
    try:
        document = json.loads(line)
    except (ValueError, RecursionError):
        yield None
        return
    if isinstance(document, dict):
        document = document.get("items", [document])
    if not isinstance(document, list):
        yield None
        return
    for item in document:
        yield item if isinstance(item, dict) else None


class _Lines:
    """A file that hands out no more than a line at a time, so that a parser which gives up has lost no other."""

    def __init__(self, start: bytes, stream: BufferedIOBase, only_one: bool) -> None:
        self._start, self._stream, self._only_one = start, stream, only_one
        self._at_line_end = False

    def read(self, size: int) -> bytes:
        if not size or (self._only_one and self._at_line_end):
            return b""
        chunk, self._start = self._start or self._stream.readline(size), b""
        self._at_line_end = not chunk or chunk.endswith(b"\n")
        return chunk

    def skip_line(self) -> None:
        while not self._at_line_end:
            self.read(_LONG_LINE)


def _streamed(lines: _Lines) -> Iterator[Event | None]:
    tokens = ijson.basic_parse(lines, multiple_values=True, use_float=True)
    try:
        for kind, _ in tokens:
            if kind == "start_map":
                yield from _event_or_list(tokens)
    except (ijson.JSONError, ValueError):
        lines.skip_line()
        yield None


def _event_or_list(tokens: _Tokens, in_list: bool = False) -> Iterator[Event]:
    """Yield the event whose opening brace was just read, or else the items of that list."""
    event: Event = {}
    is_list = False
    for key in _keys(tokens):
        if key == "items" and not in_list:
            is_list = True
            yield from _items(tokens)
        elif key == "requestObject":
            event[key] = _only_role_ref(tokens)
        elif key in _KEPT:
            event[key] = _built(tokens)
        else:
            _skip(tokens, next(tokens)[0])
    if not is_list:
        yield event


def _keys(tokens: _Tokens) -> Iterator[str]:
    """Yield an object's keys. The caller reads each value."""
    for kind, key in tokens:
        if kind == "end_map":
            return
        yield key


def _items(tokens: _Tokens) -> Iterator[Event]:
    opening, _ = next(tokens)
    if opening != "start_array":
        _skip(tokens, opening)
        return
    for kind, _ in tokens:
        if kind == "end_array":
            return
        if kind == "start_map":
            yield from _event_or_list(tokens, in_list=True)
        else:
            _skip(tokens, kind)


def _only_role_ref(tokens: _Tokens) -> Event:
    opening, _ = next(tokens)
    body: Event = {}
    if opening != "start_map":
        _skip(tokens, opening)
        return body
    for key in _keys(tokens):
        if key == "roleRef":
            body[key] = _built(tokens)
        else:
            _skip(tokens, next(tokens)[0])
    return body


def _built(tokens: _Tokens) -> Any:
    """Return the next value."""
    builder, depth = ijson.ObjectBuilder(), 0
    for size, (kind, value) in enumerate(tokens):
        if size > limits.LOG_FIELD_VALUES:
            raise ValueError("no event has so large a field")
        builder.event(kind, value)
        depth += _NESTING.get(kind, 0)
        if not depth:
            break
    return builder.value


def _skip(tokens: _Tokens, opening: str) -> None:
    """Read past the rest of the value that begins with this kind of token."""
    depth = _NESTING.get(opening, 0)
    while depth:
        depth += _NESTING.get(next(tokens)[0], 0)
