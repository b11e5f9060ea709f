"""The test that a subcommand of cobra, urfave/cli or kingpin is the one to run."""

from dataclasses import replace
from functools import cached_property

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.inputs import Inputs
from bot.evidence.go.lookups import KINGPIN, URFAVE, Lookups, chain_of, package_of
from bot.evidence.go.packages import Named, SourceFile
from bot.evidence.go.statics import LibraryMember, argument
from bot.model.gates import (
    TRUE,
    ZERO,
    Input,
    Value,
)

_COMMAND_DEPTH = 4
_COBRA = "github.com/spf13/cobra"


class CommandTree:
    def __init__(self, constants: Constants, inputs: Inputs) -> None:
        self._flow, self._statics, self._graph = constants.flow, constants.statics, constants.flow.graph
        self._find, self._inputs = Lookups(constants), inputs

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
        if not isinstance(type_, Named) or not (type_.package == _COBRA or URFAVE.match(type_.package)):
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
        return Input("command", names, above, others=others, valued_flags=self._inputs.valued_flags)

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
        for here, call, _ in self._find.calls_named("AddCommand"):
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
            if isinstance(target, LibraryMember) and KINGPIN.match(package_of(target)) and "Parse" in target.name:
                return self._kingpin_commands.get(call.value)
        return None

    def _kingpin_test(self, command: Origin) -> Input | None:
        if not self._kingpin_commands:
            return None
        made, *others = self._flow.origins(command)
        links = dict(chain_of(made.expr))
        if others or "Command" not in links or "Flag" in links:
            return None
        return self._kingpin_commands.get(self._find.text(made.at(argument(links["Command"], 0))) or "")

    @cached_property
    def _kingpin_commands(self) -> dict[str, Input]:
        """Return the test of each command. The default one runs unless another is named."""
        names = {}
        for here, call, target in self._find.calls_named("Command"):
            if KINGPIN.match(package_of(target)) and (name := self._find.text(here.at(argument(call, 0)))):
                names[call] = name
        found = {name: self._test((name,)) for name in names.values()}
        for _, call, _ in self._find.calls_named("Default") if names else ():
            links = dict(chain_of(call))
            if not call.arguments and (name := names.get(links.get("Command", call))):
                found[name] = self._test(others=tuple(other for other in found if other != name))
        return found

    def _command_names(self, command: Origin) -> tuple[str, ...]:
        if not isinstance(command.expr, go.Literal):
            return ()
        names = self._find.names(command, command.expr, "Use", "Name", "Aliases")
        return tuple(name.split()[0] for name in names)

    @cached_property
    def _subcommands(self) -> list[Origin]:
        """Return the origins of each command that is put below another."""
        given: list[Origin] = []
        for here, call, _ in self._find.calls_named("AddCommand"):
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
        for here, call, _ in self._find.calls_named("Execute", "ExecuteC", "ExecuteContext"):
            found.update(end.expr for end in self._flow.origins(here.at(argument(call, -1))))
        return found
