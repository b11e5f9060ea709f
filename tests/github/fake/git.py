"""The git repository behind a fake one. Patches, merge bases and tarballs are git's own."""

import os
import subprocess
import tempfile
from functools import cache

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "test", "EMAIL": "test@example.com", "DATE": "2024-05-01T12:00:00Z"}.items()
}
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


class Link(str):
    """As a file's content: a symlink to this target."""


class Git:
    def __init__(self, folder):
        self.folder = folder
        if not folder.exists():
            folder.mkdir()
            self.run("init", "--bare", "--template=")
        self.read = cache(self.run)  # for questions about fixed hashes

    def run(self, *arguments, stdin=b"", **environment):
        command = ["git", "--git-dir", self.folder, *arguments]
        return subprocess.run(
            command, input=stdin, env=ENVIRONMENT | environment, capture_output=True, check=True
        ).stdout

    def word(self, *arguments, **options):
        return self.run(*arguments, **options).decode().strip()

    def store(self, content):
        return self.word(
            "hash-object", "-w", "--stdin", stdin=content.encode() if isinstance(content, str) else content
        )

    def write_tree(self, base, rows):
        """`rows` are (mode, blob, path). No blob deletes the path."""
        lines = "".join(f"{mode if blob else 0} {blob or '0' * 40}\t{path}\0" for mode, blob, path in rows)
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            if base:
                self.run("read-tree", base, **index)
            self.run("update-index", "-z", "--index-info", stdin=lines.encode(), **index)
            return self.word("write-tree", **index)

    def commit(self, parent, files, message="Change"):
        blobs = {content: self.store(content) for content in set(files.values()) - {None}}
        rows = [
            ("120000" if isinstance(text, Link) else "100644", blobs.get(text), path) for path, text in files.items()
        ]
        return self.word(
            "commit-tree", self.write_tree(parent, rows), *(["-p", parent] if parent else []), "-m", message
        )

    def text(self, commit, path):
        return self.read("cat-file", "blob", f"{commit}:{path}").decode()

    def merge_base(self, base, head):
        return self.read("merge-base", base, head).decode().strip()

    def rows(self, tree, recursive):
        for row in self.read("ls-tree", "-zl", *(["-rt"] if recursive else []), tree).decode().split("\0")[:-1]:
            about, _, path = row.partition("\t")
            mode, kind, sha, size = about.split()
            yield {"path": path, "mode": mode, "type": kind, "sha": sha} | ({"size": int(size)} if size != "-" else {})

    def files(self, base, head):
        """As GitHub lists them: a patch has no file header, and a binary file or a pure rename has no patch."""
        fields = iter(self.read("diff", "-M", "-z", "--name-status", base, head).decode().split("\0")[:-1])
        patches = ("\n" + self.read("diff", "-M", base, head).decode(errors="replace")).split("\ndiff --git ")[1:]
        for status, patch in zip(fields, patches, strict=True):
            file = {"status": STATUSES[status[0]]}
            if status[0] == "R":
                file["previous_filename"] = next(fields)
            file["filename"] = next(fields)
            if "\n@@" in patch:
                file["patch"] = patch[patch.index("\n@@") + 1 :].removesuffix("\n")
            yield file
