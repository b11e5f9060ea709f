"""Helm's two kinds of file pattern: Go's `filepath.Match` in `.helmignore`, and gobwas' glob in `.Files.Glob`."""

import re
from functools import cache
from typing import NamedTuple

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code

_HIDDEN_TEMPLATES = "templates/.?*"  # Helm adds this to every chart's patterns.
_CLASS_CHARACTER = r"(?:\\.|[^\\\]-])"
_MATCH_TOKEN = re.compile(rf"\[\^?+(?:{_CLASS_CHARACTER}(?:-{_CLASS_CHARACTER})?)+\]|\\.|[^\[\\]")
_MATCH_RANGE = re.compile(rf"({_CLASS_CHARACTER})(?:-({_CLASS_CHARACTER}))?")
# A class is one range or one list, so `[a-zA-Z]` is not valid.
_GLOB_TOKEN = re.compile(r"\*+|\[!?+(?:.-.|(?!.-)(?:\\.|[^\\\]])+)\]|\\.|[^\[]")
_GLOB_WILDCARDS = 4


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    whole_path: bool  # or else only the last name in it
    folders_only: bool
    negated: bool

    def ignores(self, path: str, is_folder: bool) -> bool:
        """Unlike git's, a negated rule brings nothing back: it ignores all that it does not match."""
        subject = path if self.whole_path else path.rpartition("/")[2]
        matches = (is_folder or not self.folders_only) and self.pattern.fullmatch(subject) is not None
        return matches != self.negated


def not_ignored(files: dict[str, str], helmignore: str) -> dict[str, str]:
    """Return the files that Helm loads from a folder. Raises `Unreadable` where Helm would refuse the chart."""
    rules: list[_Rule] = []
    for number, line in enumerate([*map(str.strip, helmignore.split("\n")), _HIDDEN_TEMPLATES], 1):
        if line and not line.startswith("#"):
            if len(rules) > limits.IGNORE_PATTERNS:
                raise PastLimit(f"it has more than the limit of {limits.IGNORE_PATTERNS:,} patterns")
            rules.append(_rule(line, number))
            if "Chart.yaml" in files and rules[-1].ignores("Chart.yaml", False):
                raise Unreadable(f"{code(line)} makes Helm ignore `Chart.yaml`, so it cannot load the chart", number)

    @cache
    def ignored(path: str, is_folder: bool) -> bool:
        folder = path.rpartition("/")[0]
        return (folder != "" and ignored(folder, True)) or any(rule.ignores(path, is_folder) for rule in rules)

    return {name: path for name, path in files.items() if not ignored(name, False)}


def _rule(line: str, number: int) -> _Rule:
    pattern = line.removeprefix("!").removesuffix("/")
    tokens = _MATCH_TOKEN.findall(pattern.removeprefix("/")) if len(line) <= limits.PATTERN_LENGTH else []
    if "**" in line or "".join(tokens) != pattern.removeprefix("/"):
        raise Unreadable(f"Helm does not accept the pattern {code(line[:80])}", number)
    chunks = [""]
    for token in tokens:
        if token == "*":
            chunks.append("")
        else:
            chunks[-1] += _one_character(token)
    # As in Go, each chunk between two stars takes the first place where it fits, so nothing backtracks.
    regex = chunks[0] + "".join(f"(?>[^/]*?{chunk})" for chunk in chunks[1:-1])
    if len(chunks) > 1:
        regex += f"[^/]*{chunks[-1]}"
    return _Rule(re.compile(regex, re.DOTALL), "/" in pattern, line.endswith("/"), line.startswith("!"))


def _one_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if not token.startswith("["):
        return re.escape(token[-1])
    ranges = [(low[-1], (high or low)[-1]) for low, high in _MATCH_RANGE.findall(token[1:-1].removeprefix("^"))]
    return _character_class(ranges, negated=token[1] == "^")


def _character_class(ranges: list[tuple[str, str]], negated: bool) -> str:
    inside = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges if low <= high)
    if not inside:
        return "." if negated else "(?!)"
    return f"[^{inside}]" if negated else f"[{inside}]"


def glob(pattern: str) -> re.Pattern[str]:
    """Return the regular expression for `.Files.Glob`. For Helm, a pattern that is not valid matches every file."""
    if len(pattern) > limits.PATTERN_LENGTH:
        raise TypeError(f"the pattern is longer than {limits.PATTERN_LENGTH} characters")
    tokens = _GLOB_TOKEN.findall(pattern)
    if sum(token[0] in "*{" for token in tokens) > _GLOB_WILDCARDS:
        raise TypeError(f"the pattern has more than {_GLOB_WILDCARDS} wildcards")
    if "".join(tokens) != pattern or any(_is_backward_range(token) for token in tokens):
        return re.compile(".*", re.DOTALL)
    regex, depth = "", 0
    for token in tokens:
        if token == "{" or (depth and token in ",}"):
            regex += {"{": "(?:", ",": "|", "}": ")"}[token]
            depth += {"{": 1, ",": 0, "}": -1}[token]
        else:
            regex += _glob_piece(token)
    return re.compile(regex + ")" * depth, re.DOTALL)


def _is_backward_range(token: str) -> bool:
    found = re.fullmatch(r"\[!?+(.)-(.)\]", token)
    return found is not None and found[1] > found[2]


def _glob_piece(token: str) -> str:
    if token.startswith("*"):
        return "[^/]*" if token == "*" else ".*"
    if not token.startswith("["):
        return _one_character(token)
    inside = token[1:-1].removeprefix("!")
    if inside[1:2] == "-":
        ranges = [(inside[0], inside[2])]
    else:
        ranges = [(character, character) for character in re.findall(r"\\?(.)", inside)]
    return _character_class(ranges, negated=token[1] == "!")
