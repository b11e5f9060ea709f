"""Where a program declares and reads its flags, variables, feature gates and subcommands.

It knows `flag`, pflag, cobra, kingpin, urfave/cli, `os.Getenv`, and the feature gates of Kubernetes and OpenTelemetry.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from bot.base.spelling import kebab_case
from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.generated import Handle
from bot.evidence.go.packages import Global, Named
from bot.evidence.go.statics import Field, LibraryMember, argument, innermost
from bot.model.gates import DATA, FALSE, SOMETHING, TRUE, ZERO, Constant, Input, Operation, Value

_FLAG = re.compile(r"flag$|github\.com/spf13/(?:pflag|cobra)$|k8s\.io/component-base/cli/flag$")
_KINGPIN = re.compile(r".*/kingpin(?:[./]v\d)?$")
_URFAVE = re.compile(r"(?:github\.com|gopkg\.in)/urfave/cli(?:[./]v\d)?$")
_TAG_READER = re.compile(r"github\.com/(?:alecthomas|caarlos0)/(kong|env)(?:/v\d+)?$")
_TAG = re.compile(r'(\w+):"([^"]*)"')
_COMMAND_DEPTH = 4
_COBRA = "github.com/spf13/cobra"
_KUBERNETES_GATES = re.compile(r"k8s\.io/(?:component-base/featuregate|apiserver/pkg/util/feature)$")
_TELEMETRY_GATES = "go.opentelemetry.io/collector/featuregate"
_TYPE = r"(?P<type>Bool|Strings?|U?[iI]nt\d*|Float\d*|Duration|Enums?)(?:Slice|Array|ToString)?"
_DECLARES = re.compile(rf"{_TYPE}(?P<bound>Var)?(?P<short>P)?")
_READS = re.compile(rf"(?:Get|Global)?{_TYPE}")


class Inputs:
    """The inputs of one program. `trace` gives the value of an expression, such as a flag's default."""

    def __init__(self, constants: Constants, trace: Callable[[Origin], Value]) -> None:
        self._constants, self._trace = constants, trace
        self._flow, self._statics, self._graph = constants.flow, constants.statics, constants.flow.graph

    def read_by(self, here: Origin, call: go.Call, target: LibraryMember, position: int) -> Value | None:
        """Return the input that a library's call gives as this result, if it gives one."""
        package = package_of(target)
        if package in ("os", "syscall") and target.name in ("Getenv", "LookupEnv"):
            name = self._text(here.at(argument(call, 0)))
            if name and position:
                return Operation("given", [Input("variable", (name,))])
            return Input("variable", (name,), Constant("")) if name else None
        if position:
            return None
        if _FLAG.match(package) and target.name == "Arg" and is_number(argument(call, 0), "0"):
            return Input("argument")
        if _KUBERNETES_GATES.match(package) and target.name == "Enabled":
            return self._feature(here.at(argument(call, 0)))
        if package == _TELEMETRY_GATES and target.name == "IsEnabled":
            return self._telemetry_feature(here, call)
        if _FLAG.match(package) or _URFAVE.match(package):
            if len(call.arguments) == 1 and _READS.fullmatch(target.name):
                declared = self._by_name.get(self._text(here.at(call.arguments[0])) or "")
                return self._flag(declared) if declared else None
            return self._flag(here.at(call))
        return self._flag(here.at(call)) if _KINGPIN.match(package) else None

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
            return self._kingpin_flag(declaration, expr, form["type"] == "Bool")
        written = expr.arguments[bool(form["bound"]) : -2]
        names = [self._text(declaration.at(name)) for name in written]
        if not names or names[0] is None:
            return None
        default = default or self._trace(declaration.at(expr.arguments[-2]))
        if default is DATA:  # a list that is written out
            default = SOMETHING if getattr(expr.arguments[-2], "items", None) else ZERO
        return Input("flag", tuple(filter(None, names)), default, form["type"] == "Bool")

    def _kingpin_flag(self, here: Origin, call: go.Call, is_boolean: bool) -> Value | None:
        """Read a chain such as `app.Flag("backups", "").Default("true").Envar("BACKUPS").Bool()`."""
        links = {name: self._text(here.at(argument(link, 0))) for name, link in _chain(call)}
        if not links.get("Flag"):
            return None
        default: Value = ZERO
        for name, link in _chain(call):
            if name == "Default":
                default = self._trace(here.at(argument(link, 0)))
        if variable := links.get("Envar") or links.get("OverrideDefaultFromEnvar"):
            default = Input("variable", (variable,), default, is_boolean)
        return Input("flag", (str(links["Flag"]),), default, is_boolean)

    def _urfave_flag(self, here: Origin, literal: go.Literal) -> Value | None:
        names = self._names(here, literal, "Name", "Aliases")
        if not names:
            return None
        type_name = getattr(self._statics.type_of(literal, here.source), "name", "")
        is_boolean, written = type_name.startswith("Bool"), literal.field("Value")
        default = self._trace(here.at(written)) if written else TRUE if type_name == "BoolTFlag" else ZERO
        if variables := self._names(here, literal, "EnvVar", "EnvVars", "Sources"):
            default = Input("variable", variables, default, is_boolean)
        return Input("flag", names, default, is_boolean)

    @cached_property
    def _declarations(self) -> list[tuple[Origin, go.Expr | None, go.Expr | None]]:
        """Return each declaration of a flag, with its name and the variable that it fills."""
        found: list[tuple[Origin, go.Expr | None, go.Expr | None]] = []
        for func, summary, _ in self._graph.bodies():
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

    def command(self, here: Origin) -> Value | None:
        """Return the test that a cobra or urfave/cli command is the one to run. TRUE for any other kind of value."""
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
            return self._below_parents(ends[0], _COMMAND_DEPTH)
        is_root = all(isinstance(child.expr, go.Literal) for child in children) or literal in self._executed
        return Input("command", others=tuple(others)) if is_root else None

    def _below_parents(self, command: Origin, depth: int) -> Input | None:
        """Return the test of a subcommand. Two may share a name, as in `controller start` and `webhook start`."""
        names = self._command_names(command)
        parents = self._parents.get(command.expr, {})
        parent = next(iter(parents.values())) if len(parents) == 1 and depth else None
        above = self._below_parents(parent, depth - 1) if parent and parent.expr in self._parents else None
        return Input("command", names, above or ZERO) if names else None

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

    def kingpin_command(self, here: Origin) -> Value | None:
        """Return the test that `command.FullCommand()` is what was parsed, if the expression is such a call."""
        call = here.expr
        if not (isinstance(call, go.Call) and isinstance(call.callee, go.Select) and call.callee.name == "FullCommand"):
            return None
        made, *others = self._flow.origins(here.at(call.callee.operand))
        links = dict(_chain(made.expr))
        name = self._text(made.at(argument(links["Command"], 0))) if "Command" in links else None
        if others or name is None:
            return None
        if "Default" not in links:
            return Input("command", (name,))
        return Input("command", others=tuple(known for known in self._kingpin_commands() if known != name))

    def _kingpin_commands(self) -> Iterator[str]:
        for here, call, target in self._calls_named("Command"):
            if _KINGPIN.match(package_of(target)) and (name := self._text(here.at(argument(call, 0)))):
                yield name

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
        for func, summary, _ in self._graph.bodies():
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


def is_number(expr: go.Expr | None, text: str) -> bool:
    return isinstance(expr, go.Number) and expr.text == text


def _chain(expr: go.Expr) -> Iterator[tuple[str, go.Call]]:
    """Yield each method of `a.B().C()` with its call, the last first."""
    while isinstance(expr, go.Call) and isinstance(expr.callee, go.Select):
        yield expr.callee.name, expr
        expr = expr.callee.operand
