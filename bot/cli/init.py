"""`init`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bot.base.prose import code, count, printable, series
from bot.cli.arguments import UsageError
from bot.cli.output import progress, show
from bot.cli.workspace import Workspace
from bot.inputs.context import Values
from bot.model.charts import Answer, ChartRequest, Charts, ChartsWanted, not_listed
from bot.model.needs import ParseCache
from bot.model.result import Review
from bot.report.page import Block, Bullets, Heading, Prose
from bot.review.flow import Options, audit
from bot.review.other_values import other_values_files
from bot.settings import starter
from bot.settings.file import MISNAMED_PATH, SETTINGS_PATH
from bot.trees.tree import Tree


def run_init(_: Namespace, workspace: Workspace) -> int:
    path = _free_path(workspace.root)
    cache: ParseCache = {}
    with progress() as steps:
        tree, _commit = workspace.tree(None)
        options = Options(progress=lambda step: steps.append(printable(step)))
        result, sources = _audit_without_fetching(tree, options, cache)
        if examples := starter.example_folders(result):
            options = replace(options, settings=starter.ignoring(examples))
            result, sources = _audit_without_fetching(tree, options, cache)
    values = other_values_files(tree, tree.paths, [comparison.head.id for comparison in result.unmerged])
    sections = starter.sections(result, examples, sources, list(values))
    content = starter.written(sections).encode()
    path.parent.mkdir(exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
    show(_what_was_chosen(sections, result), "text", tree)
    return 0


def _free_path(root: Path) -> Path:
    """Return where the settings go. Nothing may be there, not even a link that leads nowhere."""
    path = root / SETTINGS_PATH
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} exists already, and `init` never overwrites it")
    if (root / MISNAMED_PATH).exists():
        raise UsageError(f"{root / MISNAMED_PATH} exists and is not read; rename it to {SETTINGS_PATH}")
    if path.parent.is_symlink() or path.parent.is_file():
        raise UsageError(f"{path.parent} is not a folder, so settings there would not be read")
    return path


def _audit_without_fetching(tree: Tree, options: Options, cache: ParseCache) -> tuple[Review, list[str]]:
    """Return the audit, and the address of each chart that it asked for."""
    answers: dict[ChartRequest, Answer] = {}
    while True:
        try:
            result = audit(tree, replace(options, values=Values(charts=Charts(answers))), cache=cache)
            return result, [request.repository for request in answers]
        except ChartsWanted as wanted:
            answers.update({request: not_listed(request) for request in wanted.requests})


def _what_was_chosen(sections: Sequence[starter.Section], result: Review) -> Iterator[Block]:
    yield Prose(f"Wrote {code(SETTINGS_PATH)}.")
    for heading, chosen in ("Chosen", True), ("Left to you, as comments in the file", False):
        if items := [_item(section) for section in sections if section.why and section.chosen == chosen]:
            yield Heading(Prose(heading))
            yield Bullets(items)
    # Whether a dependency can be read shows once it is fetched.
    if unread := sorted({entry.place.path for entry in result.unread if not entry.dependency}):
        yield Prose(
            f"{count(len(unread), 'file')} could not be read: {series(map(code, unread), most=3)}. "
            "A pull request that changes such a file fails, so mend it or list it under `ignore`."
        )
    yield Prose("The rest is at its default. Run `rbac-bot audit` to see what there is today, and commit the file.")


def _item(section: starter.Section) -> Prose:
    setting = f"{section.key}: {section.value}" if isinstance(section.value, str) else section.key
    return Prose(f"{code(setting)}. {section.why}")
