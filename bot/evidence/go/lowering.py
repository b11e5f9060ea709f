"""Lowers tree-sitter's syntax tree to the few kinds of node in `nodes`.

Local names are resolved on the way. Any other name needs the rest of the package, and is left to `packages`.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from sys import intern
from typing import Any

from tree_sitter import Node

from bot.evidence.go import nodes as go
from bot.evidence.go.scopes import Scopes

DEPTH = 100

_PLURAL = re.compile(rb"\+(?:kubebuilder:resource:(?:\S*,)?path|resourceName)=\"?(\w+)")
# These hold a subcommand's code, in cobra and urfave/cli.
_COMMAND_FIELDS = ("Run", "RunE", "PreRun", "PreRunE", "PostRun", "PostRunE", "Action")
_INHERITED_FIELDS = ("PersistentPreRun", "PersistentPreRunE", "PersistentPostRun", "PersistentPostRunE")
_NOTABLE_PREFIXES = ("/", "KUBERNETES_SERVICE_HOST", "https://kubernetes.default", "%s/api")  # for Body.texts
_LONGEST_STRING = 256
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})

_OPAQUE = go.Expr()
_OVERWRITTEN = go.Overwritten()
_CONSTANTS = {name: go.Name(name) for name in ("nil", "true", "false")}
# The kinds of syntax node that stand for their only child.
_WRAPPERS = frozenset(
    {"parenthesized_expression", "parenthesized_type", "pointer_type", "variadic_argument", "literal_element"}
    | {"negated_type", "expression_statement", "defer_statement", "type_elem", "type_constraint"}
)


def lower(root: Node, source: bytes, file: go.File, *, skip_bodies: bool) -> None:
    """Fill `file` from the syntax tree of `source`."""
    _Lowering(source, file, skip_bodies).read_file(root)
    _share_empty_lists(file)


def _share_empty_lists(file: go.File) -> None:
    """Most variables are parameters, whose empty lists would take a tenth of the file's memory."""
    empty: list[Any] = []
    for variable in file.variables:
        if not variable.values:
            variable.values = variable.branches = empty
        variable.methods = variable.methods or empty


