"""A fix as a patch that `git apply` takes."""

import difflib
import re
from collections.abc import Iterator, Mapping

from bot.trees.tree import Tree

_ODD = re.compile(rb'[^ -~]|["\\]')


def unified(tree: Tree, files: Mapping[str, bytes | None]) -> str:
    """Return the patch that turns the tree's files into these. Bytes that are not UTF-8 are held as surrogates."""
    lines: list[str] = []
    for path in sorted(files):
        lines.extend(_patch(tree, path, files[path]))
    return "".join(lines)


def lines_of(content: bytes) -> list[str]:
    """Return the lines with their ends. Only a line feed ends a line, as in git."""
    return re.findall(r"[^\n]*\n|[^\n]+", content.decode(errors="surrogateescape"))


def _patch(tree: Tree, path: str, new: bytes | None) -> Iterator[str]:
    old = tree.read(path) if path in tree.entries else None
    before, after = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield f"diff --git {before} {after}\n"
    if old is None or new is None:
        yield f"{'new' if old is None else 'deleted'} file mode 100644\n"
    names = "/dev/null" if old is None else before, "/dev/null" if new is None else after
    for line in difflib.unified_diff(lines_of(old or b""), lines_of(new or b""), *names):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(path: str) -> str:
    raw = path.encode(errors="surrogateescape")
    return f'"{_ODD.sub(lambda odd: _octal(odd[0]), raw).decode()}"' if _ODD.search(raw) or " " in path else path


def _octal(byte: bytes) -> bytes:
    return b"\\%03o" % byte[0]
