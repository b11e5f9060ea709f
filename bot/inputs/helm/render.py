"""One rendering of one template, under one position of the switches.

This is an interpreter of Go templates that keeps two things which Helm does not. Each value travels with a symbol that
names what decides it (see `data`), so a branch on it is known to be a switch. And the *guard*, the condition of the
arms that enclose the running code, is stamped on each piece of output, beside the line that the piece comes from.

    verbs:
      - get
      {{- if .Values.write }}
      - patch
      {{- end }}

With `write: false`, this gives `get`, from line 2 and under no condition, and leaves the arm `.Values.write` in
`switches.passed`, not taken. `explore` then renders again with that switch forced, which also gives `patch`, from line
4 and under `.Values.write`.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bot.base import limits
from bot.base.conditions import ALWAYS, NEVER, Condition, both, describe, opposite, size, without
from bot.base.limits import Budget, PastLimit, Unreadable
from bot.inputs.helm import functions
from bot.inputs.helm.data import (
    Logic,
    Map,
    Unknown,
    Value,
    child,
    part_of,
    symbol_of_call,
    under,
    unknown,
    weigh,
)
from bot.inputs.helm.dicts import Journal
from bot.inputs.helm.helpers import Helpers
from bot.inputs.helm.library import nodes, unwrap_function_result
from bot.inputs.helm.printing import to_string
from bot.inputs.helm.reads import Reads
from bot.inputs.helm.switches import Passed, Switches
from bot.inputs.helm.syntax import WORD, Arm, Source, written
from bot.inputs.helm.variables import Variable
from bot.inputs.yaml.traced import Span, Spot, Stamp, Text, realign

_SPELT_VALUE = re.compile(
    r'(?:(?:s?quote|toString|printf "[^"%]*%[stv]"|default "(?!true)[^"]*") \(?)*(\.Values\.[^ ()]+)\)*'
)

_EITHER_ARM = Arm(empty=False)
_LONGEST_WORD = 300


class _Mark(NamedTuple):
    """How long the renderer's records were when a call began, so that what the call added can be found."""

    passed: int
    overridden: int
    decisions: int


class _Frame:
    """One call of a template: its variables and its output."""

    def __init__(self, source: Source, dot: Value, guard: Condition) -> None:
        self.source = source
        self.variables = {"$": Variable(*dot, guard)}
        self.shadowed: list[tuple[str, Variable | None]] = []
        self.parts: list[str] = []
        self.spans: list[Span] = []
        self.size = 0

    def declare(self, name: str, variable: Variable) -> None:
        self.shadowed.append((name, self.variables.get(name)))
        self.variables[name] = variable

    def leave(self, mark: int) -> None:
        """End the scope that began when `shadowed` was `mark` long."""
        while len(self.shadowed) > mark:
            name, outer = self.shadowed.pop()
            if outer is None:
                del self.variables[name]
            else:
                self.variables[name] = outer