def _children(node: Node | None) -> list[Node]:
    """Return the children that are neither punctuation nor comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def _line(node: Node) -> int:
    return node.start_point[0] + 1


class _Lowering:
    """A visitor, with a method for each kind of syntax node that matters, named `on_` and the kind.

    Each returns the node's expression, if it is one, and records calls, literals and assignments in `function`.
    """

    def __init__(self, source: bytes, file: go.File, skip_bodies: bool) -> None:
        self.source, self.file, self.skip_bodies = source, file, skip_bodies
        self.function = go.Function("init", go.Span(1, 0, 0), go.Body())  # the one that is being read
        file.functions.append(self.function)
        self.scopes = Scopes(file)
        self.branches = self.scopes.branches
        self.depth = 0
        self.named_results: tuple[go.Expr, ...] = ()  # of the function that is being read
        self.plural: str | None = None  # from a marker above the declaration that comes next
        # A name that is only called or selected from, and a type such as `pkg.Name`, mean the same all over the file.
        self.plain_names: dict[str, go.Name] = {}
        self.qualified_types: dict[str, go.Select] = {}

    def read_file(self, root: Node) -> None:
        for node in root.named_children:
            if node.type != "comment":
                self.read(node)
                self.plural = None
            elif found := _PLURAL.search(self.source, node.start_byte, node.end_byte):
                self.plural = found[1].decode()

    def read(self, node: Node | None) -> go.Expr:
        """Return the node's expression, which is opaque if it has none. A kind with no method has its children read."""
        if node is None:
            return _OPAQUE
        if self.depth >= DEPTH:
            self.file.fault = _line(node), f"it nests deeper than {DEPTH} levels"
            return _OPAQUE
        kind, result = node.type, None
        self.depth += 1
        if handler := _HANDLERS.get(kind):
            result = handler(self, node)
        elif kind in _CONSTANTS:
            result = _CONSTANTS[kind]
        else:
            values = self.read_children(node)
            if len(values) == 1 and kind in _WRAPPERS:
                result = values[0]
        self.depth -= 1
        return result or _OPAQUE

    def read_field(self, node: Node, name: str) -> go.Expr:
        return self.read(node.child_by_field_name(name))

    def read_list(self, node: Node, name: str) -> tuple[go.Expr, ...]:
        """Return an expression for each item of the list in this field, such as a call's arguments."""
        listed = node.child_by_field_name(name)
        return tuple([self.read(item) for item in listed.named_children if not item.is_extra]) if listed else ()

    def read_children(self, node: Node) -> list[go.Expr]:
        return [self.read(child) for child in node.named_children if not child.is_extra]

    def text(self, node: Node | None) -> str:
        return intern(self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")) if node else ""

    def field_text(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def names(self, node: Node) -> list[str]:
        """Return the names that a declaration lists, as `a` and `b` in `a, b int`."""
        return [self.text(name) for name in node.children_by_field_name("name") if name.is_named]

    def span(self, first: Node, last: Node) -> go.Span:
        return go.span(first.start_point[0] + 1, first.start_byte, last.end_byte, self.branches.current)

    def store(self, target: go.Expr, value: go.Expr, node: Node) -> None:
        """Record an assignment. One to an element counts for the whole container."""
        is_indirect = isinstance(target, go.Index) or self.source.startswith(b"*", node.start_byte)
        while isinstance(target, go.Index):
            target = target.operand
        if isinstance(target, go.Local):
            variable = self.file.variables[target.index]
            variable.values.append(value)
            variable.branches.append(self.branches.current)
            variable.is_filled |= is_indirect or node.type == "send_statement"
        elif isinstance(target, go.Name | go.Select):
            self.function.body.assignments.append(go.Assignment(target, value, self.span(node, node)))

    # Declarations

    def on_package_clause(self, node: Node) -> None:
        """The name is known already, and must not count as a mention."""

    def on_import_spec(self, node: Node) -> None:
        alias = self.field_text(node, "name") or None
        self.file.imports.append((alias, self.field_text(node, "path")[1:-1]))

    def on_type_spec(self, node: Node) -> None:
        name, outer = self.field_text(node, "name"), self.function
        if not self.scopes.at_package_level:
            self.scopes.declare(go.Variable(name, initial=self.read_field(node, "type"), is_type=True))
            return
        # A declaration alone puts nothing to use, so what it mentions goes to a function that nobody calls.
        self.function = go.Function(name, outer.span, go.Body())
        with self.scopes.nested():
            self.type_parameters(node, None)
            self.file.types[name] = go.TypeDeclaration(
                self.read_field(node, "type"), node.type == "type_alias", self.plural
            )
        self.function = outer

    on_type_alias = on_type_spec

    def on_var_spec(self, node: Node) -> None:
        names = self.names(node)
        if names == ["_"] and node.child_by_field_name("type"):
            return  # only asserts that a type implements an interface
        declared = self.read_field(node, "type") if node.child_by_field_name("type") else None
        values, span = _spread(self.read_list(node, "value"), len(names)), self.span(node, node)
        for position, name in enumerate(names):
            self.scopes.declare(go.Variable(name, declared, values[position] if values else None, span=span))

    on_const_spec = on_var_spec

    def type_parameters(self, node: Node, function: int | None) -> None:
        names = []
        for group in _children(node.child_by_field_name("type_parameters")):
            names += self.names(group)
        for position, name in enumerate(names):
            self.scopes.declare(go.Variable(name, function=function, position=position, is_type=True))

    def parameters(self, node: Node | None) -> Iterator[tuple[str, go.Expr]]:
        """Yield the name and type of each parameter in a list. One with no name is `_`."""
        for group in _children(node):
            declared = self.read_field(group, "type")
            if group.type == "variadic_parameter_declaration":
                declared = go.ContainerType(declared)
            for name in self.names(group) or ["_"]:
                yield name, declared

    def results(self, node: Node) -> list[tuple[str, go.Expr]]:
        """Return the name and type of each result of a function."""
        result = node.child_by_field_name("result")
        if result is None or result.type == "parameter_list":
            return list(self.parameters(result))
        return [("_", self.read(result))]

    def receiver(self, node: Node, index: int) -> None:
        """Declare a method's receiver and its type parameters, as `l` and `T` in `func (l *List[T])`."""
        for group in _children(node.child_by_field_name("receiver")):
            name, *generics = re.findall(r"\w+", self.field_text(group, "type")) or [""]
            self.function.receiver = name
            for position, generic in enumerate(generics):
                self.scopes.declare(go.Variable(generic, function=index, position=position, is_type=True))
            self.scopes.declare(go.Variable("".join(self.names(group)), go.Name(name), function=index, position=-1))

    def signature(self, node: Node, index: int) -> None:
        """Declare the parameters and named results of the function that is being read."""
        function = self.function
        listed = node.child_by_field_name("parameters")
        parameters, results = list(self.parameters(listed)), self.results(node)
        function.variadic = any(group.type == "variadic_parameter_declaration" for group in _children(listed))
        function.parameters = tuple(
            self.scopes.declare(
                go.Variable(name, declared, span=function.span, function=index, position=position)
            ).index
            for position, (name, declared) in enumerate(parameters)
        )
        function.results = tuple(declared for _, declared in results)
        if any(name != "_" for name, _ in results):  # a bare `return` gives whatever the named results hold
            variables = [go.Variable(name, declared, span=function.span) for name, declared in results]
            self.named_results = tuple(map(self.scopes.declare, variables))
            function.returns.append(self.named_results)

    def on_func_literal(self, node: Node) -> go.Expr:
        outer, index = self.function, len(self.file.functions)
        name = self.field_text(node, "name")
        self.function = go.Function(name, self.span(node, node), go.Body() if name else outer.body)
        self.file.functions.append(self.function)
        outer_results, self.named_results = self.named_results, ()
        with self.scopes.nested(), self.branches.function():
            if not name:
                self.branches.enter(go.Closure(index), _line(node))
            self.receiver(node, index)
            self.type_parameters(node, index)
            self.signature(node, index)
            if not self.skip_bodies:
                self.read_list(node, "body")
        self.function, self.named_results = outer, outer_results
        return go.Closure(index)

    on_function_declaration = on_method_declaration = on_func_literal

    # Statements

    def on_block(self, node: Node) -> None:
        with self.branches.statement(_line(node)), self.scopes.nested():
            for child in _children(node):
                self.read(child)

    def on_for_statement(self, node: Node) -> None:
        with self.branches.statement(_line(node), ends=("break", "continue")), self.scopes.nested():
            *clauses, body = _children(node)
            for clause in clauses:
                self.read(clause)
            if not clauses or clauses[0].type != "range_clause":
                self.branches.enter(go.Loop(_OPAQUE), _line(node))
            self.read(body)

    def on_select_statement(self, node: Node) -> None:
        with self.branches.statement(_line(node), ends=("break",)):
            for case in _children(node):
                self.case(go.Loop(_OPAQUE), case, _children(case))

    def on_expression_switch_statement(self, node: Node) -> None:
        with self.branches.statement(_line(node), ends=("break",)), self.scopes.nested():
            self.read_field(node, "initializer")
            subject = self.read_field(node, "value") if node.child_by_field_name("value") else None
            cases = [case for case in _children(node) if case.type == "expression_case"]
            tests: list[go.Expr] = []
            for case in cases:
                values = list(self.read_list(case, "value"))
                if subject:
                    values = [go.Comparison("==", subject, value, case.start_byte) for value in values]
                tests.append(values[0] if len(values) == 1 else go.Logic("||", values))
                self.case(tests[-1], case, _children(case)[1:])
                if not subject:  # The first that is true wins.
                    self.branches.enter(go.Not(tests[-1]), _line(case))
            for case in _children(node):
                if case.type == "default_case":
                    self.case(go.Not(go.Logic("||", tests)), case, _children(case))

    def case(self, test: go.Expr, case: Node, statements: list[Node]) -> None:
        with self.scopes.nested():
            self.branches.enter(test, _line(case))
            for statement in statements:
                self.read(statement)

    def on_if_statement(self, node: Node) -> None:
        """Read a whole chain of `else if` in a loop, so that its length does not count as nesting."""
        clause: Node | None = node
        with self.branches.statement(_line(node)), self.scopes.nested():
            while clause and clause.type == "if_statement":
                self.read_field(clause, "initializer")
                test, block = self.read_field(clause, "condition"), clause.child_by_field_name("consequence")
                self.case(test, clause, _children(block))
                clause = clause.child_by_field_name("alternative")
                if clause:
                    self.branches.enter(go.Not(test), _line(clause))
            self.read(clause)

    def on_type_switch_statement(self, node: Node) -> None:
        with self.branches.statement(_line(node), ends=("break",)), self.scopes.nested():
            self.read_field(node, "initializer")
            value, alias = self.read_field(node, "value"), self.field_text(node, "alias")
            for case in _children(node):
                if case.type in ("type_case", "default_case"):
                    self.type_case(case, alias, value)

    def type_case(self, case: Node, alias: str, value: go.Expr) -> None:
        """Read a case of `switch alias := value.(type)`. Where it names one type, the alias has that type."""
        with self.scopes.nested():
            test = go.Found(value)
            self.branches.enter(test, _line(case))
            types = [self.read(part) for part in case.children_by_field_name("type") if part.is_named]
            if len(types) == 1:
                test.operand = go.Cast(types[0], value)
            self.scopes.declare(go.Variable(alias, types[0] if len(types) == 1 else None, value))
            for statement in _children(case)[len(types) :]:
                self.read(statement)

    def on_assignment_statement(self, node: Node) -> None:
        targets, right = _children(node.child_by_field_name("left")), node.child_by_field_name("right")
        values: tuple[go.Expr, ...]
        if node.type == "range_clause":
            ranged = self.read(right)
            values = (go.Key(ranged), go.Index(ranged))
            self.branches.enter(go.Loop(ranged), _line(node))
        elif node.type == "receive_statement":
            values = _spread((self.read(right),), len(targets))
        else:
            outer_branch = self.branches.current
            if len(targets) == 1 and targets[0].type == "selector_expression":
                self.enter_command_field(targets[0])
            values = _spread(self.read_list(node, "right"), len(targets))
            self.branches.current = outer_branch
        operator = self.text(node.child(1)) if targets else ""
        for target, value in zip(targets, values, strict=False):
            if operator == ":=" and self.scopes.is_new(name := self.text(target)):
                self.scopes.declare(go.Variable(name, initial=value, span=self.span(node, node)))
            else:
                self.store(self.read(target), value if operator in ("=", ":=") else _OPAQUE, node)

    on_short_var_declaration = on_range_clause = on_receive_statement = on_assignment_statement

    def enter_command_field(self, target: Node) -> None:
        """Put the right side of `command.Run = ...` under the test that this command is run."""
        field = self.field_text(target, "field")
        if field in _COMMAND_FIELDS or field in _INHERITED_FIELDS:
            name = self.field_text(target, "operand")
            command = self.scopes.lookup(name) or go.Name(name)
            self.branches.enter(go.Action(command, field in _INHERITED_FIELDS), _line(target))

    def on_inc_statement(self, node: Node) -> None:
        self.store(self.read(node.named_children[0]), _OPAQUE, node)

    on_dec_statement = on_inc_statement

    def on_send_statement(self, node: Node) -> None:
        self.store(self.read_field(node, "channel"), self.read_field(node, "value"), node)

    def on_return_statement(self, node: Node) -> None:
        values: list[go.Expr] = []
        for listed in _children(node):
            values += [self.read(value) for value in _children(listed)]
        if values:
            self.function.returns.append(_spread(tuple(values), len(self.function.results)))
        self.branches.leave(self.function, self.function.returns[-1] if values else self.named_results)

    def on_go_statement(self, node: Node) -> None:
        if isinstance(call := self.read(node.named_children[-1]), go.Call):
            self.function.body.spawned.append(call)

    def on_continue_statement(self, node: Node) -> None:
        self.branches.jump("continue")

    def on_break_statement(self, node: Node) -> None:
        self.branches.jump("continue" if node.named_child_count else "break")  # With a label, it leaves a loop.

    # Expressions

    def on_identifier(self, node: Node, mention: bool = True) -> go.Expr:
        """Return a local variable or a name. `mention` is off where the name is called or selected from."""
        name = self.text(node)
        if local := self.scopes.lookup(name):
            return local
        if not mention:
            return self.plain_names.get(name) or self.plain_names.setdefault(name, go.Name(name))
        result = go.Name(name)
        self.function.body.mentions.append((result, self.branches.current))
        return result

    on_type_identifier = on_identifier

    def on_interpreted_string_literal(self, node: Node) -> go.Expr:
        if node.end_byte - node.start_byte > _LONGEST_STRING:
            return _OPAQUE
        value = self.text(node)[1:-1]
        if value.startswith(_NOTABLE_PREFIXES):
            self.function.body.texts.append((value, self.span(node, node)))
        return go.Text(value)

    on_raw_string_literal = on_interpreted_string_literal

    def on_int_literal(self, node: Node) -> go.Expr:
        return go.Number(self.text(node))

    on_float_literal = on_int_literal

    def on_rune_literal(self, node: Node) -> go.Expr:
        return go.Character(self.text(node)[1:-1])

    def on_selector_expression(self, node: Node, mention: bool = True) -> go.Select:
        parts = node.named_children
        left, right = parts[0], parts[-1]
        operand = self.on_identifier(left, mention=False) if left.type.endswith("identifier") else self.read(left)
        result = go.Select(operand, self.text(right), self.span(right, node))
        if mention:
            self.function.body.mentions.append((result, self.branches.current))
        return result

    def on_qualified_type(self, node: Node) -> go.Expr:
        written = self.text(node)
        known = self.qualified_types.get(written)
        if known and not self.scopes.lookup(written.partition(".")[0]):
            self.function.body.mentions.append((known, self.branches.current))
            return known
        result = self.on_selector_expression(node)
        parent = node.parent  # `pkg.Name[T]` may be a function that is called here, and named elsewhere.
        if isinstance(result.operand, go.Name) and parent and parent.type != "generic_type":
            self.qualified_types[written] = result
        return result

    def on_call_expression(self, node: Node) -> go.Expr:
        function = node.child_by_field_name("function") or node
        cited_from = function
        callee: go.Expr
        if function.type == "selector_expression":
            callee = self.on_selector_expression(function, mention=False)
            method = function.named_children[-1]
            if self.source.find(b"\n", node.start_byte, method.start_byte) >= 0:  # of a chain, cite this link alone
                cited_from = method
        elif function.type == "identifier":
            callee = self.on_identifier(function, mention=False)
        else:
            callee = self.read(function)
        outer_branch = self.branches.current
        if isinstance(callee, go.Select) and callee.name == "Action":  # as kingpin gives a command its code
            self.branches.enter(go.Action(callee.operand), _line(node))
        arguments = self.read_list(node, "arguments")
        self.branches.current = outer_branch
        if len(arguments) == 2 and isinstance(callee, go.Name | go.Select) and callee.name in ("copy", "Copy"):
            destination, copied = arguments
            self.store(go.Index(destination), copied, node)
        call = self.call(callee, arguments, self.read_list(node, "type_arguments"), self.span(cited_from, node))
        self.lend(call, node)
        return call

    def lend(self, call: go.Call, node: Node) -> None:
        """Note, for each `&variable` among a call's arguments, that it is this call which may overwrite it."""
        for position, given in enumerate(call.arguments):
            values = self.file.variables[given.index].values if isinstance(given, go.Local) else []
            if values and values[-1] is _OVERWRITTEN:
                written = _children(node.child_by_field_name("arguments"))[position]
                if self.source.startswith(b"&", written.start_byte):
                    values[-1] = go.Overwritten(call, position)

    def on_type_conversion_expression(self, node: Node) -> go.Expr:
        target, operand = self.read_field(node, "type"), self.read_field(node, "operand")
        if isinstance(target, go.Index):  # `f[T](x)` may just as well call a generic function
            return self.call(target, (operand,), (), self.span(node, node))
        return go.Cast(target, operand)

    def call(
        self, callee: go.Expr, arguments: tuple[go.Expr, ...], types: tuple[go.Expr, ...], span: go.Span
    ) -> go.Call:
        """Record a call in the function's body and on a local receiver, and return it."""
        call = go.Call(callee, arguments, types, span)
        self.function.body.calls.append(call)
        self.branches.note_call(call)
        if isinstance(callee, go.Select) and isinstance(callee.operand, go.Local):
            self.file.variables[callee.operand.index].methods.append(call)
        return call

    def on_type_assertion_expression(self, node: Node) -> go.Expr:
        return go.Cast(self.read_field(node, "type"), self.read_field(node, "operand"))

    def on_index_expression(self, node: Node) -> go.Expr:
        return go.Index(self.read_field(node, "operand"), (self.read_field(node, "index"),))

    def on_generic_type(self, node: Node) -> go.Expr:
        instance = go.Index(self.read_field(node, "type"), self.read_list(node, "type_arguments"))
        self.file.instances.append(instance)
        return instance

    def on_type_instantiation_expression(self, node: Node) -> go.Expr:
        generic, *arguments = [self.read(child) for child in _children(node)]
        return go.Index(generic, tuple(arguments))

    def on_slice_expression(self, node: Node) -> go.Expr:
        whole, *_ = [self.read(child) for child in _children(node)]
        return whole

    def on_unary_expression(self, node: Node) -> go.Expr:
        operator, operand = self.text(node.child(0)), self.read_field(node, "operand")
        if operator == "&":
            self.store(operand, _OVERWRITTEN, node)
        if operator in ("&", "*"):
            return operand
        if operator == "!":
            return go.Not(operand)
        if operator == "-" and isinstance(operand, go.Number):
            return go.Number(f"-{operand.text}")
        return go.Index(operand) if operator == "<-" else _OPAQUE

    def on_binary_expression(self, node: Node) -> go.Expr:
        """Read `a + b + c` in a loop, so that its length does not count as nesting."""
        links: list[Node] = []
        first: Node | None = node
        while first and first.type == "binary_expression":
            links.append(first)
            first = first.child_by_field_name("left")
        outer_branch, value = self.branches.current, self.read(first)
        for operator, run in groupby(reversed(links), lambda link: self.field_text(link, "operator")):
            parts = [value]
            for link in run:
                if operator in ("&&", "||"):  # The right side is worked out only if the left does not decide.
                    self.branches.enter(parts[-1] if operator == "&&" else go.Not(parts[-1]), _line(link))
                parts.append(self.read_field(link, "right"))
            self.branches.current = outer_branch
            value = _joined(operator, parts, node.start_byte)
        return value

    def on_composite_literal(self, node: Node) -> go.Expr:
        return self.literal(self.read_field(node, "type"), node.child_by_field_name("body") or node, node)

    def literal(self, declared: go.Expr, body: Node, whole: Node) -> go.Expr:
        """Record a composite literal of the `declared` type in the function's body, and return it."""
        items: list[tuple[go.Expr | None, go.Expr]] = []
        actions = []
        for item in _children(body):
            if item.type != "keyed_element":
                items.append((None, self.element(item, go.Index(declared))))
                continue
            key, value = item.named_children[0], item.named_children[-1]
            written = self.text(key)
            is_field = written.isidentifier() and not isinstance(declared, go.ContainerType)
            name = go.Name(written) if is_field else self.element(key, go.Key(declared))
            outer_branch = self.branches.current
            if isinstance(name, go.Name) and (written in _COMMAND_FIELDS or written in _INHERITED_FIELDS):
                actions.append(go.Action(_OPAQUE, written in _INHERITED_FIELDS))
                self.branches.enter(actions[-1], _line(item))
            items.append((name, self.element(value, go.Index(declared))))
            self.branches.current = outer_branch
        result = go.Literal(declared, tuple(items), self.span(whole, whole))
        for action in actions:
            action.command = result
        self.function.body.literals.append(result)
        return result

    def element(self, node: Node, implied: go.Expr) -> go.Expr:
        """Return a key or value of a literal. An inner `{...}` that leaves out its type has the `implied` one."""
        inner = node.named_child(0) if node.named_child_count else None
        if inner is None or inner.type != "literal_value" or self.depth >= DEPTH:
            return self.read(inner)
        self.depth += 1
        result = self.literal(implied, inner, inner)
        self.depth -= 1
        return result

    # Types

    def on_slice_type(self, node: Node) -> go.Expr:
        return go.ContainerType(self.read(node.named_children[-1]))

    on_array_type = on_implicit_length_array_type = on_channel_type = on_slice_type

    def on_map_type(self, node: Node) -> go.Expr:
        return go.ContainerType(self.read_field(node, "value"), self.read_field(node, "key"))

    def on_function_type(self, node: Node) -> go.FunctionType:
        arity = len(list(self.parameters(node.child_by_field_name("parameters"))))
        return go.FunctionType(arity, tuple(declared for _, declared in self.results(node)))

    def on_struct_type(self, node: Node) -> go.Expr:
        declarations = []
        for listed in _children(node):
            declarations += _children(listed)
        fields, embedded, tagged = {}, [], {}
        for declaration in declarations:
            declared, names = self.read_field(declaration, "type"), self.names(declaration)
            if not names:
                names = [_embedded_field_name(self.field_text(declaration, "type"))]
                embedded += names
            fields.update(dict.fromkeys(names, declared))
            if tag := self.field_text(declaration, "tag"):
                tagged.update(dict.fromkeys(names, tag))
        is_named = node.parent is not None and node.parent.type == "type_spec"
        return go.StructType(fields, tuple(embedded), tagged, is_named)

    def on_interface_type(self, node: Node) -> go.Expr:
        methods, embedded = {}, []
        for member in _children(node):
            if member.type == "method_elem":
                methods["".join(self.names(member))] = self.on_function_type(member)
            else:
                embedded.append(self.read(member))
        return go.InterfaceType(methods, tuple(embedded))


_HANDLERS = {name.removeprefix("on_"): method for name, method in vars(_Lowering).items() if name.startswith("on_")}


def _joined(operator: str, parts: list[go.Expr], start: int) -> go.Expr:
    if operator in ("&&", "||"):
        return go.Logic(operator, parts)
    if operator in _COMPARISONS and len(parts) == 2:
        left, right = reversed(parts) if go.is_nil(parts[0]) else parts
        return go.Comparison(operator, left, right, start)
    if operator == "*" and any(isinstance(part, go.Number) and part.text == "0" for part in parts):
        return go.Number("0")
    return go.Sum(tuple(parts)) if operator == "+" else go.Arithmetic(tuple(parts))


def _embedded_field_name(written_type: str) -> str:
    """Return `List` for `pkg.List[T]`."""
    return written_type.partition("[")[0].rpartition(".")[2]


def _spread(values: tuple[go.Expr, ...], count: int) -> tuple[go.Expr, ...]:
    """Return one value for each of `count` names on the left, as in `a, b := f()` and `a, ok := m[k]`."""
    if not values:
        return ()
    if len(values) == 1 and count > 1 and isinstance(call := values[0], go.Call):
        return (call, *(go.Result(call, position) for position in range(1, count)))
    if len(values) == 1 and count == 2:
        return values[0], go.Found(values[0])
    return values + (_OPAQUE,) * (count - len(values))
