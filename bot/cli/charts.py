"""Other projects' charts on the command line: fetching them, and reading a package."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from bot.base import limits
from bot.base.limits import Unreadable
from bot.base.prose import count
from bot.cli.arguments import UsageError
from bot.cli.options import with_audit_log
from bot.inputs.helm.archive import unpack
from bot.model.charts import Charts, ChartsWanted
from bot.review.revision import Options
from bot.trees.tree import Tree

T = TypeVar("T")


def with_inputs(arguments: Namespace, options: Options, trees: Sequence[Tree], work: Callable[[Options], T]) -> T:
    """Return the result of the work, with fetched charts and audit logs. A log is tallied by the charts' names too."""
    return _with_charts(arguments, options, lambda given: work(with_audit_log(given, arguments, *trees)))


def _with_charts(arguments: Namespace, options: Options, work: Callable[[Options], T]) -> T:
    """Return the result of the work, which starts again each time that it wants more charts."""
    if not (arguments.fetch or options.settings.chart_sources):
        return work(options)
    fetcher = None
    while True:
        charts = Charts(fetcher.answers if fetcher else {})
        try:
            return work(replace(options, values=replace(options.values, charts=charts)))
        except ChartsWanted as wanted:
            import asyncio

            from bot.fetch.fetcher import Fetcher
            from bot.fetch.guard import Guard
            from bot.fetch.store import CacheFolder

            options.progress(f"Fetching {count(len(wanted.requests), 'chart')}")
            fetcher = fetcher or Fetcher(
                Guard(None if arguments.fetch else options.settings.chart_sources), CacheFolder()
            )
            asyncio.run(fetcher.fetch(wanted.requests))


def are_packages(names: list[str | None], expected: str) -> bool:
    """Return whether the arguments name packaged charts. Some that do and some that do not are a wrong call."""
    packaged = [name is not None and name.endswith((".tgz", ".tar.gz")) and not Path(name).is_dir() for name in names]
    if any(packaged) and not all(packaged):
        raise UsageError(f"give {expected}, or none")
    return any(packaged)


def package_tree(name: str) -> tuple[Tree, Tree]:
    """Return a tree whose only file is the archive, and one with the files inside it, for a report to quote."""
    path = Path(name)
    if not path.is_file():
        raise UsageError(f"{name}: no such file")
    with path.open("rb") as file:
        content = file.read(limits.FILE_BYTES + 1)
    if len(content) > limits.FILE_BYTES:
        raise UsageError(f"{name}: it is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    try:
        members = unpack(content, limits.ARCHIVE_BYTES)
    except Unreadable as problem:
        raise UsageError(f"{name}: {problem}") from None
    if not any(member.partition("/")[2] == "Chart.yaml" for member in members):
        raise UsageError(f"{name}: it is no packaged chart, as its top folder has no Chart.yaml")
    archive = path.name.removesuffix(".tar.gz").removesuffix(".tgz") + ".tgz"
    return Tree().edited({archive: content}), Tree().edited({f"{archive}/{one}": members[one] for one in members})
