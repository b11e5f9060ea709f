"""Messages are plain sentences with `code spans`. Each report escapes them for its own medium."""

from collections.abc import Iterable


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
