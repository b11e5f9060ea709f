"""One call of kubectl, split as kubectl splits it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.evidence.kubectl import table
from bot.evidence.kubectl.shell import ANY_WORDS
from bot.model.scripts import UNKNOWN


@dataclass(frozen=True)
class Arguments:
    subcommand: str  # as the table names it, or as written if it has no row
    operands: tuple[str, ...]
    flags: Mapping[str, list[str]]  # by long name; a flag with no value has "true"
    open_ended: bool  # an unquoted variable may add flags or operands

    def has(self, flag: str) -> bool:
        """Return whether `--name` is on, or `--name=value` has that value. The last one given counts."""
        name, _, wanted = flag.partition("=")
        if name not in self.flags:
            return False
        value = self.flags[name][-1].lower()
        return value == wanted if wanted else value not in ("false", "none")

    @property
    def stays_local(self) -> bool:
        """It prints the object in place of writing it."""
        return self.has("--local") or (self.has("--dry-run") and not self.has("--dry-run=server"))


def split(words: Sequence[str]) -> Arguments:
    """`words` follow the word `kubectl`."""
    operands: list[str] = []
    flags: dict[str, list[str]] = {}
    rest = iter(words)
    for word in rest:
        if word == "--":
            break
        if not word.startswith("-") or word == "-":
            operands.append(word)
            continue
        short_flags = table.SHORT_FLAGS_OF_LOGS if operands[:1] == ["logs"] else table.SHORT_FLAGS
        for name, value in _flags(word, rest, short_flags):
            flags.setdefault(name, []).append(value)
    open_ended = ANY_WORDS in operands or any(UNKNOWN in name for name in flags)
    while operands[:1] == [ANY_WORDS] and len(operands) > 1 and _is_subcommand(operands[1]):
        del operands[0]  # as in `kubectl $OPTIONS get pods`
    length = 2 if " ".join(operands[:2]) in table.COMMANDS else 1
    return Arguments(" ".join(operands[:length]), tuple(operands[length:]), flags, open_ended)


def _is_subcommand(word: str) -> bool:
    return any(name.partition(" ")[0] == word for name in table.COMMANDS)


def _flags(word: str, rest: Iterator[str], short_flags: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the flags of one word, such as `--for=delete`, `-it` or `-oyaml`. A value may come from `rest`."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        if not equals:
            value = next(rest, "") if name in table.VALUED_FLAGS else "true"
        yield name, value
        return
    for index, letter in enumerate(word[1:], 2):
        name = short_flags.get(f"-{letter}", f"-{letter}")
        if name in table.VALUED_FLAGS or word[index:].startswith("="):
            yield name, word[index:].removeprefix("=") or next(rest, "")
            return
        yield name, "true"
