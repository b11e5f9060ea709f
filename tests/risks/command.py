"""`rbac-bot review`, as a user calls it."""

import json
from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper

from bot.cli import main
from tests import charts


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return str(folder)


def run(*arguments):
    """The exit status, and what was printed."""
    with redirect_stdout(TextIOWrapper(BytesIO(), "utf-8", write_through=True)) as printed:
        status = main(arguments)
    return status, printed.buffer.getvalue().decode()


def review(folder, base, head, *options):
    """Each side is a template, or the files of a repository."""
    sides = {"base": base, "head": head}.items()
    folders = [write(folder / name, charts.chart(side) if isinstance(side, str) else side) for name, side in sides]
    return run("review", *folders, *options)


def reported(folder, base, head, checks):
    """The findings of these checks, from the JSON report."""
    report = json.loads(review(folder, base, head, "--format", "json")[1])
    assert report["unread"] == []
    return [finding for finding in report["findings"] if finding["check"] in checks]
