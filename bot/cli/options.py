"""The options of a review, from the command line and the settings."""

from argparse import Namespace
from dataclasses import replace

from bot.base.limits import Unreadable
from bot.base.prose import printable
from bot.cli.arguments import UsageError
from bot.inputs.context import Values
from bot.inputs.helm.data import Map
from bot.inputs.helm.values import assign, load_file
from bot.review.flow import Options
from bot.settings.file import GivenFile, read_settings
from bot.trees.tree import Tree, decode


def options_for(arguments: Namespace, settings: Tree, steps: list[str]) -> Options:
    try:
        own = arguments.settings and GivenFile(str(arguments.settings), decode(arguments.settings.read_bytes()))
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
    values = Values(
        files=files,
        sets=tuple(arguments.set),
        api_versions=tuple(comma_separated(arguments.api_versions)),
        release=arguments.release,
        namespace=arguments.namespace,
    )
    return Options(
        settings=replace(read_settings(settings, own), release=arguments.release),
        evidence=not arguments.no_evidence,
        values=values,
        active_only=getattr(arguments, "active_only", False),
        progress=lambda step: steps.append(printable(step)),
    )


def with_audit_log(options: Options, arguments: Namespace, *trees: Tree) -> Options:
    """Return the options with the logs that were given. The last tree is the one whose accounts should match."""
    if not arguments.audit_log:
        return options
    from bot.github.audit_logs import with_logs

    try:
        return with_logs(options, arguments.audit_log, trees)
    except Unreadable as error:
        raise UsageError(f"{error.path}: {error}") from None


def comma_separated(given: list[str]) -> list[str]:
    """Return the words of an option that may be repeated, and may list several each time."""
    return ",".join(given).split(",") if given else []
