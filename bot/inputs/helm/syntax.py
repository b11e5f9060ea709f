"""Parsed templates, and what can be said about their branches without running them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable
from bot.inputs.helm.library import TemplateSyntaxError, nodes, parse_template
from bot.inputs.yaml.traced import Text, of_file

WORD = re.compile(r"[\w.:/@+<>$*-]*")
MUTATORS = frozenset({"set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"})
_BRANCHES = (nodes.IfNode, nodes.WithNode, nodes.RangeNode)
_BLOCK = re.compile(r"\{\{-?\s*(?:/\*.*?(?:\*/|\Z)|(if|with|range|define|block|end)\b)", re.DOTALL)
_NAME = re.compile(r"(?<![\w.$])[A-Za-z]\w*")
_ADMIN = re.compile(r"cluster-admin|system:(?:(?:un)?authenticated|anonymous|masters|serviceaccounts)")
_KEYWORDS = frozenset({"break", "continue"})


class Write(NamedTuple):
    """`slot` is what it overwrites: "" for the whole variable, a key, or None when it only adds."""

    variable: str
    slot: str | None


class Arm(NamedTuple):
    """What one side of a branch may do, nested branches included."""

    writes: tuple[Write, ...] = ()
    jumps: frozenset[type] = frozenset()  # break and continue
    structural: bool = False  # it prints more than a word
    affix: bool = False  # it is one literal part of a word, as in `{{ if .x }}Cluster{{ end }}Role`
    mutates: bool = False  # it changes a dict
    empty: bool = True  # it holds only white space and `fail`
    text: str = ""  # its source


class Source:
    """One parsed template. gotpl's offsets count bytes."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._offsets = None if text.isascii() else [0, *accumulate(len(char.encode()) for char in text)]
        self._pieces: dict[int, Text] = {}
        self._arms: dict[int, Arm] = {}
        if text.count("{{") > limits.TEMPLATE_ACTIONS or len(text) > limits.TEMPLATE_BYTES:
            size = f"{limits.TEMPLATE_ACTIONS:,} actions or {limits.TEMPLATE_BYTES >> 20} MiB"
            raise PastLimit(f"it is past a template's limit of {size}", 1, text.spans[0][1].path)
        try:
            parsed = _parse(str.__str__(text))
        except TemplateSyntaxError as error:
            raise self._refusal(error) from None
        self.root = parsed.root
        self.defines = {define.name: define.body for define in parsed.definitions}

    def _index(self, offset: int) -> int:
        """Return the index of the character at a byte offset."""
        return bisect_left(self._offsets, offset) if self._offsets else offset

    def _refusal(self, error: TemplateSyntaxError) -> Unreadable:
        """Return a syntax error on the line that has to change."""
        index = self._index(error.position)
        cause = f"the template is not valid: {str(error).split(': ', 1)[1]}"
        if cause.endswith("unexpected EOF") and (block := _unclosed_block(self.text)):
            index, cause = block.start(), f"this `{block[1]}` is never closed with `end`"
        spot = self.text.spot_at(index)
        return Unreadable(cause, spot.line, spot.path)

    def piece(self, node: Any) -> Text:
        """The source of a node."""
        if (piece := self._pieces.get(id(node))) is None:
            end = node.end if isinstance(node, nodes.TextNode) else node.start + 1
            piece = self._pieces[id(node)] = self.text.cut(self._index(node.start), self._index(end))
        return piece

    def names_admin(self, body: nodes.ListNode) -> bool:
        """Whether the body names cluster-admin, or a group that holds everyone or may do anything."""
        return bool(_ADMIN.search(self.text, *self._extent(body)))

    def _extent(self, body: nodes.ListNode) -> tuple[int, int]:
        start, end = (body.nodes[0].start, body.nodes[-1].end) if body.nodes else (0, 0)
        return self._index(start), self._index(end)

    def arm(self, body: nodes.ListNode | None) -> Arm:
        """Return what a body may do. An absent `else` does nothing."""
        if body is None:
            return Arm()
        if id(body) not in self._arms:
            self._arms[id(body)] = self._study(body)
        return self._arms[id(body)]

    def _study(self, body: nodes.ListNode) -> Arm:
        texts: list[str] = []
        pipes: list[nodes.PipeNode] = []
        nested: list[Arm] = []
        jumps: set[type] = set()
        has_effect = False
        for node in body.nodes:
            if isinstance(node, nodes.TextNode):
                texts.append(node.text)
                has_effect |= bool(node.text.strip())
            elif isinstance(node, nodes.ActionNode):
                pipes.append(node.pipeline)
                has_effect |= not _only_fails(node.pipeline)
            elif isinstance(node, _BRANCHES):
                then, otherwise = self.arm(node.body), self.arm(node.else_body)
                nested += [then, otherwise]
                has_effect |= not (then.empty and otherwise.empty)
                if not isinstance(node, nodes.RangeNode):  # A loop's `break` and `continue` stay inside it.
                    jumps |= then.jumps | otherwise.jumps
            else:
                has_effect = True
                if isinstance(node, nodes.BreakNode | nodes.ContinueNode):
                    jumps.add(type(node))
        called = _functions_called(pipes)
        return Arm(
            writes=_outer_writes(pipes, nested),
            jumps=frozenset(jumps),
            structural=any(arm.structural for arm in nested) or _prints_structure(texts, called),
            affix=len(body.nodes) == len(texts) == 1 and bool(WORD.fullmatch(texts[0])),
            mutates=any(arm.mutates for arm in nested) or not called.isdisjoint(MUTATORS),
            empty=not has_effect,
            text=self.text[slice(*self._extent(body))],
        )


