"""The options of a review, from the command line and the settings."""

from argparse import Namespace

from bot.base.limits import Unreadable
from bot.base.prose import printable
from bot.cli.arguments import UsageError
from bot.inputs.context import Values
from bot.inputs.helm.data import Map
from bot.inputs.helm.values import assign, load_file
from bot.review.flow import Options
from bot.settings.file import read_settings
from bot.trees.tree import Tree, decode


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
