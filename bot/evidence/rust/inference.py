"""Type inference for one routine: which Kubernetes kind is each call about?

With kube-rs the kind is a type argument, the K of `Api<K>`, and it is often not written at the call. So the body is
walked once, in source order, and each expression gets a type. What is not known yet gets a type variable, `Unknown`.
Wherever Rust demands that two types agree (an argument and its parameter, a `let` and its annotation, the arms of a
`match`), `unify` binds the variables on either side. A call is noted in the `Trace` with its variable, which is read
only after the walk, so a later line can settle an earlier call:

    let api = Api::all(client);                   // api: Api<?1>
    api.delete("old", &dp).await?;                // noted: `delete` on ?1
    api.create(&pp, &Secret::default()).await?;   // `create` takes a K, so ?1 = Secret

Both calls are thus about secrets. This is much less than the compiler does. Trait bounds are not solved, a wrapper
such as `Option<T>` is just T (see `types.py`), and types that disagree are no error. Of a callee in the repository only
the signature is used. The routine's own type parameters stay `Generic`, and the call graph later fills them in from the
callers. A kind that is still unknown at the end becomes a doubt. `calls.py` decides what each call is.
"""

from collections.abc import Callable

from bot.evidence.rust import ir, language
from bot.evidence.rust.calls import Calls
from bot.evidence.rust.ir import Expr
from bot.evidence.rust.modules import Declared, Routine
from bot.evidence.rust.trace import Closed, Local, Trace, Write
from bot.evidence.rust.types import CALLABLE, TUPLE, Named, Ty, Unknown, head_of, part_of, unify
from bot.evidence.rust.world import World


def trace_of(routine: Routine, world: World) -> Trace:
    """Return the calls, struct literals and texts of a routine, with their types."""
    return _Walk(routine, world).run()


