"""Audit logs from the disk, for the command and the action. The App has no test run to read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.evidence.auditlog.files import read_log
from bot.inputs.context import Values
from bot.review.logged import vocabulary, with_better_options
from bot.review.revision import Options
from bot.trees.tree import Tree


@dataclass(frozen=True)
class ClusterRun:
    """A test run on a cluster: its audit logs, and the release and namespace that it installed."""

    logs: tuple[Path, ...] = ()
    values: Values = field(default_factory=Values)


NO_RUN = ClusterRun()


def with_logs(options: Options, paths: Sequence[Path], trees: Sequence[Tree]) -> Options:
    """Return the options with these logs, for a review of the trees. Raises `Unreadable` for a file that is no log."""
    names = vocabulary(trees, options)
    options.progress("Reading the audit log")
    return replace(options, log=with_better_options(read_log(paths, names), trees[-1], options))
