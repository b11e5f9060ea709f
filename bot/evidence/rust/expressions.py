"""Turns the syntax of a function's body into `Expr`."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from bot.evidence.rust import macros
from bot.evidence.rust.attributes import is_test
from bot.evidence.rust.budget import FRAGMENT_BYTES, Budget
from bot.evidence.rust.grammar import COMMENTS, children, parse, path_of, text, type_arguments, type_of
from bot.evidence.rust.ir import NOTHING, Expr, Type

DEPTH = 110
_QUOTED_BYTES = 160
_ESCAPE = re.compile(r"\\(?:\n\s*|(.))")
_WAITS = re.compile(rb"await|block_on")
_ITEMS = re.compile(r"\w+_item|use_declaration|macro_definition|extern_crate_declaration")
_WRAPPERS = frozenset({"try_expression", "parenthesized_expression", "else_clause", "unsafe_block"})
_PLAIN = {
    "await_expression": "await",
    "async_block": "async",
    "return_expression": "return",
    "break_expression": "jump",
    "continue_expression": "jump",
    "tuple_expression": "tuple",
    "array_expression": "list",
    "index_expression": "index",
}


class Lowering:
    """Reads one piece of source. `declared` gathers the items that it finds among statements."""

    def __init__(self, source: bytes, budget: Budget, first_line: int = 1, depth: int = 0) -> None:
        self.declared: list[Node] = []
        self.source = source
        self.budget = budget
        self._first_line = first_line
        self._depth = depth

    def expr(self, node: Node | None) -> Expr:
        """Return the node as an `Expr`. What is nested too deep, or did not parse, is opaque."""
        if node is None:
            return NOTHING
        kind = node.type
        if kind in ("identifier", "self"):
            return Expr("path", (), "", Type((text(node),)), self._line(node))
        if self._depth >= DEPTH or kind == "ERROR":
            return self.opaque(node)
        self._depth += 1
        if handler := _HANDLERS.get(kind):
            found = handler(self, node)
        else:
            parts = tuple([self.expr(child) for child in children(node)])
            found = parts[-1] if parts and kind in _WRAPPERS else Expr(_PLAIN.get(kind, "other"), parts)
        self._depth -= 1
        return found

    def pattern(self, node: Node | None, depth: int = 0, op: str = "bind") -> Expr:
        """Return the node as a pattern. `op` is what its variables become: "bind", or "mut" below a `mut`."""
        if node is None or depth > 20:
            return NOTHING
        kind, field = node.type, node.child_by_field_name
        if kind in ("identifier", "self", "shorthand_field_identifier"):
            return Expr("variant", type=type_of(node)) if text(node)[:1].isupper() else Expr(op, name=text(node))
        if kind in ("string_literal", "boolean_literal", "integer_literal"):
            return self.expr(node)
        if kind in ("scoped_identifier", "macro_invocation"):
            return Expr("variant", type=type_of(node))
        if _is_mutable(node):
            op = "mut"
        if kind == "parameter":
            return Expr("same", (self.pattern(field("pattern"), depth + 1, op),), type=type_of(field("type")))
        if kind == "field_pattern":
            return Expr("init", (self.pattern(field("pattern") or field("name"), depth + 1, op),), text(field("name")))
        return self._compound_pattern(node, depth, op)

    def _compound_pattern(self, node: Node, depth: int, op: str) -> Expr:
        """Return a pattern that holds others: a struct, a tuple, a variant, or several for one value."""
        kind, named = node.type, node.child_by_field_name("type")
        inner = [child for child in node.children if (child.is_named and child != named) or child.type == "_"]
        inner = [child for child in inner if child.type not in (*COMMENTS, "mutable_specifier")]
        parts = tuple(self.pattern(child, depth + 1, op) for child in inner)
        if kind == "struct_pattern":
            return Expr("struct", parts, type=type_of(named))
        if kind not in ("tuple_pattern", "tuple_struct_pattern"):
            return Expr("same", parts)
        if any(child.type == "remaining_field_pattern" for child in inner[:-1]):
            return Expr("other", parts)  # what follows `..` has no known position
        return Expr("variant", parts, type=type_of(named)) if named else Expr("tuple", parts)

    def opaque(self, node: Node) -> Expr:
        return macros.opaque(node.text or b"", self._line(node))

    def _line(self, node: Node) -> int:
        return node.start_point[0] + self._first_line

    def _quote(self, node: Node, focus: Node) -> bytes:
        """Return the node's source, to show to people. That of a long node starts at `focus`."""
        start = node.start_byte if node.end_byte - node.start_byte <= _QUOTED_BYTES else focus.start_byte
        return self.source[start : min(node.end_byte, start + _QUOTED_BYTES)]

    def _block(self, node: Node) -> Expr:
        """Return a block whose last part is its value: `NOTHING` after a final semicolon."""
        parts: list[Expr] = []
        attributes: list[Node] = []
        ended = True
        for child in children(node):
            kind = child.type
            if kind == "attribute_item":
                attributes.append(child)
                continue
            if _ITEMS.fullmatch(kind):
                self.declared += [*attributes, child]
            elif not is_test(map(text, attributes)):
                statement = kind == "expression_statement"
                parts.append(self.expr(child.named_child(0) if statement else child))
                ended = self.source[child.end_byte - 1 : child.end_byte] == b";"
            attributes = []
        return Expr("block", (*parts, NOTHING) if ended else tuple(parts))

    def _let(self, node: Node) -> Expr:
        field = node.child_by_field_name
        pattern = self.pattern(field("pattern"), op="mut" if _is_mutable(node) else "bind")
        value = self.expr(field("value"))
        if otherwise := field("alternative"):
            value = Expr("block", (self.expr(otherwise), value))
        return Expr("let", (pattern, value), "else" if otherwise else "", type_of(field("type")))

    def _unary(self, node: Node) -> Expr:
        operand = self.expr(node.named_children[-1])
        return Expr("not", (operand,)) if node.children[0].type == "!" else operand

    def _binary(self, node: Node) -> Expr:
        field = node.child_by_field_name
        return Expr("binary", (self.expr(field("left")), self.expr(field("right"))), text(field("operator")))

    def _let_chain(self, node: Node) -> Expr:
        chain, *rest = [self.expr(child) for child in children(node)]
        if len(rest) + self._depth >= DEPTH:
            return self.opaque(node)
        for test in rest:
            chain = Expr("binary", (chain, test), "&&")
        return chain

    def _number(self, node: Node) -> Expr:
        return Expr("number", name=text(node))

    def _if(self, node: Node) -> Expr:
        field = node.child_by_field_name
        taken = Expr("block", (self.expr(field("condition")), self.expr(field("consequence"))))
        return Expr("branch", (taken, self.expr(field("alternative"))))

    def _loop(self, node: Node) -> Expr:
        field = node.child_by_field_name
        head = self.expr(field("condition"))
        if node.type == "for_expression":
            head = Expr("let", (self.pattern(field("pattern")), Expr("index", (self.expr(field("value")),))))
        return Expr("block", (head, self.expr(field("body")), NOTHING), "loop")

    def _match(self, node: Node) -> Expr:
        arms = []
        for arm in children(node.child_by_field_name("body")):
            head = arm.child_by_field_name("pattern")
            if head is None:
                arms.append(Expr("arm", (NOTHING, self.opaque(arm))))
                continue
            body = (self.expr(head.child_by_field_name("condition")), self.expr(arm.child_by_field_name("value")))
            arms.append(Expr("arm", (self.pattern(head.child(0)), Expr("block", body)), line=self._line(arm)))
        return Expr("match", (self.expr(node.child_by_field_name("value")), *arms))

    def _closure(self, node: Node) -> Expr:
        field = node.child_by_field_name
        listed = field("parameters")
        patterns = [self.pattern(one) for one in (listed.children if listed else ()) if one.type not in ("|", ",")]
        return Expr("closure", (*patterns, self.expr(field("body"))), type=type_of(field("return_type")))

    def _call(self, node: Node) -> Expr:
        callee = whole = node.child_by_field_name("function") or node
        arguments = [self.expr(child) for child in _values(node.child_by_field_name("arguments"))]
        generics: tuple[Type, ...] = ()
        if callee.type == "generic_function":
            generics = type_arguments(callee.child_by_field_name("type_arguments"))
            callee = callee.child_by_field_name("function") or callee
        name = callee.child_by_field_name("field")
        if name is None:
            return Expr("call", (self.expr(whole), *arguments), "", Type(), self._line(node), self._quote(node, node))
        parts = (self.expr(callee.child_by_field_name("value")), *arguments)
        return Expr("method", parts, text(name), Type((), generics), self._line(name), self._quote(node, name))

    def _path(self, node: Node) -> Expr:
        generics: tuple[Type, ...] = ()
        if node.type == "generic_function":
            generics = type_arguments(node.child_by_field_name("type_arguments"))
            node = node.child_by_field_name("function") or node
        owner = type_of(node.child_by_field_name("path"))
        path = path_of(node) or ("", text(node.child_by_field_name("name")))
        return Expr("path", (), "", Type(path, generics), self._line(node), self._quote(node, node), owner)

    def _field(self, node: Node) -> Expr:
        field = node.child_by_field_name
        return Expr("field", (self.expr(field("value")),), text(field("field")))

    def _struct(self, node: Node) -> Expr:
        inits = []
        for init in _values(node.child_by_field_name("body")):
            name = init.child_by_field_name("field")
            value = self.expr(init.child_by_field_name("value") or (children(init) or [init])[-1])
            base = init.type == "base_field_initializer"
            label = ".." if base else text(name or init)
            inits.append(Expr("init", (value,), label, Type(), self._line(init), self._quote(init, init)))
        named = type_of(node.child_by_field_name("name"))
        return Expr("struct", tuple(inits), "", named, self._line(node), self._quote(node, node))

    def _assign(self, node: Node) -> Expr:
        sides = (self.expr(node.child_by_field_name("left")), self.expr(node.child_by_field_name("right")))
        return Expr("assign", sides, line=self._line(node), source=self._quote(node, node))

    def _text(self, node: Node) -> Expr:
        written = text(node)
        content = written[written.find('"') + 1 : written.rfind('"')] if '"' in written else written
        if node.type == "string_literal" and "\\" in content:
            content = _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1] or "", content)
        return Expr("text", (), content, Type(), self._line(node), self._quote(node, node))

    def _operand(self, node: Node) -> Expr:
        return self.expr(node.child_by_field_name("value"))

    def _macro(self, node: Node) -> Expr:
        """A macro's body is bare tokens. Most are a list of expressions, which are parsed again as such."""
        name = "".join(path_of(node.child_by_field_name("macro"))[-1:])
        tokens = node.named_children[-1]
        if name == "matches" and (test := self._matches(_tokens(tokens))):
            return test
        if name in macros.INERT and not _WAITS.search(self.source, tokens.start_byte, tokens.end_byte):
            return macros.mentions(tokens.text or b"")
        if name == "json":
            return self._json(_tokens(tokens))
        parts = tuple(self._fragment(piece, name) for piece in macros.split(_tokens(tokens), name))
        if name == "vec":
            return Expr("list", parts)
        return Expr("macro", parts, name, Type(), self._line(node), self._quote(node, node))

    def _matches(self, tokens: list[Node]) -> Expr | None:
        """Return `matches!(value, pattern)` as the `match` that it stands for."""
        pieces = macros.split(tokens)
        if len(pieces) != 2:
            return None
        value, pattern = (self.source[piece[0].start_byte : piece[-1].end_byte] for piece in pieces)
        source = b"fn f(){match %b {%b => true, _ => false}}" % (value, pattern)
        body = _function_body(source, self.budget)
        return body and Lowering(source, self.budget, self._line(tokens[0]), self._depth + 10).expr(body).parts[0]

    def _fragment(self, tokens: list[Node], macro: str = "") -> Expr:
        """Return one argument of a macro, parsed again as the body of a function. It is opaque if that fails."""
        if not tokens:
            return NOTHING
        if len(tokens) == 1 and tokens[0].type != "token_tree":
            return self.expr(tokens[0])
        written, line = self.source[tokens[0].start_byte : tokens[-1].end_byte], self._line(tokens[0])
        binds = macro in macros.SELECTS and any(token.type == "=" for token in tokens)
        declares = tokens[0].text == b"let"
        if binds:  # `pattern = future`
            source = b"fn f(){let %b;}" % written
        elif declares:
            source = b"fn f(){%b;}" % written
        else:
            source = b"fn f(){%b\n}" % written
        body = _function_body(source, self.budget)
        if body is None:
            return macros.opaque(written, line)
        # Each macro inside another is parsed once more, so such nesting is kept shallow.
        inner = Lowering(source, self.budget, line, self._depth + 10)
        block = inner.expr(body)
        self.declared += inner.declared
        return block.parts[0] if block.parts and (binds or declares or len(block.parts) == 1) else block

    def _json(self, tokens: list[Node], depth: int = 0) -> Expr:
        """Return the body of `json!`, with objects as structs that have no type, and arrays as lists."""
        opening = tokens[0].child(0) if len(tokens) == 1 and tokens[0].type == "token_tree" else None
        if opening is None or opening.type == "(" or depth > 20:
            return self._fragment(tokens)
        pieces = macros.split(_tokens(tokens[0]))
        if opening.type == "[":
            return Expr("list", tuple(self._json(piece, depth + 1) for piece in pieces))
        inits = []
        for piece in pieces:
            colon = next((at for at, token in enumerate(piece) if token.type == ":"), 0)
            key, value = self._fragment(piece[:colon]), self._json(piece[colon + 1 :], depth + 1)
            quoted = self.source[piece[0].start_byte : piece[-1].end_byte][:_QUOTED_BYTES]
            parts = (value,) if key.op == "text" else (Expr("block", (key, value)),)
            inits.append(Expr("init", parts, key.name, Type(), self._line(piece[0]), quoted))
        return Expr("struct", tuple(inits), "", Type(), self._line(tokens[0]), self._quote(tokens[0], tokens[0]))


