"""What a container is told when it starts, on every branch of its chart."""

from dataclasses import dataclass, field

from bot.base.conditions import ALWAYS, Condition


@dataclass(frozen=True, slots=True)
class Word:
    """An argument, or a variable's value. `text` is a `Placeholder` where the install does not fix it."""

    text: str
    condition: Condition = ALWAYS
    active: bool = True
    switch: Condition = ALWAYS  # where it ends in a printed value of the chart, the test that this value is set
    path: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Told:
    arguments: tuple[Word, ...] = ()  # command, then args
    variables: tuple[tuple[str, Word], ...] = ()
    more_variables: bool = False  # `envFrom` may set any other
