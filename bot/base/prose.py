"""Messages are plain sentences with `code spans`. Each report escapes them for its own medium."""

import re
from collections.abc import Iterable
from datetime import timedelta

_UNPRINTABLE = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\u2028-\\u202e\\u2066-\\u2069\\ud800-\\udfff]")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])(?=(?:[^`]*`[^`]*`)*+[^`]*$)")  # outside a code span


def printable(text: str) -> str:
    """Control characters, direction overrides and undecodable bytes, spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def code(text: object) -> str:
    """A name from the repository, as one code span that it cannot break out of."""
    return "`" + (" ".join(str(text).replace("`", "'").split()) or '""') + "`"


def series(words: Iterable[str], conjunction: str = "and", most: int = 8) -> str:
    """As in "a, b and c", without repeats. Past `most`, the rest is counted."""
    unique = list(dict.fromkeys(words))
    if len(unique) > most + 1:
        unique[most:] = [f"{len(unique) - most} more"]
    return "".join(unique) if len(unique) < 2 else f"{', '.join(unique[:-1])} {conjunction} {unique[-1]}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def times(number: int) -> str:
    return "once" if number == 1 else f"{number} times"


def duration(span: timedelta) -> str:
    """As in "40 seconds" or "3 hours": the largest unit of which there are two."""
    seconds = round(span.total_seconds())
    for unit, size in ("day", 86_400), ("hour", 3_600), ("minute", 60):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return count(seconds, "second")


def quoted(text: str, most: int = 120) -> str:
    """An author's words, cut short if they are long."""
    short = text if len(text) <= most else text[:most].rsplit(" ", 1)[0] + "…"
    return '"' + (short.replace("`", "'") if short.count("`") % 2 else short) + '"'


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…", ":")) else text + "."
