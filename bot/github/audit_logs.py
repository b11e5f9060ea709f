"""Audit logs from the disk, for the command and the action. The App has no test run to read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.evidence.auditlog.files import read_log
from bot.review.logged import vocabulary, with_better_options
from bot.review.revision import Options
from bot.trees.tree import Tree


def with_logs(options: Options, paths: Sequence[Path], trees: Sequence[Tree]) -> Options:
    """Return the options with these logs, for a review of the trees. Raises `Unreadable` for a file that is no log."""
    names = vocabulary(trees, options)
    options.progress("Reading the audit log")
    return replace(options, log=with_better_options(read_log(paths, names), trees[-1], options))
