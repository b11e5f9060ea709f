"""Real git repositories, and the example operator."""

import shutil
import subprocess
from pathlib import Path

from tests.charts import write

PROJECT = Path(__file__).parent.parent
EXAMPLE = PROJECT / "examples/cache-operator"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def commit(folder, files=None):
    git(write(folder, files or {}), "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


def example_head(folder):
    """The example operator after its pull request."""
    for part in (EXAMPLE, PROJECT / "examples/pull-request"):
        shutil.copytree(part, folder, dirs_exist_ok=True)
    return folder