def _unclosed_block(text: str) -> re.Match[str] | None:
    """Return the innermost `if`, `with`, `range`, `define` or `block` that has no `end`."""
    opened: list[re.Match[str]] = []
    for block in _BLOCK.finditer(text):
        if block[1] == "end":
            del opened[-1:]
        elif block[1]:
            opened.append(block)
    return opened[-1] if opened else None


def _functions_called(pipes: list[nodes.PipeNode]) -> set[str]:
    called: set[str] = set()
    for pipe in pipes:
        called.update(term.name for term in _terms(pipe) if isinstance(term, nodes.IdentifierNode))
    return called


def _prints_structure(texts: list[str], called: set[str]) -> bool:
    """Whether an arm with these literal texts and calls prints more than a word."""
    return "nindent" in called or any(text == "-" or not WORD.fullmatch(text) for text in map(str.strip, texts))


def _outer_writes(pipes: list[nodes.PipeNode], nested: list[Arm]) -> tuple[Write, ...]:
    """Return an arm's writes to variables that are declared outside it, each once."""
    local = {pipe.declarations[0].name for pipe in pipes if pipe.declarations and not pipe.is_assignment}
    writes = [write for write in map(written, pipes) if write]
    for arm in nested:
        writes += arm.writes
    return tuple(write for write in dict.fromkeys(writes) if write.variable not in local)


def written(pipe: nodes.PipeNode) -> Write | None:
    """The variable that this action changes."""
    if pipe.is_assignment:
        name = pipe.declarations[0].name
        adds = any(isinstance(term, nodes.VariableNode) and term.name == name for term in _terms(pipe))
        return Write(name, None if adds else "")
    match pipe.commands[-1].arguments:
        case (nodes.IdentifierNode(name=function), nodes.VariableNode(name=name), *rest) if function in MUTATORS:
            key = rest[0].value if rest and isinstance(rest[0], nodes.StringNode) else None
            adds = any(isinstance(term, nodes.VariableNode) and term.name == name for term in list(_terms(pipe))[2:])
            return Write(name, None if adds else key)
    return None


def _terms(pipe: nodes.PipeNode) -> Iterator[object]:
    """Yield each operand of a pipeline, those in parentheses included."""
    for command in pipe.commands:
        for term in command.arguments:
            yield from _terms(term.pipeline) if isinstance(term, nodes.ParenthesizedNode) else (term,)


def _only_fails(pipe: nodes.PipeNode) -> bool:
    first = pipe.commands[-1].arguments[0]
    return not pipe.declarations and isinstance(first, nodes.IdentifierNode) and first.name == "fail"


@lru_cache(maxsize=64)
def _parse(text: str) -> Any:
    """Any name may be a function here. One that does not exist is trouble only where it is called."""
    return parse_template(text, functions=set(_NAME.findall(text)) - _KEYWORDS)


@lru_cache(maxsize=256)
def parse_file(path: str, content: str) -> Source:
    """The two sides of a review share most templates."""
    return Source(of_file(path, content))
