"""Where a program declares and reads its flags, variables, feature gates and subcommands.

It knows `flag`, pflag, cobra, kingpin, urfave/cli, `os.Getenv`, and the feature gates of Kubernetes and OpenTelemetry.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property

from bot.base.prose import code
from bot.base.spelling import kebab_case
from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.packages import Func, Global, Named, SourceFile
from bot.evidence.go.statics import Field, LibraryMember, argument, innermost
from bot.model.gates import DATA, FALSE, SOMETHING, TRUE, ZERO, Constant, Input, Open, Operation, Value, untraced
from bot.model.sending import Sending, When

_FLAG = re.compile(r"flag$|github\.com/spf13/(?:pflag|cobra)$|k8s\.io/component-base/cli/flag$")
_KINGPIN = re.compile(r".*/kingpin(?:[./]v\d)?$")
_URFAVE = re.compile(r"(?:github\.com|gopkg\.in)/urfave/cli(?:[./]v\d)?$")
_TAG_READER = re.compile(r"github\.com/(?:alecthomas|caarlos0)/(kong|env)(?:/v\d+)?$")
_TAG = re.compile(r'(\w+):"([^"]*)"')
_COMMAND_DEPTH = 4
_COBRA = "github.com/spf13/cobra"
_KUBERNETES_GATES = re.compile(r"k8s\.io/(?:component-base/featuregate|apiserver/pkg/util/feature)$")
_TELEMETRY_GATES = "go.opentelemetry.io/collector/featuregate"
_TYPE = r"(?P<type>Bool|Strings?|U?[iI]nt\d*|Float\d*|Duration|Enums?)(?P<many>Slice|Array|ToString)?"
_DECLARES = re.compile(rf"{_TYPE}(?P<bound>Var)?(?P<short>P)?")
_NO_DEFAULT = Open(Sending(When.UNTRACED, "under a flag whose default was not traced"))
_READS = re.compile(rf"(?:Get|Global)?{_TYPE}")


class Inputs:
    """The inputs of one program. `trace` gives the value of an expression, such as a flag's default."""

    def __init__(self, constants: Constants, trace: Callable[[Origin], Value]) -> None:
        self._constants, self._trace = constants, trace
        self._flow, self._statics, self._graph = constants.flow, constants.statics, constants.flow.graph

    def read_by(self, here: Origin, call: go.Call, target: LibraryMember, position: int) -> Value | None:
        """Return the input that a library's call gives as this result, if it gives one."""
        package = package_of(target)
        if package == "k8s.io/utils/env" or (package in ("os", "syscall") and target.name in ("Getenv", "LookupEnv")):
            return self._variable(here, call, target, position)
        if position:
            return None
        if _FLAG.match(package) and target.name == "Arg" and is_number(argument(call, 0), "0"):
            return self.first_argument
        if _KUBERNETES_GATES.match(package) and target.name == "Enabled":
            return self._feature(here.at(argument(call, 0)))
        if package == _TELEMETRY_GATES and target.name == "IsEnabled":
            return self._telemetry_feature(here, call)
        if _FLAG.match(package) or _URFAVE.match(package):
            return self._flag_by_name(here, call, target) if len(call.arguments) < 2 else self._flag(here.at(call))
        return self._flag(here.at(call)) if _KINGPIN.match(package) else None

    def _variable(self, here: Origin, call: go.Call, target: LibraryMember, position: int) -> Value:
        name, fallback = self._text(here.at(argument(call, 0))), argument(call, 1)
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
        name = self._text(here.at(argument(call, 0)))
        flag = self._flag(self._by_name[name]) if name in self._by_name else None
        if flag is None:
            return untraced(code(here.source.site(call.span).short)) if call.arguments else None
        return Operation("given", [_without_default(flag)]) if asks_if_given else flag

    @cached_property
    def first_argument(self) -> Input:
        return Input("argument", valued_flags=self._valued_flags)

    @cached_property
    def _valued_flags(self) -> frozenset[str]:
        """Return the names of the flags that take the next word as their value."""
        names = set()
        for declaration, name, _ in self._declarations:
            expr = declaration.expr
            if isinstance(expr, go.Call):
                kind, name = getattr(expr.callee, "name", ""), name or _kingpin_name(expr)
            else:
                kind = getattr(self._statics.type_of(expr, declaration.source), "name", "")
            if not kind.startswith("Bool"):
                names.add(self._text(declaration.at(name)) or "")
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
        for here, call, target in self._calls_named("Func", "BoolFunc"):
            name, callback = self._text(here.at(argument(call, 0))), argument(call, 2)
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
        if getattr(field.expr, "name", "") != "LeaderElect" or not any(self._calls_named("BindLeaderElectionFlags")):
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
        if _KINGPIN.match(package_of(target)):
            return self._kingpin_flag(declaration, expr, form["type"])
        written = expr.arguments[bool(form["bound"]) : -2]
        names = [self._text(declaration.at(name)) for name in written]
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
        items = [self._text(here.at(item)) for _, item in written.items]
        return SOMETHING if None in items else Constant(",".join(filter(None, items)) or None)

    def _kingpin_flag(self, here: Origin, call: go.Call, kind: str) -> Value | None:
        """Read a chain such as `app.Flag("backups", "").Default("true").Envar("BACKUPS").Bool()`."""
        links = {name: self._text(here.at(argument(link, 0))) for name, link in _chain(call)}
        if not links.get("Flag"):
            return None
        names, is_boolean = [str(links["Flag"])], kind == "Bool"
        default: Value = ZERO
        for name, link in _chain(call):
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
        if any(self._calls_named("DefaultEnvars")):
            for here, call, target in self._calls_named("New"):
                if _KINGPIN.match(package_of(target)):
                    return self._text(here.at(argument(call, 0)))
        return None

    def _urfave_flag(self, here: Origin, literal: go.Literal) -> Value | None:
        names = self._names(here, literal, "Name", "Aliases")
        if not names:
            return None
        type_name = getattr(self._statics.type_of(literal, here.source), "name", "")
        is_boolean, written = type_name.startswith("Bool"), literal.field("Value")
        default = self._default(here.at(written)) if written else TRUE if type_name == "BoolTFlag" else ZERO
        if variables := self._names(here, literal, "EnvVar", "EnvVars", "Sources"):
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
                elif form and _KINGPIN.match(package_of(target)):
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
        named = ((self._text(declaration.at(name)), declaration) for declaration, name, _ in self._declarations)
        return {name.partition(",")[0]: declaration for name, declaration in named if name}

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

    # Feature gates

    def _feature(self, name: Origin) -> Value | None:
        text = self._text(name)
        if text is None or text not in self._feature_defaults:
            return None
        return Input("feature", (text,), self._feature_defaults[text], is_boolean=True)

    @cached_property
    def _feature_defaults(self) -> dict[str, Value]:
        """Return the default of each gate in a map of `FeatureSpec`s. Of versioned specs, the last holds."""
        found: dict[str, Value] = {}
        for here, literal in self._literals(_KUBERNETES_GATES):
            if not isinstance(literal.type, go.ContainerType) or literal.type.key is None:
                continue
            for key, spec in literal.items:
                if isinstance(spec, go.Literal) and spec.items and isinstance(spec.items[-1][1], go.Literal):
                    spec = spec.items[-1][1]
                if isinstance(spec, go.Literal) and (name := self._text(here.at(key))):
                    default = spec.field("Default")
                    found[name] = self._trace(here.at(default)) if default else FALSE
                    if (stage := getattr(spec.field("PreRelease"), "name", "")) in ("Alpha", "Beta"):
                        found[name] = Input("feature", (f"All{stage}",), found[name], is_boolean=True)
        return found

    def _telemetry_feature(self, here: Origin, call: go.Call) -> Value | None:
        ends = self._flow.origins(here.at(argument(call, -1)))
        registered = ends[0].expr
        if len(ends) > 1 or not isinstance(registered, go.Call) or len(registered.arguments) < 2:
            return None
        name, stage = self._text(ends[0].at(registered.arguments[0])), registered.arguments[1]
        if name is None or not isinstance(stage, go.Select):
            return None
        return Input("feature", (name,), TRUE if stage.name in ("StageBeta", "StageStable") else FALSE, is_boolean=True)

    # Subcommands

    def action(self, action: go.Action, source: SourceFile) -> Value | None:
        """Return the test that a command's code is run. TRUE if what holds the code is no command."""
        here = Origin(action.command, source)
        command = self._kingpin_test(here) or self._command(here)
        if not isinstance(command, Input):
            return command
        if action.is_inherited:
            return replace(command, others=()) if command.names else TRUE
        return command

    def _command(self, here: Origin) -> Value | None:
        type_ = self._statics.type_of(here.expr, here.source)
        if not isinstance(type_, Named) or not (type_.package == _COBRA or _URFAVE.match(type_.package)):
            return TRUE
        ends = self._flow.origins(here)
        literal = ends[0].expr
        if len(ends) > 1 or not isinstance(literal, go.Literal):
            return None
        children = [end for end in self._subcommands if end.expr is not literal]
        others: list[str] = []
        for child in children:
            others += self._command_names(child)
        if len(children) < len(self._subcommands):
            command = self._below_parents(ends[0], _COMMAND_DEPTH)
            return command and replace(command, others=self._names_below(literal, children))
        is_root = all(isinstance(child.expr, go.Literal) for child in children) or literal in self._executed
        return self._test(others=tuple(others)) if is_root else None

    def _test(self, names: tuple[str, ...] = (), above: Value = ZERO, others: tuple[str, ...] = ()) -> Input:
        return Input("command", names, above, others=others, valued_flags=self._valued_flags)

    def _names_below(self, command: go.Expr, commands: list[Origin]) -> tuple[str, ...]:
        names: list[str] = []
        for child in commands:
            if command in self._parents.get(child.expr, ()):
                names += self._command_names(child)
        return tuple(names)

    def _below_parents(self, command: Origin, depth: int) -> Input | None:
        """Return the test of a subcommand. Two may share a name, as in `controller start` and `webhook start`."""
        names = self._command_names(command)
        parents = self._parents.get(command.expr, {})
        parent = next(iter(parents.values())) if len(parents) == 1 and depth else None
        above = self._below_parents(parent, depth - 1) if parent and parent.expr in self._parents else None
        return self._test(names, above or ZERO) if names else None

    @cached_property
    def _parents(self) -> dict[go.Expr, dict[go.Expr, Origin]]:
        """Return, for the literal of each cobra command, those of the commands that it is added to."""
        found: dict[go.Expr, dict[go.Expr, Origin]] = {}
        for here, call, _ in self._calls_named("AddCommand"):
            parents = {end.expr: end for end in self._flow.origins(here.at(argument(call, -1)))}
            for given in call.arguments:
                for child in self._flow.origins(here.at(given)):
                    found.setdefault(child.expr, {}).update(parents)
        return found

    def kingpin_command(self, parsed: Origin, compared: Origin) -> Value | None:
        """Return the test of a command, if what kingpin parsed is compared with its `FullCommand()` or its name."""
        call = compared.expr
        if isinstance(call, go.Call) and isinstance(call.callee, go.Select) and call.callee.name == "FullCommand":
            return self._kingpin_test(compared.at(call.callee.operand))
        if not isinstance(call, go.Text) or not self._kingpin_commands:
            return None
        for end in self._flow.origins(parsed):
            target = self._statics.target(end.expr, end.source) if isinstance(end.expr, go.Call) else None
            if isinstance(target, LibraryMember) and _KINGPIN.match(package_of(target)) and "Parse" in target.name:
                return self._kingpin_commands.get(call.value)
        return None

    def _kingpin_test(self, command: Origin) -> Input | None:
        if not self._kingpin_commands:
            return None
        made, *others = self._flow.origins(command)
        links = dict(_chain(made.expr))
        if others or "Command" not in links or "Flag" in links:
            return None
        return self._kingpin_commands.get(self._text(made.at(argument(links["Command"], 0))) or "")

    @cached_property
    def _kingpin_commands(self) -> dict[str, Input]:
        """Return the test of each command. The default one runs unless another is named."""
        names = {}
        for here, call, target in self._calls_named("Command"):
            if _KINGPIN.match(package_of(target)) and (name := self._text(here.at(argument(call, 0)))):
                names[call] = name
        found = {name: self._test((name,)) for name in names.values()}
        for _, call, _ in self._calls_named("Default") if names else ():
            links = dict(_chain(call))
            if not call.arguments and (name := names.get(links.get("Command", call))):
                found[name] = self._test(others=tuple(other for other in found if other != name))
        return found

    def _command_names(self, command: Origin) -> tuple[str, ...]:
        if not isinstance(command.expr, go.Literal):
            return ()
        names = self._names(command, command.expr, "Use", "Name", "Aliases")
        return tuple(name.split()[0] for name in names)

    @cached_property
    def _subcommands(self) -> list[Origin]:
        """Return the origins of each command that is put below another."""
        given: list[Origin] = []
        for here, call, _ in self._calls_named("AddCommand"):
            given += map(here.at, call.arguments)
        for func, summary, _ in self._graph.bodies():
            for _owner, name, value, _span in summary.library_writes:
                if name in ("Commands", "Subcommands"):
                    given.append(Origin(value, func.source))
        found: list[Origin] = []
        for command in given:
            found += self._flow.origins(command)
        return found

    @cached_property
    def _executed(self) -> set[go.Expr]:
        found: set[go.Expr] = set()
        for here, call, _ in self._calls_named("Execute", "ExecuteC", "ExecuteContext"):
            found.update(end.expr for end in self._flow.origins(here.at(argument(call, -1))))
        return found

    # Looking things up

    def _calls_named(self, *names: str) -> Iterator[tuple[Origin, go.Call, LibraryMember]]:
        for func, summary, _ in self._graph.bodies_calling(names.__contains__):
            for call, target in summary.library_calls:
                if target.name in names:
                    yield Origin(call, func.source), call, target

    @cached_property
    def _command_line_literals(self) -> list[tuple[Origin, go.Literal, Named]]:
        found = []
        for here, literal in self._literals(_URFAVE):
            if isinstance(type_ := self._statics.type_of(literal, here.source), Named):
                found.append((here, literal, type_))
        return found

    def _literals(self, package: re.Pattern[str]) -> Iterator[tuple[Origin, go.Literal]]:
        """Yield each literal of a library's type, or of a container of one."""
        importers = {it for it in self._graph.sources() if any(package.match(path) for _, path in it.file.imports)}
        for func, _, _ in self._graph.bodies():
            if func.source not in importers:
                continue
            for literal in func.function.body.literals:
                type_ = innermost(self._statics.type_of(literal, func.source))
                if isinstance(type_, Named) and package.match(type_.package):
                    yield Origin(literal, func.source), literal

    def _names(self, here: Origin, literal: go.Literal, *fields: str) -> tuple[str, ...]:
        """Return the strings in these fields. urfave/cli v1 writes several as one, with commas."""
        names: list[str] = []
        for field in fields:
            value = literal.field(field)
            for part in value.arguments if isinstance(value, go.Call) and field == "Sources" else filter(None, [value]):
                for text in self._constants.texts(here.at(part)):
                    names += filter(None, map(str.strip, (text or "").split(",")))
        return tuple(names)

    def _text(self, here: Origin) -> str | None:
        texts = self._constants.texts(here)
        return texts[0] if len(texts) == 1 else None


