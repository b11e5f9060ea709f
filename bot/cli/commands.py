"""`review`, `audit` and `explain`."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.cli.arguments import UsageError
from bot.cli.charts import are_packages, package_tree, with_inputs
from bot.cli.options import options_for
from bot.cli.output import progress, show, show_data
from bot.cli.read_ahead import reading_ahead
from bot.cli.workspace import Workspace
from bot.model.result import Review
from bot.report import data, sarif
from bot.report.summary import summary
from bot.review.flow import Options, audit, review
from bot.trees.git import GitError
from bot.trees.tree import Tree


def run(arguments: Namespace) -> int:
    workspace = Workspace(arguments.repo)
    try:
        with workspace.repository:
            commands = {"review": _review, "audit": _audit, "explain": _explain, "fix": _fix, "init": _init}
            return commands[arguments.command](arguments, workspace)
    except GitError as error:
        raise UsageError(str(error)) from None


def _review(arguments: Namespace, workspace: Workspace) -> int:
    if are_packages([arguments.base, arguments.head], "two packaged charts"):
        return _packages(arguments, arguments.base, arguments.head)
    with progress() as steps:
        sides = workspace.sides(arguments.base, arguments.head)
        options = options_for(arguments, sides.settings, steps)
        trees = sides.base, sides.head
        with reading_ahead(*trees, options, workspace.repository) as with_source:
            result = with_inputs(arguments, with_source, trees, partial(review, *trees))
    return _report(arguments, result, options, sides.head)


def _audited(arguments: Namespace, workspace: Workspace, paths: Sequence[str]) -> tuple[Review, Options, Tree]:
    with progress() as steps:
        tree, commit = workspace.tree(arguments.rev)
        options = options_for(arguments, tree, steps)
        result = with_inputs(arguments, options, [tree], partial(audit, tree, paths=workspace.paths(tree, paths)))
        if commit and options.evidence:
            from bot.cli.history import history

            steps.append("Searching the history")
            result = replace(result, history=history(workspace.repository, commit, result))
    return result, options, tree


def _packages(arguments: Namespace, old: str | None, new: str) -> int:
    """Compare two packaged charts, or with no `old`, audit one. They are in no repository, so no settings apply."""
    with progress() as steps:
        tree, files = package_tree(new)
        options = options_for(arguments, Tree(), steps)
        trees = [package_tree(old)[0], tree] if old else [tree]
        work = partial(review, trees[0], tree) if old else partial(audit, tree)
        result = with_inputs(arguments, options, trees, work)
    return _report(arguments, result, options, files)


def _audit(arguments: Namespace, workspace: Workspace) -> int:
    if len(arguments.paths) == 1 and not (arguments.repo or arguments.rev) and are_packages(arguments.paths, ""):
        return _packages(arguments, None, arguments.paths[0])
    return _report(arguments, *_audited(arguments, workspace, arguments.paths))


def _explain(arguments: Namespace, workspace: Workspace) -> int:
    from bot.report.explain import answer, matcher

    result, _, tree = _audited(arguments, workspace, ())
    words = [word for word in (arguments.resource, arguments.verb) if word]
    if arguments.format == "json":
        show_data(data.report(replace(result, findings=(), accepted=()), matcher(result, words)))
    else:
        show(answer(result, words), arguments.format, tree)
    return int(bool(result.unread))


def _fix(arguments: Namespace, workspace: Workspace) -> int:
    from bot.cli.fix import run_fix

    return run_fix(arguments, workspace)


def _init(arguments: Namespace, workspace: Workspace) -> int:
    from bot.cli.init import run_init

    return run_init(arguments, workspace)


def _report(arguments: Namespace, result: Review, options: Options, tree: Tree) -> int:
    if arguments.format in ("json", "sarif"):
        show_data(data.report(result) if arguments.format == "json" else sarif.report(result))
    else:
        show(summary(result), arguments.format, tree)
    return int(result.fails(arguments.fail_on or options.settings.fail_on))