def _is_mutable(node: Node) -> bool:
    return any(child.type == "mutable_specifier" for child in node.named_children)


def _function_body(source: bytes, budget: Budget) -> Node | None:
    """Return the body of the one function in `source`, or None if it is too long or does not parse."""
    if len(source) >= FRAGMENT_BYTES:
        return None
    root = parse(source, budget)
    return None if root.has_error else root.named_children[0].child_by_field_name("body")


def _tokens(tree: Node) -> list[Node]:
    return [token for token in tree.children[1:-1] if token.type not in COMMENTS]


def _values(node: Node | None) -> Iterator[Node]:
    return (child for child in children(node) if child.type != "attribute_item")


_HANDLERS: dict[str, Callable[[Lowering, Node], Expr]] = {
    "block": Lowering._block,
    "let_declaration": Lowering._let,
    "let_condition": Lowering._let,
    "if_expression": Lowering._if,
    "for_expression": Lowering._loop,
    "while_expression": Lowering._loop,
    "loop_expression": Lowering._loop,
    "unary_expression": Lowering._unary,
    "binary_expression": Lowering._binary,
    "let_chain": Lowering._let_chain,
    "integer_literal": Lowering._number,
    "match_expression": Lowering._match,
    "closure_expression": Lowering._closure,
    "call_expression": Lowering._call,
    "scoped_identifier": Lowering._path,
    "generic_function": Lowering._path,
    "field_expression": Lowering._field,
    "struct_expression": Lowering._struct,
    "assignment_expression": Lowering._assign,
    "string_literal": Lowering._text,
    "raw_string_literal": Lowering._text,
    "boolean_literal": Lowering._text,
    "reference_expression": Lowering._operand,
    "type_cast_expression": Lowering._operand,
    "macro_invocation": Lowering._macro,
}
