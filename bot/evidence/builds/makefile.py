"""The recipes of a Makefile, with its variables filled in.

Every rule counts, and both arms of a conditional. Where the arms give a variable different values, the first holds.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.base.limits import PastLimit, Unreadable
from bot.evidence.builds.files import INCLUDED
from bot.evidence.builds.mains import TOP, within
from bot.evidence.builds.model import UNKNOWN
from bot.trees.tree import Tree

EXPANDED_CHARACTERS = 4_000_000
_DEPTH = 24
_MOST_TARGETS = 50

_PREFIXES = r"(?:(?:export|override)\s+)*"
_ASSIGNMENT = re.compile(rf"{_PREFIXES}([^\s:=?+!#]+)\s*(:{{0,3}}=|[?+!]=)\s*(.*)")
_DEFINE = re.compile(rf"{_PREFIXES}define\s+([^\s:=]+)")
_INCLUDE = re.compile(r"[-s]?include\s+(.*)")
_RULE = re.compile(r"([^:=]+)::?(?!=)(.*)")
_CONDITIONAL = re.compile(r"(ifn?eq|ifn?def|else|endif)\b")
_COMMENT = re.compile(r"(?<!\\)#.*")
_BRACKET = re.compile(r"[(){},]")


class _Rule(NamedTuple):
    targets: str
    variables: dict[str, str]  # those that hold for these targets only
    recipe: list[str]
    prerequisites: list[str]


class Makefile:
    """Raises `PastLimit` where the expansions grow past `EXPANDED_CHARACTERS`."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree, self._folder = tree, posixpath.dirname(path)
        self._here = posixpath.join(TOP, self._folder).rstrip("/")
        self._variables = {"CURDIR": self._here, "PWD": self._here, "MAKE": "make", "MAKEFILE_LIST": ""}
        self._rules: dict[str, _Rule] = {}
        self._read_paths: set[str] = set()
        self._budget = EXPANDED_CHARACTERS
        self._read(path)

    def scripts(self) -> Iterator[str]:
        """Yield each line of each recipe, as the shell would get it."""
        for rule in self._rules.values():
            for target in self._expand(rule.targets, {}).split()[:_MOST_TARGETS] if rule.recipe else ():
                needed = " ".join(rule.prerequisites).replace("%", UNKNOWN)
                automatic = {"@": target.replace("%", UNKNOWN), "^": needed, "<": "$(firstword $^)"}
                scope = rule.variables | automatic
                for line in rule.recipe:
                    for script in self._expand(line, scope).split("\n"):
                        yield script.lstrip("@+- \t")

    def value(self, name: str) -> str:
        return self._expand(self._variables.get(name, ""), {})

    def _read(self, path: str, depth: int = 0) -> None:
        if path in self._read_paths or depth > _DEPTH:
            return
        self._read_paths.add(path)
        try:
            text = self._tree.text(path)
        except Unreadable:
            return
        self._spend(len(text))
        self._variables["MAKEFILE_LIST"] += f" {TOP}/{path}"
        lines = iter(text.replace("\\\n", " ").split("\n"))
        rule: _Rule | None = None
        in_else: list[bool] = []
        for written in lines:
            line = _COMMENT.sub("", written).strip()
            if written.startswith("\t") and rule:
                rule.recipe.append(written)
            elif conditional := _CONDITIONAL.match(line):
                _follow_conditional(conditional[1], in_else)
            elif define := _DEFINE.match(line):
                self._variables[define[1]] = _defined(lines)
            elif line:
                rule = self._statement(line, any(in_else), depth)

    def _statement(self, line: str, in_else: bool, depth: int) -> _Rule | None:
        """Take in one line, and return the rule that it opens, if any."""
        if assignment := _ASSIGNMENT.fullmatch(line):
            name, operator, value = assignment.groups()
            self._assign(self._expand(name, {}), "?=" if in_else and operator != "+=" else operator, value)
        elif include := _INCLUDE.fullmatch(line):
            for pattern in self._expand(include[1], {}).split():
                for path in self._matching(within(self._folder, pattern)):
                    self._read(path, depth + 1)
        elif header := _RULE.fullmatch(line):
            targets, rest = header[1].strip(), header[2].strip()
            rule = self._rules.setdefault(targets, _Rule(targets, {}, [], []))
            if assignment := _ASSIGNMENT.fullmatch(rest):
                name, operator, value = assignment.groups()
                rule.variables[name] = value if operator == "=" else self._expand(value, rule.variables)
            else:
                prerequisites, _, command = rest.partition(";")
                rule.prerequisites.append(prerequisites.partition("|")[0])
                rule.recipe.extend([command] if command else [])
            return rule
        return None

    def _matching(self, pattern: str) -> list[str]:
        if UNKNOWN not in pattern:
            return [pattern] if INCLUDED.search(pattern) else []  # No other file is sure to be fetched.
        folder = posixpath.dirname(pattern.partition(UNKNOWN)[0])
        paths = self._tree.below(folder) if folder else []
        self._spend(len(paths))
        return [path for path in paths if path.endswith(".mk") and fnmatchcase(path, pattern)]

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "?=":
            self._variables.setdefault(name, value)
        elif operator == "+=":
            self._variables[name] = f"{self._variables.get(name, '')} {value}".strip()
            self._spend(len(self._variables[name]))
        elif operator == "!=":
            self._variables[name] = UNKNOWN
        else:
            self._variables[name] = value if operator == "=" else self._expand(value, {}).replace("$", "$$")

    def _spend(self, characters: int) -> None:
        self._budget -= characters + 10
        if self._budget < 0:
            raise PastLimit(f"its variables expand to more than the limit of {EXPANDED_CHARACTERS:,} characters")

    def _expand(self, text: str, scope: Mapping[str, str], depth: int = 0) -> str:
        if depth > _DEPTH:
            return UNKNOWN
        self._spend(len(text))
        pieces, at = [], 0
        while (dollar := text.find("$", at)) >= 0:
            pieces.append(text[at:dollar])
            following = text[dollar + 1 : dollar + 2]
            if following in ("(", "{"):
                parts, at = _reference(text, dollar + 2)
                pieces.append(self._evaluate(parts, scope, depth + 1))
            else:
                pieces.append("$" if following == "$" else self._variable(following, scope, depth + 1))
                at = dollar + 2
        return "".join([*pieces, text[at:]])

    def _variable(self, name: str, scope: Mapping[str, str], depth: int) -> str:
        """One that is set nowhere may come from the environment."""
        name, _, substitution = name.partition(":")
        value = self._expand(scope.get(name, self._variables.get(name, UNKNOWN)), scope, depth)
        old, _, new = substitution.partition("=")
        if not substitution:
            return value
        return self._function("patsubst", [old, new, value] if "%" in old else [f"%{old}", f"%{new}", value])

    def _evaluate(self, parts: list[str], scope: Mapping[str, str], depth: int) -> str:
        """Return the value of `$(…)`, whose text is given as split at its own commas."""
        function, space, first = parts[0].partition(" ")
        if not space or "$" in function:
            return self._variable(self._expand(",".join(parts), scope, depth), scope, depth)
        if function == "foreach" and len(parts) >= 3:
            words, body = self._expand(parts[1], scope, depth).split(), ",".join(parts[2:])
            return " ".join(self._expand(body, {**scope, first.strip(): word}, depth) for word in words)
        arguments = [self._expand(part, scope, depth) for part in (first.lstrip(), *parts[1:])]
        if function == "call":
            numbered = {str(number): argument for number, argument in enumerate(arguments)}
            return self._variable(arguments[0].strip(), {**scope, **numbered}, depth)
        return self._function(function, arguments)

    def _function(self, function: str, arguments: list[str]) -> str:
        words = arguments[-1].split()
        self._spend(len(arguments[-1]) * max(map(len, arguments[:-1]), default=1))
        match function, arguments:
            case "shell", [script]:
                return self._shell(script.split())
            case "subst", [old, new, text] if old:
                return text.replace(old, new)
            case "patsubst", [old, new, _]:
                return " ".join(_substituted(old.strip(), new.strip(), word) for word in words)
            case "addprefix", [prefix, _]:
                return " ".join(prefix + word for word in words)
            case (("firstword" | "lastword"), [_]):
                return "".join(words[:1] if function == "firstword" else words[-1:])
            case (("notdir" | "dir" | "abspath" | "realpath" | "strip" | "wildcard"), [_]):
                return " ".join(self._path_function(function, word) for word in words)
            case "or", _:
                return next((given for given in arguments if given.strip() not in ("", UNKNOWN)), UNKNOWN)
            case "if", [test, then, *otherwise]:
                return "".join(otherwise[:1]) if test.strip() in ("", UNKNOWN) else then
        return UNKNOWN

    def _path_function(self, function: str, word: str) -> str:
        if function == "notdir":
            return posixpath.basename(word)
        if function == "dir":
            return f"{posixpath.dirname(word) or '.'}/"
        if function in ("abspath", "realpath"):
            return posixpath.normpath(posixpath.join(self._here, word))
        return word

    def _shell(self, words: list[str]) -> str:
        """Return the output of the few commands that only find a folder or a tool."""
        match words:
            case ["pwd"]:
                return self._here
            case ["git", "rev-parse", "--show-toplevel"]:
                return TOP
            case ["dirname", path]:
                return posixpath.dirname(path)
            case ["which", tool, *_] | ["command", "-v", tool, *_]:
                return tool
        return UNKNOWN


