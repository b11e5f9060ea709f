"""Where the comments of a template or a manifest stand, and which lines they belong to."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

_ACTION = re.compile(r"\{\{-?\s*/\*(?P<comment>.*?)(?:\*/\s*-?\}\}|\Z)|\{\{.*?(?:\}\}|\Z)", re.DOTALL)
_SILENT_ACTION = re.compile(r"\{\{-?\s*(?:(?:if|else|end|with|range|define)\b|\$\w*\s*:?=)")
_END = re.compile(r"\{\{-?\s*end\b")
_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(?:^|(?<=[\s\0]))#(.*)""")


class _Line(NamedTuple):
    kind: Literal["blank", "comment", "action", "content"]
    indent: int
    comment: str | None


_BLANK = _Line("blank", 0, None)


class Commentary:
    """The comments of one source file, `# …` and `{{/* … */}}` alike, by line."""

    def __init__(self, text: str) -> None:
        masked = _mask_actions(text)
        self._lines = [_Line("content", 0, None)]  # Lines count from 1.
        self._separators: set[int] = set()
        for index, line in enumerate(masked.text.split("\n")):
            self._lines.append(_classify(line, masked.comments.get(index), index in masked.ends) if line else _BLANK)
            if line.rstrip() == "---":
                self._separators.add(index + 1)

    def above(self, line: int) -> list[int]:
        """The lines of the comment block above this one. Past a blank line, a deeper comment is another's."""
        found: list[int] = []
        past_blank = False
        for number in range(min(line, len(self._lines)) - 1, 0, -1):
            kind, indent, _ = self._lines[number]
            if kind == "content" or (kind == "blank" and found):
                break
            past_blank |= kind == "blank"
            if kind == "comment":
                if past_blank and not found and indent >= self._lines[line].indent > 0:
                    break
                found.append(number)
        return found[::-1]

    def above_separator(self, line: int) -> list[int]:
        """The lines of the comment block above the `---` that opens the document which starts at this line."""
        for number in range(min(line, len(self._lines)) - 1, 0, -1):
            if number in self._separators:
                return [above for above in self.above(number) if self._lines[above].indent == 0]
            if self._lines[number].kind == "content":
                break
        return []

    def end(self, line: int, latest: int) -> int:
        """The last line of the list entry that starts here, `latest` at most."""
        last = line
        for number in range(line + 1, min(latest + 1, len(self._lines))):
            kind, indent, _ = self._lines[number]
            if kind == "content" and 0 <= indent < self._lines[line].indent:
                break
            last = number
        return last

    def text(self, lines: Iterable[int]) -> list[str]:
        """Return the comment of each of these lines that has one."""
        comments = (self._lines[line].comment for line in lines if line < len(self._lines))
        return [comment for comment in comments if comment is not None]


class _Masked(NamedTuple):
    text: str  # each line of an action is one character: \0 if the action prints nothing, or else \1
    comments: dict[int, str]  # the lines of `{{/* … */}}`, by their index
    ends: set[int]  # the indexes of the lines that hold an `{{ end }}`


def _mask_actions(text: str) -> _Masked:
    """Return the text without its template actions, so that a `#` or a quote inside one is not taken for YAML's."""
    comments: dict[int, str] = {}
    ends: set[int] = set()
    line = position = 0

    def mask(action: re.Match[str]) -> str:
        nonlocal line, position
        line += text.count("\n", position, action.start())
        position = action.start()
        if action["comment"] is not None:
            for index, part in enumerate(action["comment"].split("\n"), line):
                comments[index] = part.strip(" \t*")
        if _END.match(action[0]):
            ends.add(line)
        silent = action["comment"] is not None or _SILENT_ACTION.match(action[0])
        return "\n".join("\0" if silent else "\1" for _ in action[0].split("\n"))

    return _Masked(_ACTION.sub(mask, text), comments, ends)


def _classify(masked: str, template_comment: str | None, has_end: bool) -> _Line:
    """Return the kind, the indent and the comment of one masked line."""
    code, comment = masked, template_comment
    for match in _QUOTED_OR_COMMENT.finditer(masked):
        if match[1] is not None:
            code, comment = masked[: match.start()], re.sub("[\0\1]", "", match[1])
            break
    if code.strip(" \t\0") not in ("", "-"):
        # A list entry's content starts after its dash. A line that is all action has no indent of its own.
        start = len(code) - len(code.lstrip(" -\0")) if code.strip(" \0\1") else -1
        return _Line("content", start, comment)
    indent = len(masked) - len(masked.lstrip())
    if comment is not None and not has_end:  # A comment beside an `end` only says what it closes.
        return _Line("comment", indent, comment)
    return _Line("action" if code.strip() else "blank", indent, None)