class _Walk:
    """One pass over a body. Each handler returns its expression's type; `awaited` says that `.await` applies to it."""

    def __init__(self, routine: Routine, world: World) -> None:
        self._routine = routine
        self._world = world
        self._calls = Calls(routine, world)
        self._scope: Local | None = None
        self._locals_by_name: dict[str, list[Local]] = {}  # an index of `_scope`, so that a long body stays linear
        self._result: Ty = Unknown()

    def run(self) -> Trace:
        function = self._routine.function
        for position, (pattern, written) in enumerate(function.parameters):
            self._bind(pattern, self._calls.type(written), self._closed(Expr("parameter", name=str(position))))
        self._result = self._calls.type(function.returns)
        unify(self._result, self._type(function.body or ir.NOTHING))
        return self._calls.trace

    def _type(self, expr: Expr, awaited: bool = False) -> Ty:
        self._world.budget.spend(1)
        return _HANDLERS[expr.op](self, expr, awaited)

    def _closed(self, expr: Expr) -> Closed:
        return Closed(expr, self._routine, self._scope)

    def _local(self, name: str) -> Local | None:
        found = self._locals_by_name.get(name)
        return found[-1] if found else None

    def _leave(self, outer: Local | None) -> None:
        """Drop the variables that were declared since `outer`."""
        while self._scope is not outer and self._scope:
            self._locals_by_name[self._scope.name].pop()
            self._scope = self._scope.outer

    def _bind(self, pattern: Expr, ty: Ty, value: Closed | None = None) -> None:
        """Bring a pattern's variables into scope, each with its part of `ty`."""
        op, path = pattern.op, pattern.type.path
        if op in ("bind", "mut"):
            self._scope = Local(pattern.name, ty, value if op == "bind" else None, self._scope)
            self._locals_by_name.setdefault(pattern.name, []).append(self._scope)
        elif op == "same" or (op == "variant" and path[-1:] in (("Some",), ("Ok",))):
            ty = self._annotated(pattern.type, ty) if op == "same" else ty
            for part in pattern.parts:
                self._bind(part, ty)
        elif op == "tuple":
            for index, part in enumerate(pattern.parts):
                self._bind(part, part_of(ty, TUPLE, index))
        else:
            self._destructure(pattern, ty)

    def _destructure(self, pattern: Expr, ty: Ty) -> None:
        """Bind the fields of a struct's or a variant's pattern."""
        owner, declaration = self._constructed(pattern.type)
        unify(owner, ty, only=list(owner.arguments) if isinstance(owner, Named) else [])
        self._calls.trace.owners[id(pattern)] = declaration or ty
        path = pattern.type.path
        is_wrapper = not declaration and len(path) == 1 and path[0] in language.WRAPPERS  # as in `State(client)`
        for index, part in enumerate(pattern.parts):
            name, inner = (part.name, part.parts[0]) if part.op == "init" else (str(index), part)
            self._bind(inner, ty if is_wrapper else self._member(owner, name, declaration))

    def _member(self, owner: Ty, name: str, declaration: Declared | None) -> Ty:
        return self._world.field(owner, name, declaration) if declaration else self._world.field(Unknown(), name)

    def _constructed(self, written: ir.Type) -> tuple[Ty, Declared | None]:
        """Return the type that a struct or a variant belongs to, and its own declaration."""
        if len(written.path) > 1:
            enum = self._calls.type(ir.Type(written.path[:-1]))
            head = head_of(enum)
            if isinstance(head, Declared):
                return enum, head.variants.get(written.path[-1])
            if written.path[-2][:1].isupper():
                return Unknown(), None
        ty = self._calls.type(written)
        head, meaning = head_of(ty), self._world.names.resolve(self._routine.module, written.path)
        if isinstance(meaning, Declared) and meaning.enum:
            return ty, meaning
        return ty, head if isinstance(head, Declared) else None

    def _annotated(self, written: ir.Type, ty: Ty) -> Ty:
        """Return the annotation's type, unified with `ty`, or `ty` where there is none."""
        if not written.path:
            return ty
        declared = self._calls.type(written)
        unify(declared, ty)
        return declared

    def _path(self, expr: Expr, awaited: bool) -> Ty:
        path = expr.type.path
        local = self._local(path[0]) if len(path) == 1 else None
        return local.type if local else self._calls.function(self._closed(expr), expr, None, awaited)

    def _call(self, expr: Expr, awaited: bool) -> Ty:
        callee, path = expr.parts[0], expr.parts[0].type.path
        awaits_arguments = bool(path) and path[-1] in language.AWAITING
        arguments = [self._type(argument, awaits_arguments) for argument in expr.parts[1:]]
        if callee.op != "path" or (len(path) == 1 and self._local(path[0])):
            return part_of(self._type(callee), CALLABLE, 0)
        if path[-1][:1].isupper():
            owner, declaration = self._constructed(callee.type)
            if declaration:
                for index, argument in enumerate(arguments):
                    unify(self._member(owner, str(index), declaration), argument)
                return owner
        return self._calls.function(self._closed(expr), callee, arguments, awaited)

    def _method(self, expr: Expr, awaited: bool) -> Ty:
        name = expr.name
        receiver = self._type(expr.parts[0], awaited and name in language.AWAITING)
        if name in language.MUTATING:
            self._note_assignment(expr.parts[0], ir.NOTHING, expr)
        # In `pods.map(|pod| ..)`, the closure's parameter has the receiver's type.
        is_adapter = name in language.MAPPING or name in language.FILTERING
        given = receiver if is_adapter and not self._world.methods(receiver, name) else None
        arguments = [
            self._closure(part, False, given) if part.op == "closure" else self._type(part) for part in expr.parts[1:]
        ]
        return self._calls.method(self._closed(expr), receiver, arguments, awaited)

    def _macro(self, expr: Expr, awaited: bool) -> Ty:
        outer = self._scope
        arguments = [self._type(part, expr.name in language.AWAITING) for part in expr.parts]
        self._leave(outer)
        if expr.name.startswith("include_") and expr.parts:
            self._calls.trace.texts.append(expr)
        if expr.name in ("join", "try_join"):
            return Named(TUPLE, tuple(arguments))
        if expr.name in language.WRAPPING and arguments:
            return arguments[-1]
        if expr.name not in self._world.macros and expr.name not in language.AWAITING:
            self._calls.hand_over(expr, f"{expr.name}!", arguments)
        return Unknown()

    def _opaque(self, expr: Expr, awaited: bool) -> Ty:
        named = (self._local(word) for word in expr.type.path)
        self._calls.opaque(self._closed(expr), [local.type for local in named if local])
        return Unknown()

    def _mention(self, expr: Expr, awaited: bool) -> Ty:
        self._calls.mention(expr.type.path)
        return Unknown()

    def _closure(self, expr: Expr, awaited: bool, given: Ty | None = None) -> Ty:
        outer, outer_result = self._scope, self._result
        for pattern in expr.parts[:-1]:
            self._bind(pattern, given if given and len(expr.parts) == 2 else Unknown())
        result = self._result = self._calls.type(expr.type)
        unify(result, self._type(expr.parts[-1]))
        self._leave(outer)
        self._result = outer_result
        return Named(CALLABLE, (result,)) if expr.op == "closure" else result

    def _block(self, expr: Expr, awaited: bool) -> Ty:
        outer = self._scope
        for part in expr.parts[:-1]:
            self._type(part)
        last = self._type(expr.parts[-1], awaited)
        self._leave(outer)
        return last

    def _let(self, expr: Expr, awaited: bool) -> Ty:
        pattern, value = expr.parts
        self._bind(pattern, self._annotated(expr.type, self._type(value, awaited)), self._closed(value))
        return Unknown()

    def _common_type(self, expr: Expr, awaited: bool) -> Ty:
        """Return the one type that all branches, or all items of a list, have."""
        joined = Unknown()
        for part in expr.parts:
            unify(joined, self._type(part, awaited))
        return joined

    def _match(self, expr: Expr, awaited: bool) -> Ty:
        subject, joined, outer = self._type(expr.parts[0]), Unknown(), self._scope
        for arm in expr.parts[1:]:
            self._bind(arm.parts[0], subject)
            unify(joined, self._type(arm.parts[1], awaited))
            self._leave(outer)
        return joined

    def _struct(self, expr: Expr, awaited: bool) -> Ty:
        owner, declaration = self._constructed(expr.type)
        values = [self._type(init.parts[0]) for init in expr.parts]
        self._calls.trace.owners[id(expr)] = declaration or owner
        for init, value in zip(expr.parts, values, strict=True):
            if init.name == "..":
                unify(owner, value)
            elif declaration:
                unify(self._member(owner, init.name, declaration), value)
                self._calls.trace.writes.append(Write(self._closed(expr), expr, init.name, init.parts[0]))
        if not declaration:
            self._calls.hand_over(expr, "::".join(expr.type.path), values)
        self._calls.trace.records.append(self._closed(expr))
        return owner

    def _assign(self, expr: Expr, awaited: bool) -> Ty:
        left, right = expr.parts
        unify(self._type(left), self._type(right))
        self._note_assignment(left, right, expr)
        if left.op == "field":
            self._calls.trace.writes.append(Write(self._closed(expr), left, left.name, right))
        return Unknown()

    def _note_assignment(self, target: Expr, value: Expr, at: Expr) -> None:
        """Note that a field is given a value. The fields that hold it are then no longer constants."""
        while target.op == "field":
            init = at._replace(op="init", parts=(value,), name=target.name)
            self._calls.trace.records.append(self._closed(Expr("struct", (init,), line=at.line, source=at.source)))
            target, value = target.parts[0], ir.NOTHING

    def _field(self, expr: Expr, awaited: bool) -> Ty:
        owner = self._calls.trace.owners[id(expr)] = self._type(expr.parts[0])
        return self._world.field(owner, expr.name)

    def _index(self, expr: Expr, awaited: bool) -> Ty:
        held, *keys = [self._type(part) for part in expr.parts] or [Unknown()]
        # A loop over a map gives its pairs, but a key gives a value. A type of the repository may give anything.
        if keys and head_of(held) == TUPLE:
            return Unknown()
        overloaded = self._world.methods(held, "index" if keys else "into_iter")
        return Unknown() if overloaded and head_of(held) else held

    def _return(self, expr: Expr, awaited: bool) -> Ty:
        for part in expr.parts:
            unify(self._result, self._type(part))
        return Unknown()

    def _text(self, expr: Expr, awaited: bool) -> Ty:
        self._calls.trace.texts.append(expr)
        return Unknown()

    def _await(self, expr: Expr, awaited: bool) -> Ty:
        return self._common_type(expr, True)

    def _tuple(self, expr: Expr, awaited: bool) -> Ty:
        return Named(TUPLE, tuple([self._type(part) for part in expr.parts]))

    def _other(self, expr: Expr, awaited: bool) -> Ty:
        for part in expr.parts:
            self._type(part)
        return Unknown()


_HANDLERS: dict[str, Callable[[_Walk, Expr, bool], Ty]] = {
    "path": _Walk._path,
    "call": _Walk._call,
    "method": _Walk._method,
    "macro": _Walk._macro,
    "opaque": _Walk._opaque,
    "mention": _Walk._mention,
    "closure": _Walk._closure,
    "async": _Walk._closure,
    "block": _Walk._block,
    "let": _Walk._let,
    "branch": _Walk._common_type,
    "list": _Walk._common_type,
    "match": _Walk._match,
    "struct": _Walk._struct,
    "assign": _Walk._assign,
    "field": _Walk._field,
    "index": _Walk._index,
    "return": _Walk._return,
    "text": _Walk._text,
    "await": _Walk._await,
    "tuple": _Walk._tuple,
    **dict.fromkeys(("other", "binary", "not", "number", "jump"), _Walk._other),
}
