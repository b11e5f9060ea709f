"""Outside programs and files that tests compare against. `.ci/run` installs them under `.oracles/`."""

import os
import shutil
from pathlib import Path

import pytest

HOME = Path(__file__).parent.parent / ".oracles"


def absent(what):
    """Skip, except in CI, where a missing oracle is a failure."""
    message = f"{what} is not installed; .ci/run installs it"
    return pytest.fail(message) if os.environ.get("CI") else pytest.skip(message)


def skip_if_turned_off():
    if os.environ.get("ORACLES") == "off":
        pytest.skip("only the pure tests were asked for")


def program(name):
    skip_if_turned_off()
    return shutil.which(name, path=f"{HOME / 'tools/bin'}{os.pathsep}{os.environ['PATH']}") or absent(name)


def file(name):
    skip_if_turned_off()
    return HOME / name if (HOME / name).exists() else absent(name)
