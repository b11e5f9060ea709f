"""Files at one revision, as plain data."""

import hashlib
import json
import posixpath
from bisect import bisect_left
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bot.base import limits
from bot.base.limits import Unreadable
from bot.base.memo import Memo

_LINK_HOPS = 40


class Entry(NamedTuple):
    blob: str  # git's hash of the content, or of a link's target
    size: int
    link: bool = False


def blob_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def decode(content: bytes) -> str:
    """Text with no BOM and with plain line ends. Lines keep their numbers. YAML's encodings are JSON's."""
    text = content.decode(json.detect_encoding(content), "replace")
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


@dataclass(frozen=True)
class Tree:
    """`blobs` need only hold the files that `bot.trees.inputs` names."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    submodules: Mapping[str, str] = field(default_factory=dict)  # the commit of each, by path
    memo: Memo = field(default_factory=Memo, init=False, repr=False, compare=False)  # see `memoized`

    def edited(self, files: Mapping[str, bytes | None]) -> "Tree":
        """This tree with these files written, or for None, deleted."""
        entries, blobs = dict(self.entries), {}
        for path, content in files.items():
            if content is None:
                entries.pop(path, None)
            else:
                entries[path] = Entry(blob_hash(content), len(content))
                blobs[entries[path].blob] = content
        return Tree(entries, ChainMap(blobs, self.blobs), self.submodules)  # type: ignore[arg-type]

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self.entries)

    def differences(self, other: "Tree") -> frozenset[str]:
        return frozenset(path for path, _ in self.entries.items() ^ other.entries.items())

    def fingerprint(self, paths: Iterable[str]) -> str | None:
        """Return a digest of these files' names and content. None if one is too large, or its content is not here."""
        found = []
        for path in sorted(paths):
            entry = real = self.entries.get(path)
            if entry and entry.link:
                real = self.entries.get(self.resolve(path) or "")
            if real and (real.size > limits.FILE_BYTES or real.blob not in self.blobs):
                return None
            found.append((path, entry and entry.blob, real and real.blob))
        return hashlib.sha256(ascii(found).encode()).hexdigest()

    def resolve(self, path: str) -> str | None:
        """The path after symlinks, whether or not anything is there. None if it leaves the tree or loops."""
        done: list[str] = []
        todo, hops = path.split("/")[::-1], 0
        while todo:
            part = todo.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif part not in ("", "."):
                entry = self.entries.get("/".join([*done, part]))
                if entry is None or not entry.link:
                    done.append(part)
                    continue
                target, hops = decode(self.blobs.get(entry.blob, b"/")), hops + 1
                if target.startswith("/") or hops > _LINK_HOPS:
                    return None
                todo.extend(target.split("/")[::-1])
        return "/".join(done)

    def below(self, folder: str) -> list[str]:
        """The entries below a folder, links not followed. The root is ""."""
        if not folder:
            return self.paths
        return self.paths[bisect_left(self.paths, folder + "/") : bisect_left(self.paths, folder + "0")]

    def walk(self, folder: str) -> dict[str, str]:
        """Each file below a folder, by its name there, to its path after symlinks. A broken link maps to itself."""
        found: dict[str, str] = {}
        todo: list[tuple[str, str, tuple[str, ...]]] = [("", folder, (folder,))]
        for _ in range(limits.SUBCHARTS):
            if not todo:
                return found
            prefix, current, trail = todo.pop()
            for path in self.below(current):
                name = prefix + path[len(current) :].lstrip("/")
                real = self.resolve(path) if self.entries[path].link else path
                if real is not None and real in self.entries:
                    found[name] = real
                elif real is None or not self.below(real):
                    found[name] = path
                elif not any(f"{seen}/".startswith(f"{real}/".lstrip("/")) for seen in trail):
                    todo.append((name + "/", real, (*trail, real)))
        raise Unreadable(f"it links to more than {limits.SUBCHARTS} folders")

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> bytes:
        real = path if path in self.entries and not self.entries[path].link else self.resolve(path)
        if real is None:
            raise Unreadable("it is a link that loops or leads out of the repository")
        if real not in self.entries:
            raise Unreadable("it does not exist" if real == posixpath.normpath(path) else "it is a broken link")
        entry = self.entries[real]
        if entry.size > limit:
            raise Unreadable(f"it is larger than the limit of {limit >> 20} MiB")
        try:
            return self.blobs[entry.blob]
        except KeyError:
            raise Unreadable("its content is not available") from None

    def text(self, path: str) -> str:
        return decode(self.read(path))
