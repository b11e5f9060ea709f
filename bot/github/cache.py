"""What was fetched or parsed before, under one limit on memory."""

import zlib
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from cachetools import LRUCache

CACHE_BYTES = 64 * 2**20
_ENTRY_OVERHEAD = 400


def _store() -> LRUCache[Hashable, bytes]:
    return LRUCache(CACHE_BYTES, getsizeof=lambda value: len(value) + _ENTRY_OVERHEAD)


@dataclass(frozen=True)
class Cache:
    """Bytes by name. All scopes share the memory, and none can see another's entries."""

    scope: tuple[Hashable, ...] = ()
    store: LRUCache[Hashable, bytes] = field(default_factory=_store)

    def within(self, *scope: Hashable) -> "Cache":
        return Cache(self.scope + scope, self.store)

    def get(self, name: str) -> bytes | None:
        return self.store.get((self.scope, name))

    def put(self, name: str, value: bytes) -> None:
        if len(value) < CACHE_BYTES // 2:
            self.store[self.scope, name] = value


def pack(content: bytes) -> bytes:
    return zlib.compress(content, 1)


class Blobs(Mapping[str, bytes]):
    """Blobs by hash. They stay compressed until the analysis reads them, which keeps the server small."""

    def __init__(self) -> None:
        self.packed: dict[str, bytes] = {}
        self.missed: set[str] = set()  # asked for, and not here

    def __getitem__(self, blob: str) -> bytes:
        if blob not in self.packed:
            self.missed.add(blob)
        return zlib.decompress(self.packed[blob])

    def __contains__(self, blob: object) -> bool:
        return blob in self.packed

    def __iter__(self) -> Iterator[str]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)
