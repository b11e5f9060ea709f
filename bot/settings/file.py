"""Reads `.github/rbac-bot.yml` into `Settings`."""

import posixpath
from typing import NamedTuple, cast

import yaml

from bot.base.limits import Unreadable
from bot.base.prose import code, series
from bot.base.spelling import nearest
from bot.inputs.yaml.nodes import compose, pairs
from bot.model.charts import is_source
from bot.settings.exemption import Exemption
from bot.settings.fields import FieldReader, entries_of, is_empty
from bot.settings.keys import (
    ACCEPTABLE,
    CHECK_NAMES,
    COMMENTS,
    EXCEPTION_KEYS,
    EXPLANATIONS,
    FAIL_ON,
    KEYS,
    LEVELS,
    ONLY_EXCEPTIONS,
    REQUIRED_EXCEPTION_KEYS,
)
from bot.settings.policy import Comments, Settings
from bot.trees.tree import Tree

SETTINGS_PATH = ".github/rbac-bot.yml"
MISNAMED_PATH = ".github/rbac-bot.yaml"
_MOST_PROBLEMS = 20
_SYNTAX = "Indent with spaces, and quote text that starts with `*` or holds a colon."


class GivenFile(NamedTuple):
    """Settings that stand in for the repository's. Their paths still start at the repository's root."""

    name: str
    text: str


def read_settings(tree: Tree, given: GivenFile | None = None) -> Settings:
    """A file with a mistake counts for nothing: half of an exception could accept more than was meant."""
    reader = _Reader(tree)
    settings = Settings()
    name = given.name if given else SETTINGS_PATH
    if given or SETTINGS_PATH in tree.entries:
        try:
            written = given.text if given else tree.text(SETTINGS_PATH)
            # Text that is copied from a web page brings no-break spaces.
            settings = reader.settings(compose(written.replace("\xa0", " ")))
        except Unreadable as error:
            reader.fields.problems.append((error.line, f"The file cannot be read: {error}. {_SYNTAX}"))
    elif MISNAMED_PATH in tree.entries:
        return Settings(problems=(f"{code(MISNAMED_PATH)} is not read. Rename it to {code(SETTINGS_PATH)}.",))
    if not reader.fields.problems:
        return settings
    found = sorted(dict.fromkeys(reader.fields.problems), key=lambda problem: problem[0])[:_MOST_PROBLEMS]
    messages = [f"{code(f'{name}:{line}')}: {text}" for line, text in found]
    return Settings(problems=(*messages, "The default settings apply until that is fixed."))


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.fields = FieldReader()

    def settings(self, documents: list[yaml.Node]) -> Settings:
        written = [document for document in documents if not is_empty(document)]
        for other in written[1:]:
            self.fields.refuse(other, "This is a second YAML document. Remove the `---` above it.")
        given = self.fields.mapping(written[0] if written else None, "The file", "setting", KEYS)
        checks = self.fields.mapping(given.get("checks"), "`checks`", "check", CHECK_NAMES)
        return Settings(
            levels=tuple((check, self.level(check, node)) for check, node in checks.items()),
            ignore=tuple(self.fields.path(node, "ignore") for node in entries_of(given.get("ignore"))),
            values=tuple(self.values_file(node) for node in entries_of(given.get("values"))),
            programs=self.programs(given.get("programs")),
            chart_sources=tuple(self.chart_source(node) for node in entries_of(given.get("chart-sources"))),
            explanations=self.fields.choice(given.get("explanations"), "explanations", EXPLANATIONS)
            or Settings.explanations,
            fail_on=self.fields.choice(given.get("fail-on"), "fail-on", FAIL_ON) or Settings.fail_on,
            fail_on_unchecked=self.fields.flag(given.get("fail-on-unchecked"), "fail-on-unchecked"),
            comments=cast(
                Comments, self.fields.choice(given.get("comments"), "comments", COMMENTS) or Settings.comments
            ),
            accept=tuple(self.fields.choice(node, "accept", ACCEPTABLE) for node in entries_of(given.get("accept"))),
            exceptions=tuple(self.exception(node) for node in entries_of(given.get("exceptions"))),
        )

    def level(self, check: str, node: yaml.Node) -> str:
        if check in ONLY_EXCEPTIONS:
            self.fields.refuse(node, f"{code(check)} cannot be changed. Name the role and a reason under `exceptions`.")
            return ""
        return self.fields.choice(node, check, LEVELS)

    def exception(self, node: yaml.Node) -> Exemption:
        before = len(self.fields.problems)
        given = self.fields.mapping(node, "An exception", "key of an exception", EXCEPTION_KEYS)
        missing = [key for key in REQUIRED_EXCEPTION_KEYS if key not in given]
        if missing and len(self.fields.problems) == before:
            self.fields.refuse(node, f"This exception must give its {series(map(code, missing))}.")
        role = self.fields.text(given.get("role"), "role")
        if role and not role.strip("*?"):
            self.fields.refuse(given["role"], "This accepts every role. Name one, as in `*-operator`.")
        resources, verbs, subjects = (self.fields.words(given.get(key), key) for key in ("resource", "verb", "subject"))
        check = self.fields.choice(given.get("check"), "check", CHECK_NAMES)
        return Exemption(check, role, self.fields.text(given.get("reason"), "reason"), resources, verbs, subjects)

    def programs(self, node: yaml.Node | None) -> tuple[tuple[str, str | None], ...]:
        if node is None or is_empty(node):
            return ()
        if not isinstance(node, yaml.MappingNode):
            self.fields.refuse(node, "`programs` must hold `container: folder` lines, such as `manager: cmd/operator`.")
            return ()
        given = self.fields.mapping(node, "`programs`", "container", pairs(node))
        return tuple((container, self.program_folder(container, value)) for container, value in given.items())

    def program_folder(self, container: str, node: yaml.Node) -> str | None:
        """Return None for `none`, and "" for the repository's root."""
        if isinstance(node, yaml.ScalarNode) and node.value.lower() == "none":
            return None
        if isinstance(node, yaml.ScalarNode) and node.value in (".", "./", "/"):
            return ""
        path = self.fields.path(node, container)
        if path and path not in self.tree.entries and not self.tree.below(path):
            folders = {posixpath.dirname(other) for other in self.tree.paths if other.endswith((".go", ".rs"))}
            near = nearest(path, sorted(folders)[:2000])
            advice = f"Did you mean {code(near)}?" if near else "Give its path from the repository's root, or `none`."
            self.fields.refuse(node, f"The folder {code(path)} does not exist. {advice}")
        return path

    def chart_source(self, node: yaml.Node) -> str:
        source = self.fields.text(node, "chart-sources")
        if source and not is_source(source):
            example = "`https://charts.example.com` or `oci://registry.example.com/team`"
            self.fields.refuse(node, f"A chart source is an address such as {example}, with no login, query or `*`.")
        return source

    def values_file(self, node: yaml.Node) -> str:
        path = self.fields.path(node, "values")
        if path and self.tree.resolve(path) not in self.tree.entries:
            name = posixpath.basename(path)
            files = [other for other in self.tree.paths if other.endswith((".yaml", ".yml", ".json"))]
            near = next((other for other in files if other.endswith(f"/{name}")), None) or nearest(path, files[:2000])
            advice = f"Did you mean {code(near)}?" if near else "Give its path from the repository's root."
            self.fields.refuse(node, f"The values file {code(path)} does not exist. {advice}")
        return path
