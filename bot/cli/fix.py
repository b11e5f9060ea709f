"""`fix`."""

import sys
from argparse import Namespace

from bot.base.prose import printable, series
from bot.cli.arguments import UsageError
from bot.cli.charts import with_inputs
from bot.cli.options import comma_separated, options_for
from bot.cli.output import progress, show, show_data
from bot.cli.workspace import Workspace
from bot.fix.plan import STEPS, Fix, fix
from bot.fix.report import as_data, describe
from bot.fix.template import Unsafe
from bot.fix.write import write_files
from bot.report.markdown import fenced


def run_fix(arguments: Namespace, workspace: Workspace) -> int:
    """1 if the edits were refused or something was not read. What is left for a person is no failure."""
    only = _chosen_steps(arguments.only)
    if arguments.no_evidence:
        raise UsageError("--no-evidence: every step of `fix` rests on the source")
    root = None if arguments.dry_run else workspace.root
    with progress() as steps:
        tree, _ = workspace.tree(None)
        options = options_for(arguments, tree, steps)
        paths = workspace.paths(tree, arguments.paths)
        result = with_inputs(arguments, options, [tree], lambda given: fix(tree, given, only, paths))
    if root:
        try:
            write_files(root, tree, result.files)
        except Unsafe as cause:
            result = Fix(refusal=f"The edits cannot be written: {cause}.")
    if arguments.format == "json":
        show_data(as_data(result) | {"written": bool(root and result.files)})
    else:
        show(describe(result), arguments.format, tree.edited(result.files))
        if arguments.dry_run and result.diff:
            _show_diff(result.diff, arguments.format)
    return int(bool(result.refusal or result.unread))


def _chosen_steps(given: list[str]) -> list[str]:
    """Return the steps that `--only` names, or all of them."""
    chosen = comma_separated(given)
    for step in chosen:
        if step not in STEPS:
            raise UsageError(f"--only: no step is called '{step}'; choose {series(STEPS, 'or')}")
    return chosen or list(STEPS)


def _show_diff(diff: str, form: str) -> None:
    """`git apply` skips the report above it, and needs every byte. A terminal must not get control characters."""
    if sys.stdout.isatty():
        diff = "\n".join(printable(line.removesuffix("\r").expandtabs()) for line in diff.split("\n"))
    if form == "markdown":
        diff = fenced("diff", diff) + "\n"
    sys.stdout.buffer.write(f"\n{diff}".encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()