def package_of(target: LibraryMember) -> str:
    return "" if isinstance(target.owner, Handle) else target.owner.package


def lists_arguments(target: LibraryMember) -> bool:
    return target.name == "Args" and bool(_FLAG.match(package_of(target)))


def _without_default(value: Value) -> Value:
    return replace(value, default=_without_default(value.default)) if isinstance(value, Input) else ZERO


def _flag_set(declaration: Origin) -> Hashable:
    """Return what a flag is declared on: a package's name, or a local variable."""
    receiver = argument(declaration.expr, -1) if isinstance(declaration.expr, go.Call) else declaration.expr
    while isinstance(receiver, go.Call):  # as in `command.Flags()`
        receiver = argument(receiver, -1)
    return receiver


def _kingpin_name(call: go.Call) -> go.Expr | None:
    return next((argument(link, 0) for name, link in _chain(call) if name == "Flag"), None)


def is_number(expr: go.Expr | None, text: str) -> bool:
    return isinstance(expr, go.Number) and expr.text == text


def _chain(expr: go.Expr) -> Iterator[tuple[str, go.Call]]:
    """Yield each method of `a.B().C()` with its call, the last first."""
    while isinstance(expr, go.Call) and isinstance(expr.callee, go.Select):
        yield expr.callee.name, expr
        expr = expr.callee.operand
