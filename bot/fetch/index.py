"""A classic repository's `index.yaml`. It may have tens of megabytes, so it is read as a stream of events."""

from collections.abc import Callable, Collection, Iterator
from typing import IO, Any, NamedTuple

import yaml
from yaml._yaml import CParser


class Listed(NamedTuple):
    """One version of a chart."""

    version: str
    digest: str
    url: str


def read_index(file: IO[bytes], names: Collection[str]) -> dict[str, list[Listed]]:
    """Return the versions of these charts. Raises `ValueError` if the file is no index."""
    events = _Events(file)
    try:
        events.take(), events.take()  # The stream and the document begin.
        for key in events.fields():
            if key == "entries":
                return _charts(events, set(names))
            events.skip()
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML") from None
    raise ValueError("it has no `entries`")


def _charts(events: "_Events", names: set[str]) -> dict[str, list[Listed]]:
    found = {}
    for name in events.fields():
        if name not in names:
            events.skip()
            continue
        versions = [_version(events) for _ in events.entries()]
        found[name] = [listed for listed in versions if listed.version and listed.url]
        if found.keys() == names:
            break
    return found


def _version(events: "_Events") -> Listed:
    fields = {"version": "", "digest": ""}
    urls = []
    for key in events.fields():
        if key in fields:
            fields[key] = events.scalar()
        elif key == "urls":
            urls = [events.scalar() for _ in events.entries()]
        else:
            events.skip()
    return Listed(fields["version"], fields["digest"], urls[0] if urls else "")


class _Events:
    """Each method consumes one value. One of another shape than is asked for counts as empty."""

    def __init__(self, file: IO[bytes]) -> None:
        self._parser: Any = CParser(file)
        self.take: Callable[[], Any] = self._parser.get_event

    def skip(self) -> None:
        depth = 0
        while event := self.take():
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth <= 0:
                return

    def scalar(self) -> str:
        if self._parser.check_event(yaml.ScalarEvent):
            return str(self.take().value)
        self.skip()
        return ""

    def entries(self) -> Iterator[None]:
        """Yield once before each entry of a list, which the caller must consume."""
        return self._inside(yaml.SequenceStartEvent, yaml.SequenceEndEvent)

    def fields(self) -> Iterator[str]:
        """Yield each key of a mapping. The caller must consume its value."""
        for _ in self._inside(yaml.MappingStartEvent, yaml.MappingEndEvent):
            yield self.scalar()

    def _inside(self, start: type, end: type) -> Iterator[None]:
        if not self._parser.check_event(start):
            self.skip()
            return
        self.take()
        while not self._parser.check_event(end):
            yield
        self.take()