class Renderer:
    """Runs a template once. Call `journal.undo()` afterwards, since templates can change the values."""

    def __init__(self, helpers: Helpers, switches: Switches, budget: Budget, guard: Condition = ALWAYS) -> None:
        self.helpers = helpers
        self.switches = switches
        self.budget = budget
        self.journal = Journal()
        self.guard = guard  # the condition of the code being run
        self.call_path = 0  # as in `Stamp`
        self.spot = Spot("", 1)  # of the action being run
        self.calls: list[str] = []  # the names of the helpers being run
        self.frame: _Frame
        self.writing: str | None = None  # the variable that the action being run changes
        self.premises: list[Condition] = []  # when the variables just read have the values that they have
        self.decisions: list[Condition] = []  # the condition of each arm taken so far
        self.reads = 0  # of values that have a symbol
        self.inputs = Reads()
        self.admin_calls = 0  # of helpers that name cluster-admin, or a group that holds everyone

    @property
    def origin(self) -> tuple[Spot, Stamp]:
        """The origin of text that the running action makes."""
        return self.spot, Stamp(self.guard, self.call_path)

    def render(self, source: Source, dot: Value, body: nodes.ListNode | None = None) -> Text:
        """Return the output of a template, or of one `body` that it defines."""
        caller = getattr(self, "frame", None)
        saved = self.guard, self.spot, self.writing, self.premises
        frame = self.frame = _Frame(source, dot, self.guard)
        self.writing = None
        self._run(body or source.root, dot)
        self.frame = caller or frame
        self.guard, self.spot, self.writing, self.premises = saved
        return Text("".join(frame.parts), frame.spans or [(0, *self.origin)])

    def include(self, name: str, dot: Value) -> Value:
        """Return the output of a named template, or an unknown value if it cannot be found or parsed."""
        if isinstance(name, Unknown):
            return name, name.label
        try:
            source, body = self.helpers.find(name)
        except PastLimit:
            raise
        except Unreadable as error:
            spot = Spot(error.path, error.line) if error.path else self.spot
            missing = unknown(name, spot, str(error), blank=False, late=not (error.path or self.helpers.complete))
            return missing, symbol_of_call("include", [(name, None), dot])
        return self._call(name, source, body, dot, "include", (name, None))

    def tpl(self, argument: Value, dot: Value) -> Value:
        """Return the output of a string run as a template, or an unknown value if it cannot be parsed."""
        text = argument[0]
        if "{{" not in text:
            return argument
        self.budget.spend(len(text) // 2)
        try:
            source = Source(text if isinstance(text, Text) else Text(text, [(0, *self.origin)]))
        except PastLimit:
            raise
        except Unreadable as error:
            return unknown("tpl", Spot(error.path or self.spot.path, error.line), str(error)), argument[1]
        self.helpers.adopt(source)
        return self._call(f"tpl {text[:200]}", source, source.root, dot, "tpl", argument)

    def _call(
        self, name: str, source: Source, body: nodes.ListNode, dot: Value, function: str, argument: Value
    ) -> Value:
        """Return the output of `include` or `tpl`. It has a symbol only if something variable went into it."""
        if len(self.calls) >= limits.INCLUDE_DEPTH:
            raise PastLimit(f"its includes nest deeper than the limit of {limits.INCLUDE_DEPTH}")
        switches = self.switches
        mark = _Mark(len(switches.passed), len(switches.overridden), len(self.decisions))
        reads, admin_calls = self.reads, self.admin_calls
        self.admin_calls += source.names_admin(body)
        text = self._render_helper(name, source, body, dot)
        if name in self.calls:  # A recursive helper that walks unknown data would ask for new arms without end.
            switches.passed[mark.passed :] = [arm for arm in switches.passed[mark.passed :] if arm.taken]
        if _is_word(text) and admin_calls == self.admin_calls:
            text = self._as_name(text, mark)
        variable = self.reads > reads or argument[1]
        return text, symbol_of_call(function, [argument, dot]) if variable else None

    def _render_helper(self, name: str, source: Source, body: nodes.ListNode, dot: Value) -> Text:
        call_path, steps_left = self.call_path, self.budget.left
        self.call_path = hash((call_path, self.spot))
        self.calls.append(name)
        try:
            text = self.render(source, dot, body)
        except PastLimit as error:
            if steps_left - self.budget.left > limits.TEMPLATE_STEPS * 0.9:
                self.helpers.refuse(name, error)
            raise
        self.calls.pop()
        self.call_path = call_path
        return text

    def _as_name(self, word: Text, mark: _Mark) -> Text:
        """Return a helper's one word, with the arms that chose it moved from its condition to `Stamp.naming`.

        Such a word is nearly always a name, and a role under another name is no new role. So those arms are explored
        only where the word turns out to be a kind, a verb or a resource.
        """
        passed = self.switches.passed
        passed[mark.passed :] = [arm for arm in passed[mark.passed :] if arm.structural]
        stamp = Stamp(
            self.guard,
            self.call_path,
            naming=without(both(*self.decisions[mark.decisions :]), self.guard),
            overridden=tuple(dict.fromkeys(self.switches.overridden[mark.overridden :])),
            gap=next((stamp.gap for _, _, stamp in word.spans if stamp.gap), None),
            call=self.spot,
        )
        spot = word.spot_at(len(word.rstrip()) - 1)
        start = len(word) - len(word.lstrip())
        return Text(word, [(0, spot, stamp), (start, spot, stamp)] if start else [(0, spot, stamp)])

    def _run(self, body: nodes.ListNode, dot: Value) -> type | None:
        """Returns the type of the `break` or `continue` that ended it."""
        frame = self.frame
        self.budget.spend(len(body.nodes) + 1)
        for node in body.nodes:
            piece = frame.source.piece(node)
            if isinstance(node, nodes.TextNode):
                self._emit(piece, self.call_path)
                continue
            self.spot = piece.spans[0][1]
            self.premises = []
            if isinstance(node, nodes.ActionNode):
                self._action(node.pipeline, dot)
            elif isinstance(node, nodes.IfNode | nodes.WithNode | nodes.RangeNode):
                mark = len(frame.shadowed)
                jump = self._range(node, dot) if isinstance(node, nodes.RangeNode) else self._branch(node, dot)
                frame.leave(mark)
                if jump:
                    return jump
            elif isinstance(node, nodes.TemplateCallNode | nodes.BlockNode):
                self.inputs.begin()
                argument = self._pipe(node.pipeline, dot) if node.pipeline else (None, None)
                self._print(self.include(node.name, argument)[0])
                self.inputs.end(self.spot.place)
            else:
                return type(node)
        return None

    def _emit(self, text: Text, call_path: int) -> None:
        """Append text to the output, with the guard added to the condition of each piece."""
        frame, guard = self.frame, self.guard
        last, stamped = None, Stamp()  # Neighbouring pieces mostly share one stamp.
        for at, spot, stamp in text.spans:
            if stamp is not last:
                last = stamp
                stamped = Stamp(both(guard, stamp.condition), hash((stamp.call_path, call_path)), *stamp[2:])
            frame.spans.append((frame.size + at, spot, stamped))
        frame.parts.append(text)
        frame.size += len(text)
        self.budget.spend(len(text.spans) + (len(text) >> 8))
        if frame.size > limits.OUTPUT_BYTES:
            self.budget.allow_text(frame.size)

    def _print(self, value: Any) -> None:
        if not isinstance(value, Text):
            texts = weigh(value, self.budget)
            value = realign(to_string(value), texts, self.origin)
        if value:
            self._emit(value, hash((self.call_path, self.spot)))

    def _spelt_value(self, value: Any, symbol: Any) -> Text | None:
        """Return a value of the chart as text that remembers its name, for `--backups={{ .Values.backups }}`."""
        if isinstance(symbol, Logic) and len(symbol.condition) == 1:  # as `default false` leaves it
            symbol = describe(symbol.condition)
        found = _SPELT_VALUE.fullmatch(symbol) if isinstance(value, bool | str) and isinstance(symbol, str) else None
        if not found:
            return None
        name = found[1]
        if isinstance(value, Text) and value.spans:
            return Text(value, [(at, spot, stamp._replace(printed=name)) for at, spot, stamp in value.spans])
        if "\n" in to_string(value):
            return None
        return Text(to_string(value), [(0, self.spot, Stamp(self.guard, self.call_path, printed=name))])

    def _action(self, pipe: nodes.PipeNode, dot: Value) -> None:
        """Run one `{{ … }}`: print its value, or bind it to its variable."""
        write = written(pipe) if pipe.declarations else None
        target = self.frame.variables[write.variable] if write else None
        self.writing = write.variable if write and target and target.guard != self.guard else None
        passed = len(self.switches.passed)
        self.inputs.begin()
        value, symbol = self._pipe(pipe, dot)
        self.inputs.end(self.spot.place, pipe.declarations[0].name if pipe.declarations else None)
        self.writing = None
        if not pipe.declarations:
            spelt = self._spelt_value(value, symbol)
            if spelt is None:
                self._print(value)
            else:  # even if it is empty
                self._emit(spelt, hash((self.call_path, self.spot)))
            return
        if write and target:
            target.note(self.guard, write.slot, done=True)
        variable = self._bind(pipe, pipe.declarations[0].name, value, symbol)
        if pipe.declarations[0].name == "$_":
            return
        for arm in self.switches.passed[passed:]:  # The arms that computed the value matter to whoever reads it.
            variable.note(arm.condition, None, arm.taken)

    def _bind(self, pipe: nodes.PipeNode, name: str, value: Any, symbol: Any) -> Variable:
        """Return the variable, declared or assigned as the pipeline says."""
        if pipe.is_assignment:
            variable = self.frame.variables[name]
            variable.value, variable.symbol = value, symbol
        else:
            variable = Variable(value, symbol, self.guard)
            self.frame.declare(name, variable)
        return variable

    def choose(self, test: Logic, arms: tuple[Arm, Arm] = (_EITHER_ARM, _EITHER_ARM)) -> tuple[bool, Condition]:
        """Record a decision, and the arm that it leaves unseen. Returns the way taken, and its condition."""
        if test.condition in (ALWAYS, NEVER):
            return test.holds, ALWAYS
        then, otherwise = arms
        negation = opposite(test.condition)
        self.budget.spend(size(self.guard) + size(test.condition) - 1)
        self._pass_arm(then, otherwise, test.condition, taken=test.holds)
        self._pass_arm(otherwise, then, negation, taken=not test.holds)
        decision = test.condition if test.holds else negation
        self.decisions.append(decision)
        return test.holds, decision

    def _pass_arm(self, arm: Arm, other: Arm, condition: Condition, taken: bool) -> None:
        """Record an arm. An empty one is worth seeing only if skipping the other changes what follows."""
        if not arm.empty or other.jumps or other.mutates:
            full = both(self.guard, condition)
            key = self.spot, self.call_path, full
            self.switches.passed.append(Passed(key, full, taken, arm.structural, arm.text))

    def _enter(self, node: Any, test: Logic, passed: int) -> tuple[bool, Condition]:
        """Decide a branch, and put the guard inside the arm taken. Returns the way taken, and the guard to restore."""
        source, outer = self.frame.source, self.guard
        arms = source.arm(node.body), source.arm(node.else_body)
        self.guard = inside = both(outer, *self.premises)
        for arm in self.switches.passed[passed:]:  # What the condition computed must also be seen inside.
            self.switches.passed.append(Passed(None, both(arm.condition, test.condition), structural=arm.structural))
        holds, condition = self.choose(test, arms)
        self.guard = both(inside, condition)
        if self.guard != outer:
            taken_arm, skipped_arm = arms if holds else arms[::-1]
            skipped = both(outer, opposite(without(self.guard, outer)))
            for name, slot in skipped_arm.writes:
                if name in self.frame.variables:
                    self.frame.variables[name].note(skipped, slot, done=False)
            if skipped_arm.affix and taken_arm.empty:  # A word depends on this switch also when it lacks the affix.
                self._emit(Text("", [(0, self.spot, Stamp())]), self.call_path)
        return holds, outer

    def _branch(self, node: nodes.IfNode | nodes.WithNode, dot: Value) -> type | None:
        """Run an `if` or a `with`. Returns as `_run` does."""
        passed = len(self.switches.passed)
        value, symbol = self._pipe(node.pipeline, dot)
        test = self.switches.test(value, symbol)
        holds, outer = self._enter(node, test, passed)
        value, symbol = self.switches.read(value, symbol, self.guard, self.spot)
        for variable in node.pipeline.declarations:
            self._bind(node.pipeline, variable.name, value, symbol)
        body = node.body if holds else node.else_body
        inner = (value, symbol) if holds and isinstance(node, nodes.WithNode) else dot
        jump = self._run(body, inner) if body else None
        # After a `continue` or `break` that was not taken, the rest of the round still depends on this branch.
        if not (self.frame.source.arm(node.body).jumps or self.frame.source.arm(node.else_body).jumps):
            self.guard = outer
        return jump

    def _range(self, node: nodes.RangeNode, dot: Value) -> type | None:
        """Run a `range`. Over a value that users may fill in, it runs once, with an unknown element."""
        passed, spot = len(self.switches.passed), self.spot
        value, symbol = self._pipe(node.pipeline, dot)
        given = bool(value) and not isinstance(value, Unknown)
        test = self.switches.test(value, None if given and node.else_body is None else symbol)
        self.premises = []
        holds, outer = self._enter(node, test, passed)
        if not holds:
            jump = self._run(node.else_body, dot) if node.else_body else None
            self.guard = outer
            return jump
        if not given and not isinstance(value, Unknown):
            value = unknown(symbol if isinstance(symbol, str) else "item", spot)
        self._loop(node, value, spot)
        self.guard = outer
        return None

    def _loop(self, node: nodes.RangeNode, value: Any, spot: Spot) -> None:
        """Run the body for each element, each time under a call path of its own."""
        frame, guard, call_path = self.frame, self.guard, self.call_path
        repeats: dict[Any, int] = {}
        for key, item in self._rounds(value):
            identity = _fingerprint(item[0]) if isinstance(value, list) else key[0]
            repeats[identity] = repeats.get(identity, 0) + 1
            self.call_path = hash((call_path, spot, identity, repeats[identity]))
            scope = len(frame.shadowed)
            for variable, bound in zip(reversed(node.pipeline.declarations), (item, key), strict=False):
                self._bind(node.pipeline, variable.name, *bound)
            self.budget.spend(2)
            jump = self._run(node.body, item)
            frame.leave(scope)
            if jump is nodes.BreakNode:
                break
            if nodes.BreakNode not in frame.source.arm(node.body).jumps:  # Later rounds depend on a `break` not taken.
                self.guard = guard
        self.call_path = call_path

    def _rounds(self, value: Any) -> Iterator[tuple[Value, Value]]:
        """Yield the key and the element of each round of a `range`."""
        if isinstance(value, Unknown):
            item = part_of(value, "item")
            item.blank = False
            yield (part_of(value, "key"), f"{value.label}.key"), (item, item.label)
        elif isinstance(value, dict | list):
            for key in sorted(value) if isinstance(value, dict) else range(len(value)):
                yield (key, None), child(value, key)
        elif isinstance(value, int):
            yield from (((number, None), (number, None)) for number in range(value))
        else:
            raise Unreadable("`range` needs a list or a mapping here", self.spot.line, self.spot.path)

    def _pipe(self, pipe: nodes.PipeNode, dot: Value) -> Value:
        """Return the value of a pipeline. Each command gets that of the one before as its last argument."""
        piped: list[Value] = []
        for command in pipe.commands:
            self.budget.spend(1 + len(command.arguments))
            first, *rest = command.arguments
            arguments = [self._term(term, dot) for term in rest] + piped
            if isinstance(first, nodes.IdentifierNode):
                value, symbol = functions.call(self, first.name, arguments)
                piped = [self.switches.read(value, symbol, self.guard, self.spot)]
            else:
                piped = [self._term(first, dot, arguments)]
        return piped[0]

    def _term(self, term: Any, dot: Value, arguments: list[Value] | None = None) -> Value:
        """Return the value of one operand. `arguments` go to its last field, if that is a method."""
        if isinstance(term, nodes.StringNode):
            return self._string(term), None
        if isinstance(term, nodes.VariableNode):
            found = self._variable(term.name)
        elif isinstance(term, nodes.FieldNode | nodes.DotNode):
            found = dot
        elif isinstance(term, nodes.ParenthesizedNode):
            found = self._pipe(term.pipeline, dot)
            for variable in term.pipeline.declarations:
                self._bind(term.pipeline, variable.name, *found)
        elif isinstance(term, nodes.IdentifierNode):
            return functions.call(self, term.name, [])
        else:
            return _constant(term), None
        fields = getattr(term, "fields", ())
        for index, name in enumerate(fields, 1):
            found = self.field(found, name, arguments if index == len(fields) else None)
        if not fields:
            found = self.switches.read(*found, self.guard, self.spot)
        self.reads += bool(found[1])
        self.inputs.note(*found, term.name if isinstance(term, nodes.VariableNode) and not fields else None)
        if self.writing and _flows_into(term, self.writing):
            return under(found[0], self.guard, self.budget), found[1]
        return found

    def _string(self, term: nodes.StringNode) -> Text:
        """Return a string literal. Each line of a raw one has its own source line."""
        spot = self.frame.source.piece(term).spans[0][1]
        stamp = Stamp(self.guard, self.call_path)
        spans = [(0, spot, stamp)]
        if "\n" in term.quoted:
            for index, character in enumerate(term.value):
                if character == "\n":
                    spans.append((index + 1, spot._replace(line=spot.line + len(spans)), stamp))
        return Text(term.value, spans)

    def _variable(self, name: str) -> Value:
        """Return a variable's value, under the condition on which it has that value, and ask to see its others."""
        variable = self.frame.variables[name]
        if not variable.history or name == self.writing or name == "$":
            return variable.value, variable.symbol
        for condition in variable.alternatives(self.guard):
            self.budget.spend(size(condition))
            self.switches.passed.append(Passed(None, condition, structural=False))
        self.budget.spend(len(variable.history) >> 4)
        self.premises.append(variable.condition())
        self.budget.spend(size(self.premises[-1]))
        return under(variable.value, self.premises[-1], self.budget), variable.symbol

    def field(self, whole: Value, key: Any, arguments: list[Value] | None = None) -> Value:
        """A key of a dict, an element of a list, or a field or method of `.Files` and the like."""
        container, symbol = whole
        member = getattr(container, key, None) if isinstance(key, str) and key[:1].isupper() else None
        if member is None:
            value, inner = child(container, key)
            if inner is None and isinstance(symbol, str) and _lacks_symbols(container):
                inner = f"{symbol}.{key}"
            return self.switches.read(value, inner, self.guard, self.spot)
        name = f"{symbol}.{key}" if isinstance(symbol, str) else None
        if not callable(member):
            return member, name
        return self._method(member, key, name, arguments or [])

    def _method(self, method: Callable[..., Any], key: str, name: str | None, given: list[Value]) -> Value:
        """Return the result of a built-in object's method, such as `.Files.Get`, whose symbol is `name`."""
        if missing := next((value for value, _ in given if isinstance(value, Unknown)), None):
            return missing, missing.label
        try:
            value = unwrap_function_result(method(*(value for value, _ in given)))
        except (TypeError, AttributeError, Unreadable) as error:
            return unknown(key, self.spot, f"`{key}` fails here: {error}"), name
        self.budget.spend(len(value.spans) if isinstance(value, Text) else 1)
        return self.switches.read(value, name and symbol_of_call(name, given), self.guard, self.spot)


def _is_word(text: str) -> bool:
    word = text.strip()
    return bool(word and len(text) < _LONGEST_WORD and WORD.fullmatch(word))


def _flows_into(term: Any, variable: str) -> bool:
    """Whether an operand brings something new to the variable being written. Parentheses only pass theirs on."""
    return getattr(term, "name", None) != variable and not isinstance(term, nodes.ParenthesizedNode)


def _lacks_symbols(container: Any) -> bool:
    """Whether this is nil or a plain dict, whose keys can only be named after the container's own symbol."""
    return container is None or (isinstance(container, dict) and not isinstance(container, Map))


def _constant(term: Any) -> Any:
    """Return the value of a number, a character, a boolean or nil."""
    if isinstance(term, nodes.NumberNode):
        try:
            return int(term.text, 8 if term.text.isdigit() and term.text[0] == "0" else 0)
        except ValueError:
            return float(term.text) if term.text.strip("0123456789.eE+-") == "" else 0
    return ord(term.value) if isinstance(term, nodes.CharacterNode) else getattr(term, "value", None)


def _fingerprint(item: Any, depth: int = 2) -> Any:
    """Names a loop's round by its element, since a switch can change the element's index."""
    if not isinstance(item, dict | list):
        return item if isinstance(item, str | int | float) else None
    if getattr(item, "path", None) is not None or not depth:
        return getattr(item, "path", None)
    return tuple(_fingerprint(part, depth - 1) for part in list(item.values() if isinstance(item, dict) else item)[:20])
