"""The source is read in a second process, and the review is the same."""

import json
import os

import pytest

from bot.evidence import source
from tests.evidence.go.module import chart, operator
from tests.repositories import commit

WIDGETS = "example.com/widgets get,list,watch"
SOURCE = operator("r.Get(ctx, key, widget); r.Create(ctx, &corev1.Pod{})")


@pytest.fixture
def readers(monkeypatch):
    """Counts the times that this process reads the source. `fails` stops any other process that tries."""

    def read(*arguments):
        if os.getpid() != own and read.fails:
            raise MemoryError
        read.count += 1
        return read_source(*arguments)

    own, read_source, read.count, read.fails = os.getpid(), source.read_source, 0, False
    monkeypatch.setattr(source, "read_source", read)
    return read


def checks(run, folder, base):
    report = json.loads(run("review", base, "HEAD", "--repo", folder, "--format", "json").out)
    return {finding["check"] for finding in report["findings"]}


@pytest.mark.parametrize("fails", [False, True])
def test_a_change_to_the_roles_alone(run, tmp_path, readers, fails):
    base = commit(tmp_path, SOURCE | chart(WIDGETS, "pods create"))
    commit(tmp_path, chart(WIDGETS, "pods list"))
    readers.fails = fails
    assert {"missing-permission", "unused-permission"} <= checks(run, tmp_path, base)
    assert readers.count == int(fails)


def test_each_side_of_a_change_to_the_source_is_read_here(run, tmp_path, readers):
    base = commit(tmp_path, operator("r.Get(ctx, key, widget)") | chart(WIDGETS))
    commit(tmp_path, SOURCE)
    assert checks(run, tmp_path, base) == {"missing-permission"}
    assert readers.count == 2
