"""What one analysis parsed and worked out, packed for the next.

This runs in the analysis's own process, which stays small by importing nothing that talks to the network.
"""

import pickle
import zlib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from bot.github.cache import CACHE_BYTES, Blobs, pack
from bot.model.charts import Answer, ChartRequest, Charts, ChartsWanted
from bot.model.packing import pickled, pickled_without_gates, unpickled
from bot.trees.tree import Tree

T = TypeVar("T")

KEPT_BYTES = CACHE_BYTES // 4  # for one repository


class Outcome(NamedTuple):
    result: bytes  # pickled
    kept: bytes  # for the next call
    missed: set[str]  # the blobs that it asked for in vain


def call_with_cache(function: Callable[..., object], arguments: tuple[object, ...], kept: bytes | None) -> Outcome:
    """Call `function(*arguments, cache)`, with the cache that an earlier call kept."""
    cache = PackedCache(pickle.loads(kept) if kept else {})
    result = function(*arguments, cache)
    missed: set[str] = set()
    for argument in arguments:
        if isinstance(argument, Tree) and isinstance(argument.blobs, Blobs):
            missed |= argument.blobs.missed
    return Outcome(pickled_without_gates(result), pickle.dumps(cache.newest(KEPT_BYTES)), missed)


def attempt_with_charts(
    function: Callable[..., T], answers: Mapping[ChartRequest, Answer] | None, *arguments: object
) -> T | ChartsWanted:
    """Call the function with the charts fetched so far. The last of `arguments` is the cache."""
    *given, parse_cache = arguments
    try:
        return function(*given, Charts(answers), parse_cache)
    except ChartsWanted as wanted:
        return wanted


class PackedCache(MutableMapping[str, Any]):
    """Each entry is packed by itself, so an analysis pays only for those that it adds or asks for."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self._packed = packed  # the one that was used last comes last
        self._unpacked: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._unpacked:
            self._packed[key] = self._packed.pop(key)
            self._unpacked[key] = unpickled(zlib.decompress(self._packed[key]))
        return self._unpacked[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._unpacked[key] = value
        with suppress(RecursionError):  # It is worked out again the next time.
            self._packed[key] = pack(pickled(value))

    def __delitem__(self, key: str) -> None:
        del self._packed[key]
        self._unpacked.pop(key, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def newest(self, room: int) -> dict[str, bytes]:
        """Return the entries that were used last, as far as they fit into this many bytes."""
        kept = []
        for key, packed in reversed(self._packed.items()):
            if len(key) + len(packed) <= room:
                room -= len(key) + len(packed)
                kept.append((key, packed))
        return dict(reversed(kept))
