"""Finding a `/rbac` command in a comment, and limiting how many each person may give."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from cachetools import TTLCache
from markdown_it import MarkdownIt

from bot.base.prose import code
from bot.base.spelling import nearest

NAMES = ("explain", "audit", "fix", "accept", "help")
MOST_COMMANDS = 10
WINDOW_MINUTES = 10

HELP = """\
| Command | What it does |
|---|---|
| `/rbac explain` | Explains this pull request's changes to access. In an inline thread, it explains that rule. |
| `/rbac explain secrets [list]` | Says which roles grant a resource or verb, where, to whom and why. |
| `/rbac explain NAME` | Draws a role or a service account with its bindings. |
| `/rbac audit [PATH…]` | Lists every permission of the charts that this pull request touches, or of those paths. |
| `/rbac fix [PATH…]` | Opens a pull request that removes what is unused and comments the rest. Needs write access. |
| `/rbac accept CHECK COMMIT REASON` | Accepts a check's findings at that head, if the settings allow it. |
| `/rbac help` | Shows this table. |

Put the command at the start of a line, outside quotes and code blocks."""

# With emphasis on, the wildcards in `/rbac explain */scale *` would be lost.
_markdown = MarkdownIt("commonmark").disable("emphasis")
_INLINE_FORMS = {"text": "{}", "code_inline": "`{}`", "softbreak": "\n", "hardbreak": "\n"}


@dataclass(frozen=True)
class Command:
    name: str
    words: tuple[str, ...] = ()
    line: str = field(default="", compare=False)  # the whole of it, as written


def parse(body: str) -> Command | None:
    """The first command in the author's own words: not quoted, not code, not hidden in HTML."""
    for line in _own_lines(body):
        first, *words = line.split() or [""]
        if first.lower() == "/rbac":
            name, *words = words or ["help"]
            return Command(name.lower(), tuple(word.strip("`")[:253] for word in words[:20]), line)
    return None


def hint(name: str) -> str:
    near = nearest(name, NAMES)
    advice = f"Did you mean `/rbac {near}`?" if near else "`/rbac help` lists the commands."
    return f"{code(name[:40])} is not a command. {advice}"


def _own_lines(body: str) -> Iterator[str]:
    for block in _markdown.parse(body):
        if block.type == "inline" and block.level == 1:
            text = "".join(_INLINE_FORMS.get(part.type, "").format(part.content) for part in block.children or ())
            yield from text.split("\n")


class Allowance:
    """Counts comments, not calls, so that a job that runs again is not charged again."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._comments: TTLCache[int, list[int]] = TTLCache(50_000, WINDOW_MINUTES * 60, clock)

    def spend(self, user: int, comment: int) -> Literal["answer", "warn", "ignore"]:
        """Count a comment, and return what to do with it. Only the first one past the limit gets a warning."""
        comments = self._comments.setdefault(user, [])
        if comment not in comments and len(comments) <= MOST_COMMANDS:
            comments.append(comment)
        if comment in comments[:MOST_COMMANDS]:
            return "answer"
        return "warn" if comment in comments else "ignore"
