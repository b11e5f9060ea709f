"""YAML text to nodes, within the limits on depth and alias growth."""

import re
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.resolver import Resolver

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable

NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_NO_BREAK_SPACE = re.compile(r"^ *(?:- ?)?(?:\w+:)?\xa0", re.MULTILINE)
_TOO_DEEP = f"its YAML nests deeper than the limit of {limits.YAML_DEPTH} levels"


class _Loader(Composer, CParser, Resolver):
    """libyaml's parser under PyYAML's own composer, since the C composer crashes on deep nesting."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        Resolver.__init__(self)
        self.depth = self.deepest = self.size = 0
        self.expansions: dict[str, tuple[int, int]] = {}  # for each anchor, its count of nodes and of levels

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        line, size, deepest = event.start_mark.line + 1, self.size, self.deepest
        alias = isinstance(event, yaml.AliasEvent)
        if alias and event.anchor in self.anchors and event.anchor not in self.expansions:
            raise Unreadable("an alias refers to the value that holds it", line)
        if not alias and event.anchor:  # YAML lets a later anchor take over a name; PyYAML does not.
            self.anchors.pop(event.anchor, None)
            self.expansions.pop(event.anchor, None)
        nodes, levels = self.expansions.get(event.anchor, (1, 0)) if alias else (1, 0)
        self.size += nodes
        self.deepest = self.depth + levels
        if self.deepest > limits.YAML_DEPTH:
            raise PastLimit(_TOO_DEEP, line)
        if self.size > limits.YAML_NODES:
            raise PastLimit(f"its YAML, aliases expanded, is past the limit of {limits.YAML_NODES:,} values", line)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if not alias and event.anchor:
            self.expansions[event.anchor] = (self.size - size, self.deepest - self.depth)
        self.deepest = max(self.deepest, deepest)
        return node


def compose(text: str) -> list[yaml.Node]:
    """The node of each document. A node's `start_mark.index` counts characters of `text`."""
    loader = _Loader(str.__str__(text))
    documents = []
    try:
        while loader.check_node():
            documents.append(loader.get_node())
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.reader.ReaderError as error:
        line_number = text.encode().count(b"\n", 0, error.position) + 1
        raise Unreadable(f"it is not valid YAML: {error.reason}", line_number) from None
    return [document for document in documents if document is not None]


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> Unreadable:
    """Return libyaml's error in an author's words, on the line that has to change."""
    problem, context = str(error.problem), str(error.context)
    if "nesting depth" in problem:  # libyaml looks ahead, and meets its own limit first.
        return PastLimit(_TOO_DEEP, error.problem_mark.line + 1 if error.problem_mark else 1)
    unclosed = context.endswith(("quoted scalar", "simple key")) or "flow" in context
    mark = error.context_mark if unclosed else error.problem_mark
    index = mark.index if mark else 0
    line = text[text.rfind("\n", 0, index) + 1 :].partition("\n")[0]
    if space := _NO_BREAK_SPACE.search(text):
        index, cause = space.end(), "a no-break space stands where YAML needs a plain one"
    elif line.lstrip(" ").startswith("\t") or "tab character" in problem:
        cause = "a tab is used to indent, where YAML needs spaces"
    else:
        cause = f"it is not valid YAML: {problem}"
    return Unreadable(cause, text.count("\n", 0, min(index, len(text.rstrip()))) + 1)


def pairs(node: yaml.MappingNode) -> dict[str, tuple[yaml.ScalarNode, yaml.Node]]:
    """A mapping's keys and values, with `<<` merged in.

    As in Kubernetes and Helm, the last of two equal keys counts, even if it comes from a `<<`. Within one, the first.
    """
    found: dict[str, tuple[yaml.ScalarNode, yaml.Node]] = {}
    for key, value in node.value:
        if key.tag == _MERGE:
            for merged in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(merged, yaml.MappingNode):
                    found.update(pairs(merged))
        elif isinstance(key, yaml.ScalarNode):
            found[key.value] = (key, value)
    return found
