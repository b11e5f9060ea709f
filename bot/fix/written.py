"""Finding a rule's own text in its file, and the lists in that text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice

import yaml

from bot.base.limits import Unreadable
from bot.base.memo import memoized
from bot.fix.lists import Entry, Listing, listing, without
from bot.fix.template import Line, Splice, Template, Unsafe
from bot.inputs.yaml.documents import SEPARATOR
from bot.inputs.yaml.nodes import compose
from bot.model.rbac import Item, Place

_DASH = re.compile(r" *-\s")
_INDENTED = re.compile(r"indent\s+(\d+)")
_ALIAS = re.compile(r"(?<=:\s) *\*[\w-]+")
_NO_RULE = "it is not written out as one entry of a list"


@dataclass(frozen=True)
class WrittenRule:
    """Offsets in `fields` count from the start of `source`, which is the rule alone."""

    file: Template
    place: Place
    start: int
    end: int
    source: Template
    fields: dict[str, list[Listing]]  # a key can be written once in each arm of an `if`
    open_fields: frozenset[str]  # those to which an action can add entries
    siblings: Listing | None  # the list of rules, if that is in flow style
    is_operation: bool = False  # its text is the whole operation of a JSON patch that adds it

    def entries(self, field: str) -> list[Entry]:
        """Return the entries of this field, in all arms."""
        entries: list[Entry] = []
        for found in self.fields.get(field, ()):
            entries.extend(found.entries)
        return entries

    def entry(self, item: Item) -> Entry | None:
        """Return the entry that yields this item, or None if it is written somewhere else."""
        line = item.place.line - 1 - self.file.index(self.start) if item.place.path == self.place.path else -1
        meant = self._on_line.get((item.field, line, item.value)) or self._on_line.get((item.field, line, None), set())
        return next(iter(meant)) if len(meant) == 1 else None

    @cached_property
    def originals(self) -> dict[Entry, Entry]:
        """For each entry, the first that it repeats, or else itself."""
        found: dict[Entry, Entry] = {}
        for field in self.fields:
            first_in_arm: dict[tuple[str, int], Entry] = {}
            for entry in self.entries(field):
                if entry.value is None:
                    found[entry] = entry
                else:
                    found[entry] = first_in_arm.setdefault((entry.value, self.source.arm(entry.start)), entry)
        return found

    @cached_property
    def _on_line(self) -> dict[tuple[str, int, str | None], set[Entry]]:
        found: dict[tuple[str, int, str | None], set[Entry]] = {}
        for field in self.fields:
            for entry in self.entries(field):
                found.setdefault((field, self.source.index(entry.start), entry.value), set()).add(self.originals[entry])
        return found

    def joined(self, rules: list[str]) -> str:
        """Return several rules as one text, to stand where this one stands."""
        if not self.siblings:
            return "".join(rules)
        before = self.file.text[self.file.line(self.start).start : self.start]
        return (", " if before.strip() else f",{self.file.newline}{before}").join(rule.rstrip() for rule in rules)

    def deletion(self) -> list[Splice]:
        """Return the splices that delete the rule with its comment, and leave no two blank lines together."""
        if self.is_operation and not self._has_neighbour():
            raise Unsafe("it is all of its patch, which must then leave the kustomization too")
        if self.siblings:
            return without(self.file, self.siblings, [e for e in self.siblings.entries if e.start == self.start])
        start = self.file.comment_start(self.start)
        above, below = self.file.index(start) - 1, self.file.index(self.end - 1) + 1
        spaced = above >= 0 and below < len(self.file.lines) and self.file.lines[above].kind == "blank"
        spaced = spaced and self.file.lines[below].kind == "blank"
        return [Splice(start, self.file.lines[below].end if spaced else self.end)]

    def _has_neighbour(self) -> bool:
        """Return whether its list has another entry."""
        if self.siblings:
            return len(self.siblings.entries) > 1
        file, first = self.file, self.file.index(self.start)
        indent = file.lines[first].indent
        for lines in file.lines[:first][::-1], file.lines[file.index(self.end - 1) + 1 :]:
            nearest = next((line for line in lines if line.kind == "content" and line.indent <= indent), None)
            if nearest and nearest.indent == indent and _DASH.match(file.masked, nearest.start):
                return True
        return False


def first_line(file: Template, number: int) -> Line:
    """Return the line on which a rule starts. Its dash or its brace may stand alone above its first key."""
    index = min(number, len(file.lines)) - 1
    above = file.lines[max(index - 1, 0)]
    return above if file.masked[above.start : above.end].strip() in ("-", "{") else file.lines[index]


def written_rule(file: Template, place: Place) -> WrittenRule:
    """Return the rule that starts at this place. Raise `Unsafe` if its text cannot be told apart."""
    line, siblings = first_line(file, place.line), None
    if _DASH.match(file.masked, line.start):
        start, end = line.start, _end(file, line)
    else:
        siblings, (start, end, _) = _among_flow_rules(file, line)
    source = Template(file.text[start:end])
    roots = _compose(source.masked)
    node = roots[0].value[0] if roots and isinstance(roots[0], yaml.SequenceNode) else next(iter(roots), None)
    if not isinstance(node, yaml.MappingNode) or file.cuts_a_block(start, end):
        raise Unsafe(_NO_RULE)
    parts = {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
    is_operation = "op" in parts and isinstance(parts.get("value"), yaml.MappingNode)
    if is_operation:
        node = parts["value"]
    fields: dict[str, list[Listing]] = {}
    for key, value in node.value:
        if isinstance(value, yaml.SequenceNode):
            fields.setdefault(str(key.value), []).append(listing(source, value))
    open_fields = frozenset(_open_fields(source, node))
    return WrittenRule(file, place, start, end, source, fields, open_fields, siblings, is_operation)


def _compose(masked: str) -> list[yaml.Node]:
    try:
        return compose(_ALIAS.sub(lambda alias: alias[0].replace("*", "x"), masked))
    except Unreadable:
        raise Unsafe("its branches do not read as one piece of YAML") from None


def _end(file: Template, first: Line) -> int:
    """Return where the rule ends: past its last indented line, and the `end` of each block that opens in it."""
    last = first
    for line in islice(file.lines, file.index(first.start) + 1, None):
        if line.kind in ("content", "print"):
            stated = _INDENTED.search(file.text, line.start, line.end) if line.kind == "print" else None
            if (int(stated[1]) if stated else line.indent) <= first.indent:
                break
            last = line
    ends = [block.end for block in file.cut_by(first.start, last.end) if block.start >= first.start]
    end = file.line(max([last.end, *ends]) - 1).end
    if any(line.kind in ("content", "print") for line in file.lines[file.index(last.start) + 1 : file.index(end - 1)]):
        raise Unsafe("one `if` holds both its end and the next rule")
    return end


def _among_flow_rules(file: Template, line: Line) -> tuple[Listing, Entry]:
    """Return the flow list that holds the rule on this line, and the rule's entry in it."""
    cuts = [0, *(found.start() for found in SEPARATOR.finditer(file.masked)), len(file.masked)]
    start, end = max(cut for cut in cuts if cut <= line.start), min(cut for cut in cuts if cut > line.start)
    mappings = _flow_mapping_finder(file)(start, end)
    found = [(rules, entry) for rules, entry in mappings if line.start <= entry.start < line.end]
    if len(found) != 1:
        raise Unsafe("it shares its line with another rule" if found else _NO_RULE)
    return found[0]


