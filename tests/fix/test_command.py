import json
import os
import signal
import subprocess
import sys

import pytest

from bot.cli import main
from bot.evidence.languages import SOURCE
from bot.fix.template import Unsafe
from bot.fix.write import write_files
from bot.trees.folder import read_folder
from tests.charts import TEMPLATE, Link, role, rule, write
from tests.fix.program import operator
from tests.fix.test_binds import BINDINGS, WORKER
from tests.snapshot import assert_snapshot

OPTIONAL = "{{- if .Values.a }}\n" + rule("deployments", "delete", group="apps") + "{{- end }}\n"
RULES = rule("pods", "get", "list", "patch") + rule("nodes", "get") + OPTIONAL + BINDINGS
RULES += rule("services", "get", "list") + rule("configmaps", "get")
FILES = operator(f"{role(RULES)}---\n{WORKER}", binds=True)
NEW = "chart/templates/role-workload.yaml"


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    write(tmp_path, FILES)

    def command(*arguments):
        status = main(["fix", "--repo", str(tmp_path), *arguments])
        return status, "".join(capsys.readouterr())

    return command


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("form", "name"), [("text", "dry-run.txt"), ("markdown", "dry-run.md")])
def test_a_dry_run_prints_the_table_and_the_diff_and_writes_nothing(run, tmp_path, form, name):
    before = contents(tmp_path)
    status, printed = run("--dry-run", "--format", form)
    assert (status, contents(tmp_path)) == (0, before)
    assert_snapshot(f"fix/{name}", printed)


def test_what_a_dry_run_prints_can_be_piped_to_git(run, tmp_path):
    subprocess.run(["git", "apply"], input=run("--dry-run")[1].encode(), cwd=tmp_path, check=True)
    assert run()[1].startswith("RBAC fix: nothing to change.")


def test_files_are_written_with_their_modes_and_a_second_run_changes_nothing(run, tmp_path):
    (tmp_path / TEMPLATE).chmod(0o750)
    status, printed = run("--format", "json")
    report, after = json.loads(printed), contents(tmp_path)
    assert (status, report["written"], report["files"]) == (0, True, [NEW, TEMPLATE])
    assert sorted((one["change"], one["verb"]) for one in report["changes"]) == [
        ("added", "bind"),
        ("removed", "get"),
        ("removed", "patch"),
    ]
    assert (tmp_path / TEMPLATE).stat().st_mode & 0o777 == 0o750
    assert set(after) == {tmp_path / path for path in (*FILES, NEW)}
    assert (run()[0], contents(tmp_path)) == (0, after)


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (["--only", "split"], "1 role moved, in 2 files."),
        (["--only", "remove"], "2 permissions removed, 1 `bind` permission added, in 1 file."),
        (["--only", "split,comment"], "4 rules commented, 1 role moved, in 2 files."),
        (["--only", "split", "--only", "comment"], "4 rules commented, 1 role moved, in 2 files."),
        (["chart/values.yaml"], "nothing to change."),
    ],
)
def test_steps_and_paths(run, arguments, verdict):
    assert run(*arguments)[1].startswith(f"RBAC fix: {verdict}")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--only", "tidy"], "--only: no step is called 'tidy'; choose remove, comment or split"),
        (["--no-evidence"], "--no-evidence: every step of `fix` rests on the source"),
        (["charts"], "charts: no such file or folder in the repository"),
    ],
)
def test_a_wrong_call(run, arguments, error):
    assert run(*arguments) == (2, f"rbac-bot: {error}\n")


def test_a_link_within_the_tree_stays_a_link(run, tmp_path):
    write(tmp_path, {"chart/files/role.tpl": role(RULES), TEMPLATE: Link("../files/role.tpl")})
    assert run()[0] == 0
    assert (tmp_path / TEMPLATE).is_symlink()
    assert "# Read ConfigMaps" in (tmp_path / TEMPLATE).read_text()


def test_an_ignored_file_is_not_overwritten(run, tmp_path):
    write(tmp_path, {".gitignore": NEW, NEW: "# Mine.\n"})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    before = contents(tmp_path / "chart")
    status, printed = run()
    assert (status, contents(tmp_path / "chart")) == (1, before)
    assert "exists already" in printed


@pytest.mark.parametrize("path", ["link/a.yaml", "link/new.yaml", "../outside/a.yaml"])
def test_nothing_is_written_through_a_link_or_outside_the_tree(tmp_path, path):
    write(tmp_path, {"outside/a.yaml": "old", "repo/a.yaml": "old", "repo/link": Link("../outside")})
    before = contents(tmp_path)
    with pytest.raises(Unsafe, match="link"):
        write_files(tmp_path / "repo", read_folder(tmp_path / "repo", SOURCE), {"a.yaml": b"new", path: b"new"})
    assert contents(tmp_path) == before


def test_a_file_that_was_saved_meanwhile_is_not_overwritten(tmp_path):
    planned_on = read_folder(write(tmp_path, {"a.yaml": "old"}), SOURCE)
    write(tmp_path, {"a.yaml": "newer"})
    with pytest.raises(Unsafe, match="has changed since it was read"):
        write_files(tmp_path, planned_on, {"a.yaml": b"new"})


def test_a_failure_halfway_undoes_what_was_written(tmp_path, monkeypatch):
    before, replace = contents(write(tmp_path, {"a.yaml": "a", "c.yaml": "c", "d.yaml": "d"})), os.replace

    def full_disk(source, target):
        if target.name == "d.yaml":
            raise OSError("No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_files(
            tmp_path, read_folder(tmp_path, SOURCE), {"a.yaml": b"1", "b.yaml": b"2", "c.yaml": None, "d.yaml": b"4"}
        )
    assert contents(tmp_path) == before


@pytest.mark.parametrize("nth", [1, 2])
def test_ctrl_c_after_any_write_and_again_while_it_is_undone_leaves_every_file_as_it_was(
    run, tmp_path, monkeypatch, nth
):
    before, replace, replaced = contents(tmp_path), os.replace, []

    def interrupted(source, target):
        replace(source, target)
        replaced.append(target)
        if len(replaced) >= nth:
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    monkeypatch.setattr(os, "replace", interrupted)
    try:
        assert run()[0] == 130
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (len(replaced), contents(tmp_path), list(tmp_path.rglob(".rbac-bot-*"))) == (3, before, [])


def test_a_process_that_is_told_to_end_halfway_leaves_every_file_as_it_was(tmp_path):
    before = contents(write(tmp_path, FILES))
    program = """
import os, signal, sys
from bot.cli import main
replace = os.replace
os.replace = lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGTERM))
main(["fix", "--repo", sys.argv[1]])
"""
    ended = subprocess.run([sys.executable, "-c", program, tmp_path], check=False)
    assert (ended.returncode, contents(tmp_path)) == (-signal.SIGTERM, before)
