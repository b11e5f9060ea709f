"""`review`, `audit` and `explain`."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from bot.cli.arguments import UsageError
from bot.cli.output import progress, show, show_data
from bot.cli.workspace import Workspace
from bot.helm.data import Map
from bot.helm.values import assign, load_file
from bot.installs import Values
from bot.limits import Unreadable
from bot.prose import printable
from bot.report import data, sarif
from bot.report.summary import summary
from bot.result import Review
from bot.review import Options, audit, review
from bot.settings import read_settings
from bot.trees.git import GitError
from bot.trees.tree import Tree, decode


def run(arguments: Namespace) -> int:
    workspace = Workspace(arguments.repo)
    try:
        with workspace.repository:
            return {"review": _review, "audit": _audit, "explain": _explain, "fix": _fix}[arguments.command](
                arguments, workspace
            )
    except GitError as error:
        raise UsageError(str(error)) from None


def options_for(arguments: Namespace, settings: Tree, steps: list[str]) -> Options:
    try:
        files = tuple((str(path), decode(path.read_bytes())) for path in arguments.values)
        for name, content in files:
            load_file(name, content)
        for expression in arguments.set:
            assign(Map(), expression)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    except Unreadable as error:
        raise UsageError(f"{error.path}:{error.line}: {error}") from None
    except ValueError as error:
        raise UsageError(str(error)) from None
    versions = tuple(version for given in arguments.api_versions for version in given.split(","))
    values = Values((), files, tuple(arguments.set), versions)
    return Options(
        read_settings(settings), not arguments.no_evidence, values, lambda step: steps.append(printable(step))
    )


def _review(arguments: Namespace, workspace: Workspace) -> int:
    with progress() as steps:
        sides = workspace.sides(arguments.base, arguments.head)
        options = options_for(arguments, sides.settings, steps)
        result = review(sides.base, sides.head, options)
    return _report(arguments, result, options, sides.head)


def _audited(arguments: Namespace, workspace: Workspace, paths: Sequence[str]) -> tuple[Review, Options, Tree]:
    with progress() as steps:
        tree, commit = workspace.tree(arguments.rev)
        options = options_for(arguments, tree, steps)
        result = audit(tree, options, workspace.paths(tree, paths))
        if commit and options.evidence:
            from bot.trees.history import history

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
