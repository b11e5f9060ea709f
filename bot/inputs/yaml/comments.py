"""Comments in templates and manifests, and which of them explain something."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

_LONGEST = 4_000
_ACTION = re.compile(r"\{\{-?\s*/\*(?P<comment>.*?)(?:\*/\s*-?\}\}|\Z)|\{\{.*?(?:\}\}|\Z)", re.DOTALL)
_SILENT_ACTION = re.compile(r"\{\{-?\s*(?:(?:if|else|end|with|range|define)\b|\$\w*\s*:?=)")
_END = re.compile(r"\{\{-?\s*end\b")
_RULE_START = re.compile(r"-\s+\{?(?:apiGroups|resources|verbs|nonResourceURLs)\s*:")
_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(?:^|(?<=[\s\0]))#(.*)""")
_LICENCE = re.compile(
    r"(?i:^\W*(?:copyright|spdx-license|licensed (?:under|to)|do not edit)\b|all rights reserved)|DO NOT EDIT"
)
_DIRECTIVE = re.compile(
    r"(?:\+\w+[:.]|@(?:schema|default|ignored?|skip)\b|Source: \S+$|yaml-language-server|yamllint\b|prettier-ignore"
    r"|(?:checkov|trivy|tfsec|bridgecrew|ts):(?:skip|ignore)|kics-scan\b|kube-linter\b|no(?:lint|qa|sec|semgrep|sonar)\b"
    r"|(?:renovate|pragma|cspell|vim?|language|fmt)[:=])",
    re.IGNORECASE,
)
_YAML = re.compile(
    r"""(?:-\s+)?(?:(?:apiGroups|resources|verbs|resourceNames|nonResourceURLs|rules|kind|name)\s*:\s*"""
    r"""(?:\[.*|\S*)|(?:\[[^\]]*\]|\{.*\}),?)(?:\s+\#.*)?$|-\s*\S*(?:\s+\#.*)?$"""
)
_TODO = re.compile(r"(?:TODO|FIXME|XXX|TBD)\b(?:\([^)]*\))?", re.IGNORECASE)
_FILLER = re.compile(
    r"a|an|the|and|or|to|on|for|of|in|it|this|these|is|are|we|can|may|all|allow|permission|access|rule|rbac|verb"
    r"|resource|need|needed|required|grant|add|added|new|comment|explain|document|why|later|me|here|reason|core|api|group"
)
_DENIAL = re.compile(r"\b(?:no|not|never|neither|nor|without|cannot|instead of|rather than)\b|n't\b", re.IGNORECASE)
_STILL_DENIED = re.compile(
    r"\W*(?:needs?|to|be|able|or|nor|longer|any|for|get|list|watch|create|update|patch|delete)\W*", re.IGNORECASE
)
_NEEDLESS = re.compile(
    r"(?:\bnot|\bnever|\bno longer|n't) (?:needed|required|necessary|used|granted)\b"
    r"|\b(?:unneeded|unnecessary|omitted|left out)\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"[.;:!?](?:\s|$)|[()]|\s[-\u2013\u2014]+\s|\b(?:but|because|so|since|only|just|if|when|unless)\b")


class _Line(NamedTuple):
    kind: Literal["blank", "comment", "action", "content"]
    indent: int
    comment: str | None


_BLANK = _Line("blank", 0, None)


class Commentary:
    """The comments of one source file, `# …` and `{{/* … */}}` alike, by line."""

    def __init__(self, text: str) -> None:
        inner: dict[int, str] = {}
        ends: set[int] = set()  # A comment beside an `end` says what it closes.
        line = position = 0

        def mask(action: re.Match[str]) -> str:
            nonlocal line, position
            line += text.count("\n", position, action.start())
            position = action.start()
            if action["comment"] is not None:
                inner.update(enumerate((part.strip(" \t*") for part in action["comment"].split("\n")), line))
            if _END.match(action[0]):
                ends.add(line)
            silent = action["comment"] is not None or _SILENT_ACTION.match(action[0])
            return "\n".join("\0" if silent else "\1" for _ in action[0].split("\n"))

        self._lines = [_Line("content", 0, None)]
        for number, masked in enumerate(_ACTION.sub(mask, text).split("\n")):
            if not masked:
                self._lines.append(_BLANK)
                continue
            found = next((match for match in _QUOTED_OR_COMMENT.finditer(masked) if match[1] is not None), None)
            comment = re.sub("[\0\1]", "", found[1]) if found else inner.get(number)
            code = masked[: found.start()] if found else masked
            indent = len(masked) - len(masked.lstrip())
            if code.strip(" \t\0") not in ("", "-"):
                # A list entry's content starts after its dash. A line that is all action has no indent of its own.
                start = len(code) - len(code.lstrip(" -\0")) if code.strip(" \0\1") else -1
                self._lines.append(_Line("content", start, comment))
            elif comment is not None and number not in ends:
                self._lines.append(_Line("comment", indent, comment))
            else:
                self._lines.append(_Line("action" if code.strip() else "blank", indent, None))

    def above(self, line: int) -> list[int]:
        """The lines of the comment block above this one. Past a blank line, a deeper comment is another's."""
        found: list[int] = []
        gap = False
        for number in range(min(line, len(self._lines)) - 1, 0, -1):
            kind, indent, _ = self._lines[number]
            if kind == "content" or (kind == "blank" and found):
                break
            gap |= kind == "blank"
            if kind == "comment":
                if gap and not found and indent >= self._lines[line].indent > 0:
                    break
                found.append(number)
        return found[::-1]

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
        comments = (self._lines[line].comment for line in lines if line < len(self._lines))
        return [comment for comment in comments if comment is not None]


def explanation(lines: Sequence[str], words: Iterable[str]) -> str | None:
    """These comment lines as one text, or None if they say nothing beyond the rule's own `words`."""
    if not lines or any(_LICENCE.search(line) for line in lines):
        return None
    cleaned = [line.strip().strip("#=").removeprefix("-- ").strip() for line in lines]
    # What stands above a commented-out rule was written for that rule.
    del cleaned[: max((number for number, line in enumerate(cleaned) if _RULE_START.match(line)), default=0)]
    text = " ".join(
        line for line in cleaned if line.strip("-") and not _DIRECTIVE.match(line) and not _YAML.match(line)
    )
    text = text[:_LONGEST]
    own = {form for word in words for stem in stems(word) for form in _forms(stem)}
    said = [word for word in stems(_TODO.sub("", text)) if not _FILLER.fullmatch(word)]
    return " ".join(text.split()) if any(word not in own for word in said) else None


def wording(comment: str) -> str:
    """A comment's words, whatever their case, number or punctuation, and with no `TODO`."""
    return "".join(f"[{word}]" for word in stems(_TODO.sub("", comment)))


def stems(text: str) -> list[str]:
    """The words of a text, in lower case and the singular."""
    return [_singular(word) for word in re.findall(r"[^\W_]+", text.lower())]


@lru_cache(maxsize=4096)
def _singular(word: str) -> str:
    if len(word) < 5:
        return word if word in ("this", "is") else word.removesuffix("s")
    return re.sub(r"ies$", "y", re.sub(r"(?<=ss|ch|sh)es$|(?<!s)(?<!ie)s$", "", word))


def names(comment: str, value: str) -> bool:
    """Whether the comment mentions this verb or resource: "watched" names `watch`, "ConfigMap" `configmaps`."""
    said = stems(comment)
    said += [first + second for first, second in pairwise(said)]
    wanted = stems(value)
    return bool(wanted) and all(any(form in said for form in _forms(word)) for word in wanted)


def _forms(word: str) -> tuple[str, ...]:
    root = "gett" if word == "get" else word.removesuffix("e")
    return word, f"{root}ed", f"{root}ing"


def denies(comment: str, value: str) -> bool:
    """Whether the comment says that this is not needed: "no `list` is needed", "not watched", "`get` is omitted"."""
    for clause in _CLAUSE.split(comment):
        for denial in _DENIAL.finditer(clause):
            after = clause[denial.end() :].split()
            reach = max(4, sum(1 for _ in takewhile(_STILL_DENIED.fullmatch, after)) + 1)
            if names(" ".join(after[:reach]), value):
                return True
        if any(names(clause[: found.start()].rpartition(",")[2], value) for found in _NEEDLESS.finditer(clause)):
            return True
    return False
