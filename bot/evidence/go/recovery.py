"""Rewrites what the grammar lacks, so that an expression is lost and not its file.

Go 1.26's `new(value)` and generic methods lose nothing. Any other code that does not parse is replaced by a call of
`_`, which no real program has, with the names that it held as arguments:

    limit := size ?? defaults.Size(&spec)        limit := _(size,defaults.Size,&spec)

The functions that it named are then still reached, and its value is not known. Every rewrite keeps the length and the
lines, so that offsets into the file stay true.
"""

import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Language, Node, Parser

from bot.evidence.go import nodes as go

LOST = "_"
LOST_WITH_EFFECTS = "__"
"""The lost code did more than use names: it returned, declared, built a value or went on from a call's result."""

ATTEMPTS = 24  # parses of one file

_LANGUAGE = Language(tree_sitter_go.language())
_LONGEST_TYPE = 512  # bytes that are tried as the type in `new(T)`
_TEXT = rb"//[^\n]*|/\*.*?\*/|`[^`]*`|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'"
_NEW = re.compile(rb"(?<![\w.])new\(")
_STARTS_TYPE = re.compile(rb"[\s*(]*(?:\[|<-|(?:map|struct|chan|interface|func)\b)")
_GENERIC_METHOD = re.compile(rb"^(func \([^()\n]*\) \w+)(\[[^()\n]*\])(?=\()", re.MULTILINE)
_NAMES = re.compile(_TEXT + rb"|(&\s*)?\b([^\W\d]\w*(?:\.\w+)*)(\s*(?:[-+*/|&]?=(?![=>])|<-))?", re.DOTALL)
_EFFECTS = re.compile(rb"\breturn\b|:=|\{|[)\]]\s*\.|\.\s|\]\s*=")
_BEFORE_VALUE = re.compile(rb"(?::=|[^=!<>]=(?!=)|\breturn\b|\bif\b|\w:)\s*")
_KEYWORDS = re.compile(
    rb"break|case|chan|const|continue|default|defer|else|fallthrough|for|func|go|goto|if|import|interface|map|package"
    rb"|range|return|select|struct|switch|type|var"
)
_BRACKETED = ("argument_list", "block", "literal_value", "parenthesized_expression")
_DECLARATIONS = ("source_file", "function_declaration", "method_declaration", "type_declaration")


def parse_leniently(source: bytes) -> tuple[bytes, Node]:
    """Return the source as it was rewritten, and its syntax tree. That still has an error if no rewrite helped."""
    root = _parse(source)
    if not root.has_error:
        return source, root
    source = _GENERIC_METHOD.sub(lambda found: found[1] + b" " * len(found[2]), _NEW.sub(_renamed_new, source))
    root = _parse(source)
    return _confined(source, root) or (source, root)


def _confined(source: bytes, root: Node) -> tuple[bytes, Node] | None:
    """Return the source with a stand-in for each piece that does not parse. None unless that leaves no error."""
    attempts = ATTEMPTS
    while root.has_error:
        for start, end in _ranges_around(first_error(root), source):
            stand_in = _stand_in(source[start:end])
            if stand_in is None:
                continue
            attempts -= 1
            if attempts < 0:
                return None
            rewritten = source[:start] + stand_in + source[end:]
            tree = _parse(rewritten)
            if not tree.has_error or first_error(tree).start_byte > end:
                source, root = rewritten, tree
                break
        else:
            return None
    return source, root


def first_error(node: Node) -> Node:
    """Return the first node that is an error, or that the parser had to make up."""
    while not node.is_error:
        broken = next((child for child in node.children if child.has_error), None)
        if broken is None:
            break
        node = broken
    return node


def _parse(source: bytes) -> Node:
    return Parser(_LANGUAGE).parse(source).root_node


def _renamed_new(found: re.Match[bytes]) -> bytes:
    """Give `new` another name unless it takes a type, which the grammar allows only there. It is then a plain call."""
    rest = found.string[found.end() : found.end() + _LONGEST_TYPE]
    end = _closing_parenthesis(rest) if _STARTS_TYPE.match(rest) else None
    is_type = end and not _parse(b"package p\nvar _ " + rest[:end].strip() + b"\n").has_error
    return found[0] if is_type else go.NEW_VALUE.encode() + b"("


def _closing_parenthesis(text: bytes) -> int | None:
    depth = 0
    for found in re.finditer(rb"[()]", text):
        depth += 1 if found[0] == b"(" else -1
        if depth < 0:
            return found.start()
    return None


def _ranges_around(error: Node, source: bytes) -> list[tuple[int, int]]:
    """Return the pieces of code that may hold all that is wrong, the shortest first."""
    ranges = set(_ranges_on_line(error, source))
    node = error.parent
    while node and node.type not in _DECLARATIONS:
        inset = 1 if node.type in _BRACKETED else 0
        ranges.add((node.start_byte + inset, node.end_byte - inset))
        node = node.parent
    return sorted(ranges, key=lambda found: (found[1] - found[0], found))


def _ranges_on_line(error: Node, source: bytes) -> Iterator[tuple[int, int]]:
    """Yield the error's line, and the value on it. The parser often ends an expression before what it cannot read."""
    start = source.rfind(b"\n", 0, error.start_byte) + 1
    line = source[start:].partition(b"\n")[0].rstrip(b" \t\r,{")
    if line.startswith((b"func", b"type", b"import", b"package")):
        return
    yield start, start + len(line)
    if found := _BEFORE_VALUE.search(line):
        yield start + found.end(), start + len(line)


def _stand_in(lost: bytes) -> bytes | None:
    """Return the call that replaces some code. None if its brackets are not balanced, or the call does not fit."""
    code = re.sub(_TEXT, b" ", lost, flags=re.DOTALL)
    if b"\nfunc " in code or any(code.count(pair[:1]) != code.count(pair[1:]) for pair in (b"()", b"[]", b"{}")):
        return None
    names: dict[bytes, None] = {}
    for address, name, assigned in _NAMES.findall(lost):
        if name and not _KEYWORDS.fullmatch(name):
            names[b"&" + name if address or assigned else name] = None
    callee = LOST_WITH_EFFECTS if _EFFECTS.search(code) else LOST
    call = callee.encode() + b"(" + b"\n" * lost.count(b"\n") + b",".join(names) + b")"
    return call.ljust(len(lost)) if len(call) <= len(lost) else None
