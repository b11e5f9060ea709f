"""What one analysis parsed and worked out, packed for the next.

This runs in the analysis's own process, which stays small by importing nothing that talks to the network.
"""

import copyreg
import io
import pickle
import zlib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from bot.github.cache import CACHE_BYTES, Blobs, pack
from bot.model import gates, sending
from bot.model.charts import Answer, ChartRequest, Charts, ChartsWanted
from bot.model.gates import Constant, Open, Operation, Value
from bot.model.sending import Sending
from bot.trees.tree import Tree

T = TypeVar("T")

KEPT_BYTES = CACHE_BYTES // 4  # for one repository
_NAMES = {id(value): name for name, value in (vars(gates) | vars(sending)).items() if name.isupper()}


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
    return Outcome(_without_gates(result), pickle.dumps(cache.newest(KEPT_BYTES)), missed)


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
            self._unpacked[key] = _unpack(self._packed[key])
        return self._unpacked[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._unpacked[key] = value
        with suppress(RecursionError):  # It is worked out again the next time.
            self._packed[key] = _pack(value)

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


def _pack(value: object) -> bytes:
    """Gates nest as deep as a program's calls, which is too deep for pickle. So each level is written by itself."""
    unfilled: list[Operation] = []

    def emptied(operation: Operation) -> tuple[Any, ...]:
        unfilled.append(operation)
        return Operation, (operation.operator, [])

    file = io.BytesIO()
    pickler = _pickler(file, emptied)
    pickler.dump(value)
    while unfilled:
        level = [(operation, operation.parts) for operation in unfilled]
        unfilled.clear()
        pickler.dump(level)
    pickler.dump([])
    return pack(file.getvalue())


def _unpack(packed: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(zlib.decompress(packed)))
    value = unpickler.load()
    while level := unpickler.load():
        for operation, parts in level:
            operation.parts = parts
    return value


def _without_gates(result: object) -> bytes:
    """Return the result, pickled. Its gates have been decided, and the server has no use for them."""
    file = io.BytesIO()
    _pickler(file, lambda operation: (Value, ())).dump(result)
    return file.getvalue()


def _pickler(file: io.BytesIO, reduce_operation: Callable[[Operation], tuple[Any, ...]]) -> pickle.Pickler:
    pickler = pickle.Pickler(file)
    by_name = dict.fromkeys((Constant, Open, Sending), _by_name)
    pickler.dispatch_table = {**copyreg.dispatch_table, **by_name, Operation: reduce_operation}
    return pickler


def _by_name(value: Value | Sending) -> str | tuple[Any, ...]:
    """These are compared by identity, so `TRUE` must come back as `TRUE`."""
    return _NAMES.get(id(value)) or value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
