"""What a team has decided in `.github/rbac-bot.yml`. settings.schema.json describes the same for editors."""

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, cast

import yaml

from bot.base.limits import Unreadable
from bot.base.prose import code, series
from bot.base.spelling import nearest
from bot.inputs.yaml.nodes import compose, pairs
from bot.model.findings import SEVERITIES, Finding, Severity
from bot.model.rbac import Grant
from bot.model.wording import summary
from bot.trees.tree import Tree

SETTINGS_PATH = ".github/rbac-bot.yml"
ONLY_EXCEPTIONS = ("impersonation", "admin-binding")
CHECKS = (
    *ONLY_EXCEPTIONS,
    "undocumented-rule",
    "unexplained-addition",
    "wildcard",
    "escalation",
    "sensitive-access",
    "ineffective-rule",
    "dangling-reference",
    "unused-permission",
    "missing-permission",
    "conditional-permission",
    "missing-bind",
    "stale-comment",
    "mixed-roles",
)
KEYS = ("checks", "ignore", "values", "fail-on", "comments", "exceptions")
EXCEPTION_KEYS = ("check", "role", "reason", "resource", "verb", "subject")
LEVELS = (*SEVERITIES, "off")
FAIL_ON = (*SEVERITIES, "never")
COMMENTS = ("inline", "summary", "none")
_MOST_PROBLEMS = 20
_SYNTAX = "Indent with spaces, and quote text that starts with `*` or holds a colon."

Comments = Literal["inline", "summary", "none"]


@dataclass(frozen=True)
class Exemption:
    """One entry of `exceptions`. An empty tuple narrows nothing."""

    check: str
    role: str
    reason: str
    resources: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()

    def concerns(self, finding: Finding) -> bool:
        if finding.check != self.check or not finding.role or not _named(finding.role.name, self.role):
            return False
        subject = finding.subject
        return not self.subjects or (subject is not None and any(_named(subject.name, s) for s in self.subjects))

    def covers(self, grant: Grant | None) -> bool:
        """None stands for a finding with no grants. A `*` here is the `*` of the rule, not a pattern."""
        if grant is None:
            return not (self.resources or self.verbs)
        resource = not self.resources or grant.resource in self.resources or grant.target in self.resources
        return resource and (not self.verbs or grant.verb in self.verbs)


