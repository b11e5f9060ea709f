"""`review`, `audit` and `explain`."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from bot.cli.arguments import UsageError
from bot.cli.options import options_for, with_audit_log
from bot.cli.output import progress, show, show_data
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
            return {"review": _review, "audit": _audit, "explain": _explain, "fix": _fix}[arguments.command](
                arguments, workspace
            )
    except GitError as error:
        raise UsageError(str(error)) from None


def _review(arguments: Namespace, workspace: Workspace) -> int:
    with progress() as steps:
        sides = workspace.sides(arguments.base, arguments.head)
        options = with_audit_log(options_for(arguments, sides.settings, steps), arguments, sides.base, sides.head)
        result = review(sides.base, sides.head, options)
    return _report(arguments, result, options, sides.head)


def _audited(arguments: Namespace, workspace: Workspace, paths: Sequence[str]) -> tuple[Review, Options, Tree]:
    with progress() as steps:
        tree, commit = workspace.tree(arguments.rev)
        options = with_audit_log(options_for(arguments, tree, steps), arguments, tree)
        result = audit(tree, options, workspace.paths(tree, paths))
        if commit and options.evidence:
            from bot.cli.history import history

            steps.append("Searching the history")
            result = replace(result, history=history(workspace.repository, commit, result))
    return result, options, tree


def _audit(arguments: Namespace, workspace: Workspace) -> int:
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


def _report(arguments: Namespace, result: Review, options: Options, tree: Tree) -> int:
    if arguments.format in ("json", "sarif"):
        show_data(data.report(result) if arguments.format == "json" else sarif.report(result))
    else:
        show(summary(result), arguments.format, tree)
    return int(result.fails(arguments.fail_on or options.settings.fail_on))
