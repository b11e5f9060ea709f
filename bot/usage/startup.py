"""What a container tells its program: flags, subcommands, feature gates and variables, on every branch of the chart."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import TypeAlias

from bot.base.conditions import Condition, both, describe, either, opposite, possible, without
from bot.base.prose import code
from bot.model.gates import SOMETHING, ZERO, Input, is_true
from bot.model.rbac import Container, Placeholder, is_unknown, piece_of
from bot.model.sending import ALWAYS_SENT, Sending, When, together
from bot.model.words import Word
from bot.usage.other_values import Positions, not_in_force

ANY = "\0any"
"""The outcome of a value that may be anything."""

Outcome: TypeAlias = tuple[str | None, Sending | None]
"""What a value can be, and when. With no `Sending`, it cannot be that."""

_REFERENCE = re.compile(r"\$[({]?(\w+)[)}]?")  # to a variable, by Kubernetes or a shell
_SHELL_WORD = re.compile(r"""(?:[^\s"';\\]|"[^"]*"|'[^']*')+""")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c")  # as in `sh -ec`


class Startup:
    """Answers for one container. With none, the program is told nothing."""

    def __init__(self, container: Container | None, in_force: Positions | None = None) -> None:
        self._in_force = in_force or {}
        self._container = container or Container("", "")
        self._words = list(_split_scripts(self._container.told.arguments))
        self._first_argument = int(self._container.has_command)  # after the program's own name

    def outcomes(self, wanted: Input, default: Iterable[Outcome]) -> list[Outcome]:
        """Return what an input can be, given what its default can."""
        if wanted.kind == "command":
            return self._command(wanted) if wanted.default is ZERO else self._nested_command(wanted, list(default))
        told = list(self.told(wanted))
        found: list[Outcome] = []
        for position, word in enumerate(told):
            # Of several, the last wins.
            found += self._values_of(word, wanted, self._unless(told[position + 1 :]))
        untold = self._unless(told)
        if wanted.kind == "variable" and self._container.told.more_variables and not told:
            return [(ANY, Sending(When.UNTRACED, f"with {spelt(wanted)}, which `envFrom` may set"))]
        for text, sending in default:
            found.append((text, together(sending, untold)))
        found.append((ANY, Sending(When.NOT_PASSED, f"with another setting of {spelt(wanted)} than this install's")))
        return found

    def _nested_command(self, wanted: Input, above: list[Outcome]) -> list[Outcome]:
        found = [outcome for outcome in above if outcome[0] == "false"]
        for (text, sending), (outer, reached) in product(self._command(wanted), above):
            if outer == "true":
                found.append((text, together(reached, sending)))
        return found

    def _command(self, wanted: Input) -> list[Outcome]:
        plain = list(self._plain_words(wanted))
        below = self._unless([word for word in plain if word.text in wanted.others])
        named = [word for word in plain if word.text in wanted.names]
        found: list[Outcome] = [("true", together(self._when(word), below)) for word in named]
        if not wanted.names:
            found.append(("true", below))
        if any(is_unknown(word.text) and word.active for word in plain):
            found.append(("true", Sending(When.UNTRACED, f"by {spelt(wanted)}, and an argument is not known")))
        found.append(("true", Sending(When.NOT_PASSED, f"by {spelt(wanted)}, which this install does not run")))
        return [*found, ("false", self._unless(named))]

    def told(self, wanted: Input) -> Iterator[Word]:
        """Yield each value that the container gives the input, as a word with the condition of the whole argument."""
        if wanted.kind == "variable":
            yield from (word for name, word in self._container.told.variables if name in wanted.names)
        elif wanted.kind == "feature":
            yield from self._features(wanted.names[0])
        elif wanted.kind == "argument":
            yield from reversed(list(self._plain_words(wanted)))
        elif wanted.kind == "command":
            yield from (word for word in self._plain_words(wanted) if word.text in wanted.names)
        elif wanted.is_list:
            yield from self._gathered(self._flags(wanted))
        else:
            yield from self._flags(wanted)

    def _gathered(self, words: Iterable[Word]) -> Iterator[Word]:
        """Yield each use of a list's flag with the items of the earlier ones that are in force."""
        earlier = ""
        for word in words:
            if earlier:
                text = f"{earlier},{word.text}"
                is_known = not is_unknown(earlier) and not is_unknown(word.text)
                word = replace(word, text=text if is_known else Placeholder(text), switch=())
            yield word
            if self._is_in_force(word):
                earlier = word.text

    def _flags(self, wanted: Input) -> Iterator[Word]:
        for position, word in enumerate(self._words):
            name, has_value, value = word.text.lstrip("-").partition("=")
            if not word.text.startswith("-"):
                continue
            if _in_any_style(name) not in map(_in_any_style, wanted.names):
                if wanted.is_boolean and name.removeprefix("no-") in wanted.names:  # kingpin's negation
                    yield replace(word, text="false")
            elif has_value:
                yield _cut(word, value)
            elif wanted.is_boolean:
                yield replace(word, text="true")
            else:
                yield from self._word_after(position)

    def _word_after(self, position: int) -> Iterator[Word]:
        flag = self._words[position]
        for word in self._words[position + 1 : position + 2]:
            yield replace(word, condition=both(flag.condition, word.condition), active=flag.active and word.active)

    def _features(self, name: str) -> Iterator[Word]:
        """Kubernetes' libraries take `Name=true`, and OpenTelemetry's `+name`, each in a list with commas."""
        setting = re.compile(rf"(?:^|[=,])\s*([+-]?){re.escape(name)}(?:\s*=\s*([^,\s]*))?\s*(?:,|$)")
        listed = list(self._flags(Input("flag", ("feature-gates",))))
        for word in (*(word for _, word in self._container.told.variables), *self._words):
            found = setting.search(word.text)
            # A name by itself may be anything, such as a kind to watch.
            if found and (found[1] or found[2] or any(word.text.endswith(given.text) for given in listed)):
                value = found[2] or ("false" if found[1] == "-" else "true")
                yield replace(_cut(word, value), switch=())

    def _plain_words(self, wanted: Input) -> Iterator[Word]:
        """Yield the words that are neither a flag, its value, nor the path of a program."""
        is_value = False
        for word in self._words[self._first_argument :]:
            is_flag = word.text.startswith("-")
            if not is_flag and not is_value and "/" not in word.text:
                yield word
            is_value = is_flag and word.text.lstrip("-") in wanted.valued_flags

    def _values_of(self, word: Word, wanted: Input, not_overridden: Sending | None) -> Iterator[Outcome]:
        given = together(self._when(word), not_overridden)
        text = self._expanded(word.text)
        if text is None:
            unknown = Sending(When.UNTRACED, f"with a setting of {spelt(wanted)} that is not known before the install")
            yield ANY, together(given, unknown)
            if not self._is_in_force(word):  # It is rendered once users supply its value.
                yield SOMETHING.text, given
            return
        if wanted.is_boolean:
            text = "true" if is_true(text) else "false"
        if not word.switch:
            yield text, given
            return
        # The word is a value of the chart, printed.
        if text not in ("true", "false", ""):
            yield text, given
            cause = f"with another value of {code(describe(word.switch))}"
            yield ANY, together(given, Sending(When.OTHER_VALUES, cause))
            return
        as_it_is = word.switch if is_true(text) else opposite(word.switch)
        yield text, together(given, Sending(condition=as_it_is))
        yield {"true": "false", "false": "true"}.get(text, ANY), together(given, self._under(opposite(as_it_is)))

    def _expanded(self, text: str) -> str | None:
        """Return the text with each `$(NAME)` filled in, or None if some of it is not known."""
        if is_unknown(text):
            return None
        values = {name: word.text for name, word in self._container.told.variables if word.active}
        if any(name not in values or is_unknown(values[name]) for name in _REFERENCE.findall(text)):
            return None
        return _REFERENCE.sub(lambda found: values[found[1]], text)

    def _own(self, word: Word) -> Condition:
        return without(word.condition, self._container.condition)

    def _when(self, word: Word) -> Sending | None:
        return Sending(condition=self._own(word)) if self._is_in_force(word) else self._under(self._own(word))

    def _unless(self, words: list[Word]) -> Sending | None:
        """Return when none of these words is rendered."""
        if not words:
            return ALWAYS_SENT
        condition = opposite(either(self._own(word) for word in words))
        if any(map(self._is_in_force, words)):
            return self._under(condition)
        return Sending(condition=condition if possible(condition) else ())

    def _is_in_force(self, word: Word) -> bool:
        """In a container that is itself off, a word is in force if it needs nothing more."""
        return word.active or not self._own(word)

    def _under(self, condition: Condition) -> Sending | None:
        if not condition or not possible(condition):
            return None
        return Sending(When.OTHER_VALUES, f"if {code(describe(not_in_force(condition, self._in_force)))}", condition)


def _in_any_style(name: str) -> str:
    """Return the same for `leader-elect`, `leader_elect` and `leaderElect`. A short flag keeps its case."""
    return name.replace("-", "").replace("_", "").lower() if len(name) > 1 else name


def _cut(word: Word, text: str) -> Word:
    """Return a part of a word, which is no better known than the whole."""
    return replace(word, text=piece_of(word.text, text))


def _split_scripts(words: Iterable[Word]) -> Iterator[Word]:
    """Yield the words, with the script of `sh -c` cut into its own."""
    is_script = False
    for word in words:
        if is_script:
            for piece in _SHELL_WORD.findall(word.text):
                yield _cut(word, re.sub("[\"']", "", piece))
        else:
            yield word
        is_script = bool(_SCRIPT_FLAG.fullmatch(word.text))


def spelt(wanted: Input) -> str:
    """As in "`--backups`" or "the subcommand `restore`"."""
    if not wanted.names:
        return "the first argument" if wanted.kind == "argument" else "the command with no subcommand"
    name = wanted.names[0]
    if wanted.kind == "flag":
        return code(f"--{name}")
    noun = {"variable": "variable", "feature": "feature gate", "command": "subcommand"}[wanted.kind]
    return f"the {noun} {code(name)}"