@memoized
def _flow_mapping_finder(file: Template) -> Callable[[int, int], list[tuple[Listing, Entry]]]:
    """Return `_flow_mappings` for this file, parsing each document once for all of its rules."""
    return cache(partial(_flow_mappings, file))


def _flow_mappings(file: Template, start: int, end: int) -> list[tuple[Listing, Entry]]:
    """Return each mapping of this document that stands in a flow list, with that list."""
    # Blank lines stand in for the documents above, which keeps every offset.
    todo = _compose("\n" * start + file.masked[start:end].replace("\t", " "))
    found: list[tuple[Listing, Entry]] = []
    while todo:
        node = todo.pop()
        if isinstance(node, yaml.MappingNode):
            todo += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            todo += node.value
            rules = listing(file, node)
            pairs = zip(rules.entries, node.value, strict=True)
            found += [(rules, entry) for entry, item in pairs if rules.flow and isinstance(item, yaml.MappingNode)]
    return found


def _open_fields(source: Template, node: yaml.MappingNode) -> Iterator[str]:
    """Yield the keys to which a template action can add entries."""
    keys = [(key.start_mark.index, str(key.value)) for key, _ in node.value]
    starts = [line.start for line in source.lines if line.kind == "print"]
    for start in [*starts, *(action.start for action in source.actions if action.word == "range")]:
        yield from [key for at, key in keys if at < start][-1:]
