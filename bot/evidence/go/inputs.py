"""Where a program declares and reads its flags and variables.

It knows `flag`, pflag, cobra, kingpin, urfave/cli, kong, `os.Getenv` and caarlos0/env.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property

from bot.base.prose import code
from bot.base.spelling import kebab_case
from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.feature_gates import FeatureGates
from bot.evidence.go.flow import Origin
from bot.evidence.go.lookups import KINGPIN, URFAVE, Lookups, chain_of, package_of
from bot.evidence.go.packages import Func, Global, Named
from bot.evidence.go.statics import Field, LibraryMember, argument
from bot.model.gates import DATA, SOMETHING, TRUE, ZERO, Constant, Input, Open, Operation, Value, untraced
from bot.model.sending import Sending, When

ARGUMENTS = Named("os", "Args")

_FLAG = re.compile(r"flag$|github\.com/spf13/(?:pflag|cobra)$|k8s\.io/component-base/cli/flag$")
_TAG_READER = re.compile(r"github\.com/(?:alecthomas|caarlos0)/(kong|env)(?:/v\d+)?$")
_TAG = re.compile(r'(\w+):"([^"]*)"')
_TYPE = r"(?P<type>Bool|Strings?|U?[iI]nt\d*|Float\d*|Duration|Enums?)(?P<many>Slice|Array|ToString)?"
_DECLARES = re.compile(rf"{_TYPE}(?P<bound>Var)?(?P<short>P)?")
_NO_DEFAULT = Open(Sending(When.UNTRACED, "under a flag whose default was not traced"))
_READS = re.compile(rf"(?:Get|Global)?{_TYPE}")


class Inputs:
    """The inputs of one program. `trace` gives the value of an expression, such as a flag's default."""

    def __init__(self, constants: Constants, trace: Callable[[Origin], Value]) -> None:
        self._find, self._trace, self._features = Lookups(constants), trace, FeatureGates(constants, trace)
        self._statics, self._graph = constants.statics, constants.flow.graph

    def read_by(self, here: Origin, call: go.Call, target: LibraryMember, position: int) -> Value | None:
        """Return the input that a library's call gives as this result, if it gives one."""
        package = package_of(target)
        if package == "k8s.io/utils/env" or (package in ("os", "syscall") and target.name in ("Getenv", "LookupEnv")):
            return self._variable(here, call, target, position)
        if position:
            return None
        if _FLAG.match(package) and target.name == "Arg" and is_number(argument(call, 0), "0"):
            return self.first_argument
        if _FLAG.match(package) or URFAVE.match(package):
            return self._flag_by_name(here, call, target) if len(call.arguments) < 2 else self._flag(here.at(call))
        return self._flag(here.at(call)) if KINGPIN.match(package) else self._features.read_by(here, call, target)

    def _variable(self, here: Origin, call: go.Call, target: LibraryMember, position: int) -> Value:
        name, fallback = self._find.text(here.at(argument(call, 0))), argument(call, 1)
        if not name:
            return untraced(code(here.source.site(call.span).short))
        if position:
            return Operation("given", [Input("variable", (name,))])
        default = self._trace(here.at(fallback)) if fallback else Constant("")
        return Input("variable", (name,), default, target.name == "GetBool")

    def _flag_by_name(self, here: Origin, call: go.Call, target: LibraryMember) -> Value | None:
        """Return the flag of `GetBool("jobs")` or `Lookup("jobs").Value.String()`, or whether it is given."""
        asks_if_given = target.name in ("Changed", "IsSet", "GlobalIsSet")
        holder = argument(call, -1)
        if not call.arguments and isinstance(holder, go.Select) and isinstance(holder.operand, go.Call):
            call = holder.operand
        if not asks_if_given and not _READS.fullmatch(target.name):
            return None
        name = self._find.text(here.at(argument(call, 0)))
        flag = self._flag(self._by_name[name]) if name in self._by_name else None
        if flag is None:
            return untraced(code(here.source.site(call.span).short)) if call.arguments else None
        return Operation("given", [_without_default(flag)]) if asks_if_given else flag

    def start_of_arguments(self, here: Origin) -> int | None:
        """Return where the arguments start in a list: at 1 in `os.Args`, and at 0 in `flag.Args()`."""
        expr = here.expr
        if self._statics.workspace.symbol(expr, here.source) == ARGUMENTS:
            return 1
        if isinstance(expr, go.Local) and len(values := here.source.file.variables[expr.index].values) == 1:
            expr = values[0]
        target = self._statics.target(expr, here.source) if isinstance(expr, go.Call) else None
        is_listed = isinstance(target, LibraryMember) and target.name == "Args" and _FLAG.match(package_of(target))
        return 0 if is_listed else None

    @cached_property
    def first_argument(self) -> Input:
        return Input("argument", valued_flags=self.valued_flags)

    @cached_property
    def valued_flags(self) -> frozenset[str]:
        """Return the names of the flags that take the next word as their value."""
        names = set()
        for declaration, name, _ in self._declarations:
            expr = declaration.expr
            if isinstance(expr, go.Call):
                kind, name = getattr(expr.callee, "name", ""), name or _kingpin_name(expr)
            else:
                kind = getattr(self._statics.type_of(expr, declaration.source), "name", "")
            if not kind.startswith("Bool"):
                names.add(self._find.text(declaration.at(name)) or "")
        return frozenset(names - {""})

    def bound_to(self, key: Hashable) -> list[Origin]:
        """Return the declarations of the flags that fill a variable or a field. See `key_of`."""
        return self._bindings.get(key, [])

    def key_of(self, here: Origin) -> Hashable:
        """Return what a variable or a field is known by, as in `FunctionSummary.writes`."""
        expr = here.expr
        if isinstance(expr, go.Local):
            return here.source.file.variables[expr.index]
        if isinstance(symbol := self._statics.workspace.symbol(expr, here.source), Global):
            return symbol.variable
        if not isinstance(expr, go.Select):
            return None
        member = self._statics.member(self._statics.type_of(expr.operand, here.source), expr.name)
        if isinstance(member, Field):
            return member.struct.identity, expr.name
        return (member.owner, expr.name) if isinstance(member, LibraryMember) else None

    # Flags

    def flag(self, declaration: Origin, initial: Value) -> Value | None:
        """Return a bound flag. `initial` is its default where that is given as the variable that it fills."""
        expr = declaration.expr
        if isinstance(expr, go.Call) and len(expr.arguments) >= 4:
            filled, default = (self.key_of(declaration.at(expr.arguments[at])) for at in (0, -2))
            if filled is not None and filled == default:
                return self._flag(declaration, initial)
        return self._flag(declaration)

    def calling(self, closure: Func) -> Value | None:
        """Return the test that a flag is given, if `flag.Func` calls this function literal for it."""
        return self._callbacks.get(closure.function)

    @cached_property
    def _callbacks(self) -> dict[go.Function, Value]:
        found: dict[go.Function, Value] = {}
        for here, call, target in self._find.calls_named("Func", "BoolFunc"):
            name, callback = self._find.text(here.at(argument(call, 0))), argument(call, 2)
            if _FLAG.match(package_of(target)) and name and isinstance(callback, go.Closure):
                flag = Input("flag", (name,), is_boolean=target.name == "BoolFunc")
                found[here.source.file.functions[callback.index]] = Operation("given", [flag])
        return found

    def aliases(self, declarations: list[Origin], initial: Value) -> Input | None:
        """Return as one flag several of one set that are bound to the same variable. The last default holds."""
        if len(declarations) < 2 or len({_flag_set(declaration) for declaration in declarations}) > 1:
            return None
        names: list[str] = []
        for declaration in declarations:
            flag = self.flag(declaration, initial)
            if not isinstance(flag, Input):
                return None
            names, initial = [*names, *flag.names], flag.default
        assert isinstance(flag, Input)
        return replace(flag, names=tuple(names))

    def library_flag(self, field: Origin) -> Value | None:
        """Return `--leader-elect`, for the field that Kubernetes' `BindLeaderElectionFlags` binds it to."""
        if getattr(field.expr, "name", "") != "LeaderElect" or not any(
            self._find.calls_named("BindLeaderElectionFlags")
        ):
            return None
        defaults = []
        for func, summary, _ in self._graph.bodies():
            defaults += [Origin(it[2], func.source) for it in summary.library_writes if it[1] == "LeaderElect"]
        return Input("flag", ("leader-elect",), self._trace(defaults[0]), True) if len(defaults) == 1 else None

    def _flag(self, declaration: Origin, default: Value | None = None) -> Value | None:
        expr = declaration.expr
        if isinstance(expr, go.Literal):
            return self._urfave_flag(declaration, expr)
        target = self._statics.target(expr, declaration.source) if isinstance(expr, go.Call) else None
        if not isinstance(expr, go.Call) or not isinstance(target, LibraryMember):
            return None
        form = _DECLARES.fullmatch(target.name)
        if form is None:
            return None
        if KINGPIN.match(package_of(target)):
            return self._kingpin_flag(declaration, expr, form["type"])
        written = expr.arguments[bool(form["bound"]) : -2]
        names = [self._find.text(declaration.at(name)) for name in written]
        if not names or names[0] is None:
            return None
        default = default or self._default(declaration.at(expr.arguments[-2]))
        is_list = bool(form["many"])
        is_boolean = form["type"] == "Bool" and not is_list
        return Input("flag", tuple(filter(None, names)), default, is_boolean, is_list=is_list)

    def _default(self, here: Origin) -> Value:
        """Return a flag's default. What looks like data here is a list that is written out."""
        value = self._trace(here)
        if value is not DATA:
            return value
        written = here.expr
        if not isinstance(written, go.Literal):
            return _NO_DEFAULT
        items = [self._find.text(here.at(item)) for _, item in written.items]
        return SOMETHING if None in items else Constant(",".join(filter(None, items)) or None)

    def _kingpin_flag(self, here: Origin, call: go.Call, kind: str) -> Value | None:
        """Read a chain such as `app.Flag("backups", "").Default("true").Envar("BACKUPS").Bool()`."""
        links = {name: self._find.text(here.at(argument(link, 0))) for name, link in chain_of(call)}
        if not links.get("Flag"):
            return None
        names, is_boolean = [str(links["Flag"])], kind == "Bool"
        default: Value = ZERO
        for name, link in chain_of(call):
            if name == "Default":
                default = self._default(here.at(argument(link, 0))) if len(link.arguments) == 1 else SOMETHING
            elif name == "Short" and isinstance(letter := argument(link, 0), go.Character):
                names.append(letter.text)
        variable = links.get("Envar") or links.get("OverrideDefaultFromEnvar")
        if not variable and "NoEnvar" not in links and self._kingpin_prefix:
            variable = re.sub(r"\W+", "_", f"{self._kingpin_prefix}_{names[0]}").upper()
        if variable:
            default = Input("variable", (variable,), default, is_boolean)
        return Input("flag", tuple(names), default, is_boolean, is_list=kind in ("Strings", "Enums"))

    @cached_property
    def _kingpin_prefix(self) -> str | None:
        """Return the application's name, if `DefaultEnvars` gives each flag a variable that starts with it."""
        if any(self._find.calls_named("DefaultEnvars")):
            for here, call, target in self._find.calls_named("New"):
                if KINGPIN.match(package_of(target)):
                    return self._find.text(here.at(argument(call, 0)))
        return None

    def _urfave_flag(self, here: Origin, literal: go.Literal) -> Value | None:
        names = self._find.names(here, literal, "Name", "Aliases")
        if not names:
            return None
        type_name = getattr(self._statics.type_of(literal, here.source), "name", "")
        is_boolean, written = type_name.startswith("Bool"), literal.field("Value")
        default = self._default(here.at(written)) if written else TRUE if type_name == "BoolTFlag" else ZERO
        if variables := self._find.names(here, literal, "EnvVar", "EnvVars", "Sources"):
            default = Input("variable", variables, default, is_boolean)
        return Input("flag", names, default, is_boolean, is_list="Slice" in type_name)

    @cached_property
    def _declarations(self) -> list[tuple[Origin, go.Expr | None, go.Expr | None]]:
        """Return each declaration of a flag, with its name and the variable that it fills."""
        found: list[tuple[Origin, go.Expr | None, go.Expr | None]] = []
        for func, summary, _ in self._graph.bodies_calling(_DECLARES.fullmatch):
            for call, target in summary.library_calls:
                form = _DECLARES.fullmatch(target.name)
                is_bound = bool(form and form["bound"])
                filled = argument(call, 0) if is_bound else None
                if form and _FLAG.match(package_of(target)) and len(call.arguments) >= 3:
                    found.append((Origin(call, func.source), argument(call, is_bound), filled))
                elif form and KINGPIN.match(package_of(target)):
                    found.append((Origin(call, func.source), None, filled))
        for here, literal, type_ in self._command_line_literals:
            if type_.name.endswith("Flag"):
                found.append((here, literal.field("Name"), literal.field("Destination")))
        return found

    @cached_property
    def _bindings(self) -> dict[Hashable, list[Origin]]:
        found: dict[Hashable, list[Origin]] = {}
        for declaration, _, filled in self._declarations:
            if filled and (key := self.key_of(declaration.at(filled))):
                found.setdefault(key, []).append(declaration)
        return found

    @cached_property
    def _by_name(self) -> dict[str, Origin]:
        named = ((self._find.text(declaration.at(name)), declaration) for declaration, name, _ in self._declarations)
        return {name.partition(",")[0]: declaration for name, declaration in named if name}

    @cached_property
    def _command_line_literals(self) -> list[tuple[Origin, go.Literal, Named]]:
        found = []
        for here, literal in self._find.literals(URFAVE):
            if isinstance(type_ := self._statics.type_of(literal, here.source), Named):
                found.append((here, literal, type_))
        return found

    def of_tag(self, name: str, field: Field) -> Value | None:
        """Return the input that fills a field by its tag, as kong and caarlos0/env do."""
        tag = dict(_TAG.findall(field.struct.tagged.get(name, "")))
        if not self._tag_readers or not tag.keys() & {"env", "help"} or "cmd" in tag:
            return None
        is_boolean = getattr(field.struct.fields[name], "name", "") == "bool"
        written = tag.get("default", tag.get("envDefault"))
        value: Value = ZERO if written is None else Constant(written)
        if variable := tag.get("env", "").partition(",")[0]:
            value = Input("variable", (variable,), value, is_boolean)
        if "kong" in self._tag_readers:
            value = Input("flag", (tag.get("name") or kebab_case(name),), value, is_boolean)
        return value

    @cached_property
    def _tag_readers(self) -> set[str]:
        """Return which of the two the program uses. A prefix, which changes every name, rules both out."""
        found: set[str] = set()
        for source in self._graph.sources():
            found.update(match[1] for _, path in source.file.imports if (match := _TAG_READER.match(path)))
        for package in self._graph.packages if found else ():
            for declaration, _ in package.types.values():
                if any("refix:" in tag for tag in getattr(declaration.type, "tagged", {}).values()):
                    return set()
        return found


def _without_default(value: Value) -> Value:
    return replace(value, default=_without_default(value.default)) if isinstance(value, Input) else ZERO


def _flag_set(declaration: Origin) -> Hashable:
    """Return what a flag is declared on: a package's name, or a local variable."""
    receiver = argument(declaration.expr, -1) if isinstance(declaration.expr, go.Call) else declaration.expr
    while isinstance(receiver, go.Call):  # as in `command.Flags()`
        receiver = argument(receiver, -1)
    return receiver


def _kingpin_name(call: go.Call) -> go.Expr | None:
    return next((argument(link, 0) for name, link in chain_of(call) if name == "Flag"), None)


def is_number(expr: go.Expr | None, text: str) -> bool:
    return isinstance(expr, go.Number) and expr.text == text
