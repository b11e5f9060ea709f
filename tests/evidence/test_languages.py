"""Which languages a repository has, and which of its files their readers may ask for."""

import subprocess
import sys

import pytest

from bot.evidence.languages import SOURCE, languages_of
from bot.trees.tree import Entry, Tree


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["go.mod", "agent/Cargo.toml"], ["Rust", "Go"]),
        (["tools/go.mod"], ["Go"]),
        (["vendor/kit/go.mod", "cargo.mod", "main.go"], []),
    ],
)
def test_a_build_file_shows_its_language(paths, names):
    tree = Tree({path: Entry("0", 1) for path in paths}, {})
    assert [language.name for language in languages_of(tree)] == names


def test_the_paths_that_count_as_source():
    source = ["a/main.go", "src/lib.rs", "go.mod", "a/Cargo.toml", "Cargo.lock", "Dockerfile.ubi", "a/Containerfile"]
    other = ["go.sum", "cargo.mod", "main.go.txt", "Dockerfiles/notes", "rustfmt.toml"]
    assert [path for path in source + other if SOURCE.search(path)] == source


def test_no_grammar_is_imported_until_a_program_is_read():
    script = "import sys, bot.evidence.source; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
