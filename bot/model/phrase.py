"""Reasons that differ only in their kind, so that several can be said as one."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.base.prose import code, series
from bot.model.needs import Site


class Phrase(NamedTuple):
    template: str  # may hold {things}, {any_of_them}, {be} and {cited}
    things: str  # as in "Jobs" or "`pods/log`"
    site: Site | None = None
    is_plural: bool = True

    @property
    def text(self) -> str:
        return as_one([self])


def as_one(phrases: Sequence[Phrase]) -> str:
    """Return the sentence for phrases that share a template."""
    things = list(dict.fromkeys(phrase.things for phrase in phrases))
    cited = series((code(phrase.site.short) for phrase in phrases if phrase.site), most=3)
    return phrases[0].template.format(
        things=series(things, most=4),
        any_of_them=series(things, "or", most=4),
        be="are" if len(things) > 1 or phrases[0].is_plural else "is",
        cited=f"({cited})",
    )
