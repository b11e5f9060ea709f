"""An analysis that may want other projects' charts. It runs with no network, so they are fetched between its runs."""

from collections.abc import Callable
from typing import TypeVar

from bot.fetch.fetcher import Fetcher
from bot.fetch.guard import Guard
from bot.github.errors import TryLater
from bot.github.repository import Repository
from bot.github.results import attempt_with_charts
from bot.model.charts import ChartsWanted, NotFetched
from bot.settings.file import read_settings
from bot.trees.tree import Tree

T = TypeVar("T")
RETRIES = 3


async def analyse_with_charts(repo: Repository, tip: Tree, function: Callable[..., T], *arguments: object) -> T:
    """Return `function(*arguments, charts, parse_cache)`. Only the settings at `tip` allow a source."""
    sources = read_settings(tip).chart_sources
    fetcher = Fetcher(Guard(sources, repo.chart_hosts), repo.cache.within("charts"))
    while True:
        outcome: T | ChartsWanted = await repo.analyse(
            attempt_with_charts, function, fetcher.answers if sources else None, *arguments
        )
        if not isinstance(outcome, ChartsWanted):
            return outcome
        await fetcher.fetch(outcome.requests)
        for answer in fetcher.answers.values():
            if isinstance(answer, NotFetched) and answer.may_pass and repo.attempt < RETRIES:
                raise TryLater(answer.reason)
