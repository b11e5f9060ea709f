"""A file as it is written: its lines, its template actions, and edits that keep every other byte."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from bot.base.memo import Memo
from bot.inputs.yaml.comments import LICENCE_WORDS

_BOM = "\ufeff"
_ACTION = re.compile(
    r"""\{\{-?\s*(?:/\*.*?\*/|(?P<body>(?:"(?:\\.|[^"\\\n])*"|`[^`]*`|(?!\{\{)[^"`])*?))\s*-?\}\}""", re.DOTALL
)
_KEYWORD = re.compile(r"(?:if|else|end|with|range|define|block)\b")
_ASSIGNMENT = re.compile(r"\$\w*\s*:?=")
_OPENERS = ("if", "with", "range", "define", "block")
_DISABLED_YAML = re.compile(r"\s*#\s*(?:-\s*\S*|(?:- )?\w+:\s*(?:\[.*)?)\s*")


class Unsafe(Exception):
    """The edit cannot be made safely. The message is the cause, as a user sees it."""


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class Action(NamedTuple):
    start: int
    end: int
    word: str  # a keyword, "comment", "assign" or "print"
    body: str


class Block(NamedTuple):
    """The opening action, each `else`, and the `end`."""

    marks: tuple[Action, ...]

    @property
    def start(self) -> int:
        return self.marks[0].start

    @property
    def end(self) -> int:
        return self.marks[-1].end

    def arm_start(self, offset: int) -> int:
        """Return where the arm that holds this offset starts: at the opening action, or at an `else`."""
        return max(mark.start for mark in self.marks if mark.start < offset)


class Line(NamedTuple):
    start: int
    end: int  # past its line end
    kind: Literal["blank", "comment", "control", "print", "content"]
    indent: int


class Template:
    """`text` has no BOM, and ends with a line end. `encode` puts both back as they were."""

    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._unended = not text.endswith("\n")
        self.text = text.removeprefix(_BOM) + self.newline * self._unended
        self.memo = Memo()

    @classmethod
    def decode(cls, content: bytes) -> "Template":
        return cls(content.decode(errors="surrogateescape"))

    def encode(self, text: str) -> bytes:
        ended = text.removesuffix("\n").removesuffix("\r") if self._unended else text
        return (self._bom + ended).encode(errors="surrogateescape")

    @cached_property
    def actions(self) -> list[Action]:
        return [
            Action(*found.span(), _word(found["body"]), found["body"] or "") for found in _ACTION.finditer(self.text)
        ]

    @cached_property
    def blocks(self) -> list[Block]:
        """Inner ones first."""
        found: list[Block] = []
        opened: list[list[Action]] = []
        for action in self.actions:
            if action.word in _OPENERS:
                opened.append([action])
            elif opened and action.word in ("else", "end"):
                opened[-1].append(action)
                if action.word == "end":
                    found.append(Block(tuple(opened.pop())))
        return found

    @cached_property
    def _coded(self) -> str:
        """The text in ASCII, with each action spelt as a run of one control character for its sort."""
        characters = list(re.sub(r"[^\n\t -~]", lambda odd: " " if odd[0] == "\r" else "x", self.text))
        for start, end, word, _ in self.actions:
            filler = {"print": "\1", "comment": "\2"}.get(word, "\3")
            characters[start:end] = re.sub(".", filler, self.text[start:end])
        return "".join(characters)

    @cached_property
    def lines(self) -> list[Line]:
        found, start = [], 0
        for line in self._coded.split("\n")[:-1]:
            found.append(Line(start, start + len(line) + 1, _kind(line), len(line) - len(line.lstrip(" "))))
            start = found[-1].end
        return found

    @cached_property
    def masked(self) -> str:
        """YAML with the same offsets, and every branch at once. What an action prints within a line reads `xxx`."""
        lines = (
            self._coded[line.start : line.end].replace("\1", "x" if line.kind == "content" else " ")
            for line in self.lines
        )
        return re.sub("[\2\3]", " ", "".join(lines))

    def index(self, offset: int) -> int:
        """Return the index of the line that holds this offset."""
        return bisect_right(self.lines, offset, key=lambda line: line.start) - 1

    def line(self, offset: int) -> Line:
        return self.lines[self.index(offset)]

    def whole_lines(self, start: int, end: int) -> Splice | None:
        """Return the deletion of these lines, if they hold nothing else."""
        first, last = self.line(start), self.line(end - 1)
        alone = not (self.text[first.start : start] + self.text[end : last.end]).strip()
        return Splice(first.start, last.end) if alone else None

    def comment_start(self, offset: int) -> int:
        """Where this line's own comment starts, or else the line. A licence and commented-out YAML are nobody's."""
        index = first = self.index(offset)
        while first and self.lines[first - 1].kind == "comment":
            if _DISABLED_YAML.fullmatch(self.text, *self.lines[first - 1][:2]):
                break
            first -= 1
        start, own = self.lines[first].start, self.lines[index].start
        return own if LICENCE_WORDS.search(self.text, start, own) else start

    def around(self, offset: int) -> list[Block]:
        """Return the blocks that hold this offset, outermost first."""
        return [block for block in reversed(self.blocks) if block.start < offset < block.end]

    def arm(self, offset: int) -> int:
        """Return where the innermost arm around this offset starts, or -1. One arm's text is rendered together."""
        blocks = self.around(offset)
        return blocks[-1].arm_start(offset) if blocks else -1

    def cuts_a_block(self, start: int, end: int) -> bool:
        return next(self.cut_by(start, end), None) is not None

    def cut_by(self, start: int, end: int) -> Iterator[Block]:
        """Yield the blocks that lie partly in this range."""
        for block in self.blocks:
            if len({start <= mark.start < end for mark in block.marks}) > 1:
                yield block

    def edited(self, splices: Iterable[Splice]) -> str:
        """Return the text after the splices. An `if` that they leave with nothing in it goes too."""
        ordered = sorted(set(splices))
        for block in self.blocks:
            inside = [splice for splice in ordered if block.start < splice.start and splice.end < block.end]
            if inside and block.marks[0].word == "if":
                marks = (Splice(mark.start, mark.end) for mark in block.marks)
                if not self._joined(sorted([*inside, *marks]), block.start, block.end).strip():
                    lines = self.whole_lines(block.start, block.end)
                    gone = (
                        Splice(self.comment_start(block.start), lines.end) if lines else Splice(block.start, block.end)
                    )
                    ordered = sorted({*ordered, gone}.difference(inside))
        return self._joined(ordered, 0, len(self.text))

    def _joined(self, splices: Sequence[Splice], start: int, end: int) -> str:
        """Return this range of the text after the sorted splices. Deletions may overlap."""
        pieces = []
        for splice in splices:
            pieces += [self.text[start : splice.start], splice.text]
            start = max(start, splice.end)
        return "".join([*pieces, self.text[start:end]])


def _word(body: str | None) -> str:
    if body is None:
        return "comment"
    keyword = _KEYWORD.match(body)
    if keyword:
        return keyword[0]
    return "assign" if _ASSIGNMENT.match(body) else "print"


def _kind(coded: str) -> Literal["blank", "comment", "control", "print", "content"]:
    code = re.sub(r"(?:^|(?<=[\s\2\3]))#.*", "", coded)
    if code.strip(" \t\1\2\3"):
        return "content"
    if "\1" in code:
        return "print"
    if "\3" in coded:
        return "control"
    return "comment" if coded.strip() else "blank"
