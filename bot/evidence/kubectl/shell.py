"""The simple commands of a shell script, with their words expanded as far as those are constant.

Control flow is not followed. A variable is constant if the script and its environment bind it once in all, and the
variable of a `for` over constant words gives one command for each.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, pairwise, product
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from bot.model.scripts import UNKNOWN, Origin, Script

ANY_WORDS = UNKNOWN + "…"
"""An unquoted expansion that is not constant. It may be no word, or several."""

_LANGUAGE = Language(tree_sitter_bash.language())
_EXPANSIONS = 64  # commands that one line can stand for
_DEPTH = 8  # variables that are made of variables
_NESTING = 200  # levels of the syntax tree
_EXPANDED = 2**20  # characters that variables and loops may add to one script
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_WRITES_VARIABLES = ("read", "mapfile", "readarray", "getopts")


class Word(NamedTuple):
    text: str
    origin: Origin
    script: Script | None = None  # the word with the origin of each line, where that is known


@dataclass(eq=False)
class Command:
    words: tuple[Word, ...]
    stdin: "str | Command | None" = None  # a here-document, or the command before the pipe
    function: str | None = None  # the function that holds it
    branch: bool = False  # it lies in an arm of an `if` or a `case`, or after a test and `&&`


class Shell:
    """One parsed script. `environment` holds the variables that it starts with."""

    def __init__(self, script: Script, environment: Mapping[str, str]) -> None:
        self._script = script
        self._source = script.text.encode(errors="replace")
        self._root = Parser(_LANGUAGE).parse(self._source).root_node
        self._environment = environment
        self._bindings: dict[str, list[Node]] = {}
        self._values: dict[str, list[str]] = {}
        self._offset = (0, 0)  # of the last word, in bytes and in characters
        self._commands: list[tuple[Node, str | None, bool]] = []
        self._redirects: dict[int, list[Node]] = {}  # by the id of the command's node
        self._piped_from: dict[int, Node] = {}
        self.functions: set[str] = set()
        self.partly_read = self._root.has_error
        self._room = _EXPANDED
        self._index()

    def sets(self, variable: str) -> bool:
        return variable in self._bindings or variable in self._environment

    def commands(self) -> Iterator[Command]:
        """Yield each simple command, in the order written."""
        read: dict[int, Command] = {}
        for node, function, branch in self._commands:
            piped = self._piped_from.get(node.id)
            stdin = self._here_document(node) or (read.get(piped.id) if piped else None)
            choices = [self._words(argument) for argument in self._arguments(node)]
            lines = list(islice(product(*choices), _EXPANSIONS + 1))
            if len(lines) > _EXPANSIONS:
                lines[-1] = ([Word(UNKNOWN, self._origin(node))],)
            self._room -= (len(lines) - 1) * (node.end_byte - node.start_byte)
            if self._room < 0:
                self.partly_read = True
                return
            for line in lines:
                words: list[Word] = []
                for part in line:
                    words += part
                if words:
                    read[node.id] = Command(tuple(words), stdin, function, branch)
                    yield read[node.id]

    def _index(self) -> None:
        stack: list[tuple[Node, str | None, bool, int]] = [(self._root, None, False, 0)]
        while stack:
            node, function, branch, depth = stack.pop()
            if depth > _NESTING:
                self.partly_read = True
                self._commands.clear()
                return
            if node.type == "function_definition":
                function = self._text(node.child_by_field_name("name"))
                self.functions.add(function)
            elif node.type == "command":
                self._commands.append((node, function, branch))
            self._note_bindings(node)
            self._note_input(node)
            children = node.named_children
            tested = bool(children) and node.type in ("if_statement", "list") and _is_test(children[0])
            for index, child in reversed(list(enumerate(children))):
                in_branch = branch or child.type == "case_item" or (tested and index > 0)
                stack.append((child, function, in_branch, depth + 1))

    def _note_bindings(self, node: Node) -> None:
        if node.type == "variable_assignment":
            names = [node.child_by_field_name("name")]
        elif node.type == "for_statement":
            names = [node.child_by_field_name("variable")]
        elif node.type == "command" and self._text(node.child_by_field_name("name")) in _WRITES_VARIABLES:
            names = list(node.children_by_field_name("argument"))
        else:
            return
        for name in names:
            self._bindings.setdefault(self._text(name).partition("[")[0], []).append(node)

    def _note_input(self, node: Node) -> None:
        """The grammar hangs a redirection on a whole list or pipeline, and what follows `<<EOF` on the redirection."""
        if node.type == "pipeline":
            stages = [stage for stage in node.named_children if stage.type != "comment"]
            for before, after in pairwise(stages):
                self._piped_from[_end_command(after, 0).id] = _end_command(before, -1)
        elif node.type == "redirected_statement":
            command = _end_command(node, -1)
            for redirect in node.children_by_field_name("redirect"):
                self._redirects.setdefault(command.id, []).append(redirect)
                for after in redirect.named_children:
                    if after.type == "pipeline":
                        self._piped_from[_end_command(after, 0).id] = command
        elif node.type == "command":
            self._redirects.setdefault(node.id, []).extend(node.children_by_field_name("redirect"))

    def _arguments(self, command: Node) -> list[Node]:
        """The grammar gives the words after a redirection to that redirection."""
        name = command.child_by_field_name("name")
        found = [*(name.named_children if name else ()), *command.children_by_field_name("argument")]
        for redirect in self._redirects.get(command.id, ()):
            found += redirect.children_by_field_name("destination")[1:]
            found += redirect.children_by_field_name("argument")
        return found

    def _here_document(self, command: Node) -> str | None:
        for redirect in self._redirects.get(command.id, ()):
            for child in redirect.named_children:
                if child.type == "heredoc_body":
                    text = _VARIABLE.sub(lambda found: self._one_value(found[1] or found[2]), self._text(child))
                    # The grammar leaves the first line's indentation out.
                    line_start = self._source.rfind(b"\n", 0, child.start_byte) + 1
                    return " " * (child.start_byte - line_start) + text
        return None

    def _words(self, node: Node) -> list[list[Word]]:
        """Return the words that the argument becomes, for each value that it can have."""
        origin = self._origin(node)
        splits = node.type in ("simple_expansion", "expansion", "command_substitution") or "@" in self._name(node)
        choices = []
        for value in self._expand(node, 0):
            texts = value.split() if splits else [value]
            is_open = splits or node.type == "word"
            choices.append([Word(ANY_WORDS if is_open and not t.strip(UNKNOWN) else t, origin) for t in texts])
        return choices

    def _name(self, node: Node) -> str:
        """Return the text of a string that is one expansion, such as `"$@"`, or else ""."""
        children = node.named_children
        is_one = node.type == "string" and len(children) == 1 and children[0].type.endswith("expansion")
        return self._text(node) if is_one else ""

    def _expand(self, node: Node, depth: int) -> list[str]:
        text = self._text(node)
        if node.type in ("word", "number"):
            return [re.sub(r"\\(.)", r"\1", text)]
        if node.type == "raw_string":
            return [text[1:-1]]
        if node.type == "string_content":
            return [re.sub(r'\\(["$`\\])', r"\1", text)]
        if variable := _VARIABLE.fullmatch(text.lstrip()):
            return self._variable(variable[1] or variable[2], depth)
        if node.type not in ("string", "concatenation"):
            return [UNKNOWN]
        parts = []
        end = node.start_byte + (node.type == "string")
        for child in node.named_children:
            written = self._text(child)
            blanks = "" if child.type == "string_content" else written[: len(written) - len(written.lstrip())]
            parts += [[self._source[end : child.start_byte].decode() + blanks], self._expand(child, depth)]
            end = child.end_byte
        values = ["".join(pieces) for pieces in islice(product(*parts), _EXPANSIONS + 1)]
        return values if len(values) <= _EXPANSIONS else [UNKNOWN]

    def _variable(self, name: str, depth: int) -> list[str]:
        if name not in self._values:
            self._values[name] = [UNKNOWN]  # for one that is made of itself
            values = self._bound_values(name, depth + 1) if depth < _DEPTH else []
            self._values[name] = values or [UNKNOWN]
        self._room -= sum(map(len, self._values[name]))
        return self._values[name] if self._room >= 0 else [UNKNOWN]

    def _one_value(self, name: str) -> str:
        values = self._variable(name, 0)
        return values[0] if len(values) == 1 else UNKNOWN

    def _bound_values(self, name: str, depth: int) -> list[str]:
        bindings = self._bindings.get(name, [])
        if name in self._environment:
            return [] if bindings else [self._environment[name]]
        if len(bindings) != 1 or any(child.type == "+=" for child in bindings[0].children):
            return []
        values: list[str] = []
        for node in bindings[0].children_by_field_name("value"):
            for value in self._expand(node, depth):
                splits = bindings[0].type == "for_statement" and node.type.endswith("expansion")
                values += value.split() if splits else [value]
        return values

    def _origin(self, node: Node) -> Origin:
        """tree-sitter counts bytes. Counting characters from the last word on keeps this linear."""
        byte, character = self._offset
        if node.start_byte >= byte:
            character += len(self._source[byte : node.start_byte].decode())
        else:
            character -= len(self._source[node.start_byte : byte].decode())
        self._offset = (node.start_byte, character)
        return self._script.origin_at(character)

    def _text(self, node: Node | None) -> str:
        return self._source[node.start_byte : node.end_byte].decode() if node else ""


def _end_command(node: Node, end: int) -> Node:
    """Return the first (0) or the last (-1) command of a pipeline or a list."""
    while node.named_children and node.type in ("redirected_statement", "pipeline", "list", "negated_command"):
        node = node.named_children[0 if node.type == "redirected_statement" else end]
    return node


def _is_test(node: Node) -> bool:
    first = _end_command(node, 0)
    name = first.child_by_field_name("name")
    return first.type == "test_command" or (name is not None and name.text in (b"test", b"["))