def _follow_conditional(word: str, in_else: list[bool]) -> None:
    """Keep, for each open conditional, whether its first arm is over."""
    if word.startswith("if"):
        in_else.append(False)
    elif in_else and word == "else":
        in_else[-1] = True
    elif in_else:
        in_else.pop()


def _defined(lines: Iterator[str]) -> str:
    body = []
    for line in lines:
        if line.strip().startswith("endef"):
            break
        body.append(line)
    return "\n".join(body)


def _reference(text: str, start: int) -> tuple[list[str], int]:
    """Return the text up to the bracket that closes a reference, split at its own commas, and where it ends."""
    parts, depth = [], 0
    for found in _BRACKET.finditer(text, start):
        if found[0] in "({":
            depth += 1
        elif depth and found[0] != ",":
            depth -= 1
        elif not depth:
            parts.append(text[start : found.start()])
            start = found.end()
            if found[0] != ",":
                return parts, start
    return [*parts, text[start:]], len(text)


def _substituted(old: str, new: str, word: str) -> str:
    prefix, percent, suffix = old.partition("%")
    if not percent:
        return new if word == old else word
    if word.startswith(prefix) and word[len(prefix) :].endswith(suffix):
        return new.replace("%", word[len(prefix) : len(word) - len(suffix)], 1)
    return word
