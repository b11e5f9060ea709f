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
    """Return code that is not understood, as its words. A call reads `name(`, and a method call `.name(`."""
    words: dict[str, None] = {}
    for dot, word, bracket in _MARKED_WORD.findall(source):
        if word:
            name = "$" if dot.endswith(b"$") else word.decode()
            words[("." if dot else "") + name + ("(" if bracket else "")] = None
    return Expr("opaque", type=Type(tuple(words)), line=line, source=source[:160].partition(b"\n")[0])


def mentions(source: bytes) -> Expr:
    """Return the functions that a log line or an assertion calls."""
    return Expr("mention", type=Type(tuple(name.decode() for name in _CALLED.findall(source))))


def split(tokens: list[Node], macro: str = "") -> list[list[Node]]:
    """Return the pieces between separators, leaving whole a turbofish and a closure's parameters."""
    pieces: list[list[Node]] = [[]]
    is_select = macro in SELECTS
    open_angles = 0
    in_parameters = False
    previous = ""
    for token in tokens:
        kind, piece = token.type, pieces[-1]
        if kind in ("<", ">", ">>"):
            open_angles = _open_angles_after(kind, previous, open_angles)
        elif kind == "|" and (in_parameters or _closure_may_start(piece, previous)):
            in_parameters = not in_parameters
        if kind in (",", ";", "=>") and not open_angles and not in_parameters:
            pieces.append([])
        elif is_select:
            _add_select_token(pieces, token, after_arrow=previous == "=>")
        else:
            piece.append(token)
        previous = kind
    return [piece for piece in pieces if piece]


def _open_angles_after(bracket: str, previous: str, open_angles: int) -> int:
    """Return how many angle brackets are then open. Outside a turbofish, `<` is a comparison."""
    if bracket != "<":
        return max(0, open_angles - len(bracket))
    return open_angles + 1 if open_angles or previous == "::" else 0


def _closure_may_start(piece: list[Node], previous: str) -> bool:
    """Return whether a `|` here opens a closure's parameters. Elsewhere it is an operator."""
    return not piece or previous == "(" or piece[-1].text == b"move"


def _add_select_token(pieces: list[list[Node]], token: Node, after_arrow: bool) -> None:
    """Add a token of `select!`, whose arms read `pattern = future, if guard => body`, or `else => body`."""
    if after_arrow and (token.text or b"").startswith(b"{"):
        pieces += [[token], []]  # a block needs no comma after it
        return
    is_arm_keyword = not pieces[-1] and not after_arrow and token.text in (b"if", b"else")
    if not is_arm_keyword:
        pieces[-1].append(token)