@dataclass(frozen=True)
class Settings:
    levels: tuple[tuple[str, str], ...] = ()  # a check, and its severity or "off"
    ignore: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    fail_on: str = "warning"
    comments: Comments = "inline"
    exceptions: tuple[Exemption, ...] = ()
    problems: tuple[str, ...] = ()  # with any, all else is at its default, and the last one says so

    def ignores(self, path: str) -> bool:
        """A pattern names a file or a folder from the repository's root. Its `*` also matches `/`."""
        return any(
            fnmatchcase(f"/{path}/", f"/{form}/*")
            for pattern in self.ignore
            for form in (pattern, pattern.replace("**/", ""))
        )

    def apply(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
        """The findings that stand, and those that an exception accepts."""
        kept, accepted, levels = [], [], dict(self.levels)
        for finding in findings:
            level = levels.get(finding.check, finding.severity)
            if level == "off" or self.ignores(finding.place.path):
                continue
            finding = replace(finding, severity=cast(Severity, level))
            reasons = self._reasons(finding)
            covered = tuple(grant for grant in reasons if grant)
            rest = tuple(grant for grant in finding.grants if grant not in reasons)
            if reasons:
                accepted.append(replace(finding, grants=covered, accepted=" ".join(dict.fromkeys(reasons.values()))))
            if reasons and rest:
                detail = f"{finding.detail} An exception accepts {summary(covered)}, but not {summary(rest)}."
                kept.append(replace(finding, grants=rest, detail=detail))
            elif not reasons:
                kept.append(finding)
        return kept, accepted

    def _reasons(self, finding: Finding) -> dict[Grant | None, str]:
        """Grant by grant, so that a new verb is not accepted with an old one."""
        candidates = [exception for exception in self.exceptions if exception.concerns(finding)]
        grants = finding.grants or (None,)
        return {grant: one.reason for grant in grants for one in reversed(candidates) if one.covers(grant)}


def _named(name: str, pattern: str) -> bool:
    """A chart's names start with a release's, which is `release` here and something else on the team's cluster."""
    return any(form == pattern or fnmatchcase(form, pattern) for form in (name, name.removeprefix("release-")))


def read_settings(tree: Tree) -> Settings:
    """A file with a mistake counts for nothing: half of an exception could accept more than was meant."""
    reader = _Reader(tree)
    settings = Settings()
    if SETTINGS_PATH in tree.entries:
        try:
            # Text that is copied from a web page brings no-break spaces.
            settings = reader.settings(compose(tree.text(SETTINGS_PATH).replace("\xa0", " ")))
        except Unreadable as error:
            reader.problems.append((error.line, f"The file cannot be read: {error}. {_SYNTAX}"))
    elif (misnamed := SETTINGS_PATH.replace(".yml", ".yaml")) in tree.entries:
        return Settings(problems=(f"{code(misnamed)} is not read. Rename it to {code(SETTINGS_PATH)}.",))
    if not reader.problems:
        return settings
    found = sorted(dict.fromkeys(reader.problems), key=lambda problem: problem[0])[:_MOST_PROBLEMS]
    messages = [f"{code(f'{SETTINGS_PATH}:{line}')}: {text}" for line, text in found]
    return Settings(problems=(*messages, "The default settings apply until that is fixed."))


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.problems: list[tuple[int, str]] = []

    def settings(self, documents: list[yaml.Node]) -> Settings:
        written = [document for document in documents if not _empty(document)]
        for other in written[1:]:
            self.refuse(other, "This is a second YAML document. Remove the `---` above it.")
        fields = self.mapping(written[0] if written else None, "The file", "setting", KEYS)
        checks = self.mapping(fields.get("checks"), "`checks`", "check", CHECKS)
        return Settings(
            levels=tuple((check, self.level(check, node)) for check, node in checks.items()),
            ignore=tuple(self.path(node, "ignore") for node in _entries(fields.get("ignore"))),
            values=tuple(self.values_file(node) for node in _entries(fields.get("values"))),
            fail_on=self.choice(fields.get("fail-on"), "fail-on", FAIL_ON) or Settings.fail_on,
            comments=cast(Comments, self.choice(fields.get("comments"), "comments", COMMENTS) or Settings.comments),
            exceptions=tuple(self.exception(node) for node in _entries(fields.get("exceptions"))),
        )

    def level(self, check: str, node: yaml.Node) -> str:
        if check in ONLY_EXCEPTIONS:
            self.refuse(node, f"{code(check)} cannot be changed. Name the role and a reason under `exceptions`.")
            return ""
        return self.choice(node, check, LEVELS)

    def exception(self, node: yaml.Node) -> Exemption:
        before = len(self.problems)
        fields = self.mapping(node, "An exception", "key of an exception", EXCEPTION_KEYS)
        missing = [key for key in ("check", "role", "reason") if key not in fields]
        if missing and len(self.problems) == before:
            self.refuse(node, f"This exception must give its {series(map(code, missing))}.")
        role = self.text(fields.get("role"), "role")
        if role and not role.strip("*?"):
            self.refuse(fields["role"], "This accepts every role. Name one, as in `*-operator`.")
        resources, verbs, subjects = (self.words(fields.get(key), key) for key in ("resource", "verb", "subject"))
        check = self.choice(fields.get("check"), "check", CHECKS)
        return Exemption(check, role, self.text(fields.get("reason"), "reason"), resources, verbs, subjects)

    def values_file(self, node: yaml.Node) -> str:
        path = self.path(node, "values")
        if path and self.tree.resolve(path) not in self.tree.entries:
            name = posixpath.basename(path)
            files = [other for other in self.tree.paths if other.endswith((".yaml", ".yml", ".json"))]
            near = next((other for other in files if other.endswith(f"/{name}")), None) or nearest(path, files[:2000])
            advice = f"Did you mean {code(near)}?" if near else "Give its path from the repository's root."
            self.refuse(node, f"The values file {code(path)} does not exist. {advice}")
        return path

    def path(self, node: yaml.Node, key: str) -> str:
        written = self.text(node, key)
        path = posixpath.normpath(written.replace("\\", "/")).strip("/") if written else ""
        if written and (written.startswith("!") or path.split("/")[0] in ("", ".", "..")):
            self.refuse(node, f"{code(written)} is not a path below the repository's root. Write one like `deploy/ci`.")
            return ""
        return path

    def mapping(self, node: yaml.Node | None, owner: str, noun: str, keys: Collection[str]) -> dict[str, yaml.Node]:
        if node is None or _empty(node):
            return {}
        if not isinstance(node, yaml.MappingNode):
            self.refuse(node, f"{owner} must hold `key: value` lines, with keys such as {_options(keys, 3)}.")
            return {}
        seen: set[str] = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.refuse(key, f"A {noun} must be one word. Use {_options(keys)}.")
            elif key.value in seen:
                self.refuse(key, f"{code(key.value)} is given twice. Merge the two.")
            else:
                seen.add(key.value)
        fields = pairs(node)
        for name, (key, _) in fields.items():
            if name not in keys:
                self.refuse(key, f"{code(name)} is not a {noun}. {_suggestion(name, keys)}")
        return {name: value for name, (_, value) in fields.items() if name in keys}

    def choice(self, node: yaml.Node | None, key: str, options: Collection[str]) -> str:
        if node is None:
            return ""
        if not isinstance(node, yaml.ScalarNode) or _empty(node):
            self.refuse(node, f"{code(key)} needs one value. Use {_options(options)}.")
            return ""
        if node.value not in options:
            self.refuse(node, f"{code(node.value)} is not a value of {code(key)}. {_suggestion(node.value, options)}")
        return str(node.value)

    def words(self, node: yaml.Node | None, key: str) -> tuple[str, ...]:
        entries = _entries(node)
        if node is not None and not entries:
            self.refuse(node, f"{code(key)} is empty. Fill it in, or remove it to accept any.")
        return tuple(self.text(entry, key) for entry in entries)

    def text(self, node: yaml.Node | None, key: str) -> str:
        if node is None:
            return ""
        if not isinstance(node, yaml.ScalarNode):
            self.refuse(node, f"{code(key)} needs text here. If the text holds a colon or a bracket, quote it.")
            return ""
        if _empty(node):
            self.refuse(node, f"{code(key)} is empty. Fill it in.")
            return ""
        return " ".join(node.value.split())

    def refuse(self, node: yaml.Node, message: str) -> None:
        self.problems.append((node.start_mark.line + 1, message))


def _empty(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and (node.tag.endswith(":null") or not node.value.strip())


def _entries(node: yaml.Node | None) -> list[yaml.Node]:
    """A single entry may stand for a list of one."""
    if node is None or _empty(node):
        return []
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _options(options: Iterable[str], most: int = 20) -> str:
    return series(map(code, list(options)[:most]), "or", most)


def _suggestion(word: str, options: Collection[str]) -> str:
    near = nearest(word.lower(), options)
    return f"Did you mean {code(near)}?" if near else f"Use {_options(options)}."
