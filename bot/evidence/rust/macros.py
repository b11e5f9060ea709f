"""Macro bodies, which the grammar leaves as bare tokens."""

import re

from tree_sitter import Node

from bot.evidence.rust.ir import Expr, Type

INERT = frozenset(
    {"trace", "debug", "info", "warn", "error", "event", "span", "info_span", "debug_span", "trace_span"}
    | {"print", "println", "eprint", "eprintln", "write", "writeln", "panic", "unreachable", "todo", "unimplemented"}
    | {"anyhow", "bail", "ensure", "whatever", "assert", "assert_eq", "debug_assert", "matches", "formatdoc"}
)
"""Macros that only print or test their arguments."""

SELECTS = frozenset({"select", "select_biased"})

# A word, with the dot before it and the bracket after it. `.$` is a method whose name the macro is given.
_MARKED_WORD = re.compile(rb'//[^\n]*|"(?:[^"\\]|\\.)*+"|(\.\s*\$|\.?)\s?([A-Za-z_]\w*)(\s*(?:\(|::\s*<))?', re.DOTALL)
_CALLED = re.compile(rb"\b([A-Za-z_]\w*)\(")


def opaque(source: bytes, line: int) -> Expr:
    """Code that is not understood, as its words. A call reads `name(`, and a method call `.name(`."""
    words: dict[str, None] = {}
    for dot, word, bracket in _MARKED_WORD.findall(source):
        if word:
            name = "$" if dot.endswith(b"$") else word.decode()
            words[("." if dot else "") + name + ("(" if bracket else "")] = None
    return Expr("opaque", type=Type(tuple(words)), line=line, source=source[:160].partition(b"\n")[0])


def mentions(source: bytes) -> Expr:
    """The functions that a log line or an assertion calls."""
    return Expr("mention", type=Type(tuple(name.decode() for name in _CALLED.findall(source))))


def split(tokens: list[Node], macro: str = "") -> list[list[Node]]:
    """The pieces between separators, leaving whole a turbofish and a closure's parameters."""
    pieces: list[list[Node]] = [[]]
    angles, in_parameters, previous = 0, False, ""
    for token in tokens:
        kind, piece = token.type, pieces[-1]
        if kind == "<" and (angles or previous == "::"):
            angles += 1
        elif angles and kind in (">", ">>"):
            angles = max(0, angles - len(kind))
        elif kind == "|" and (in_parameters or not piece or previous == "(" or piece[-1].text == b"move"):
            in_parameters = not in_parameters
        after_arrow, previous = previous == "=>", kind
        if kind in (",", ";", "=>") and not angles and not in_parameters:
            pieces.append([])
        elif macro in SELECTS and after_arrow and (token.text or b"").startswith(b"{"):
            pieces += [[token], []]  # a block needs no comma after it
        elif not (macro in SELECTS and not piece and token.text in (b"if", b"else") and not after_arrow):
            piece.append(token)
    return [piece for piece in pieces if piece]
