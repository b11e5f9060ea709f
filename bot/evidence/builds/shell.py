"""The commands of a recipe or a `RUN`, and what `go`, `docker`, `ko` and `kustomize` are asked to do in them."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.evidence.builds.model import UNKNOWN

# `shlex` cannot tell a quoted `;` from a bare one, and refuses the unbalanced quotes that an unknown piece leaves.
_TOKEN = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s;&|()"'])+|[;&|()\n]""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]*)|[^{}]*)\})")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_KEYWORDS = frozenset({"then", "do", "else", "env", "export", "exec", "{"})
_COMMENT = re.compile(r"^[ \t]*#.*\n?", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t]*\n\s*")
_LONGEST_VALUE = 4096
_NESTING = 3  # of `${A:-${B}}`, and of `$(a $(b))`

_GO_OPTIONS = frozenset(
    [
        "o",
        "C",
        "p",
        "asmflags",
        "buildmode",
        "compiler",
        "covermode",
        "coverpkg",
        "gccgoflags",
        "gcflags",
        "installsuffix",
        "ldflags",
        "mod",
        "modfile",
        "overlay",
        "pgo",
        "pkgdir",
        "tags",
        "toolexec",
    ]
)
_DOCKER_OPTIONS = frozenset(
    [
        "t",
        "tag",
        "f",
        "file",
        "target",
        "build-arg",
        "build-context",
        "platform",
        "label",
        "annotation",
        "o",
        "output",
        "builder",
        "cache-from",
        "cache-to",
        "progress",
        "secret",
        "ssh",
        "network",
        "iidfile",
        "metadata-file",
    ]
)
_KO_OPTIONS = frozenset(
    ["t", "tags", "platform", "sbom", "sbom-dir", "image-label", "image-refs", "oci-layout-path", "tarball"]
)
_GO_TOOLS = frozenset({"go", "xx-go"})
_IMAGE_TOOLS = frozenset({"docker", "podman", "buildah", "nerdctl", "buildx", "docker-buildx", UNKNOWN})


class Command(NamedTuple):
    words: tuple[str, ...]
    folder: str  # where `cd` has led, from where the script began
    variables: dict[str, str]  # those of its script, which a `source` may add to


class Call(NamedTuple):
    """The arguments after a tool's subcommand."""

    options: Mapping[str, list[str]]
    operands: tuple[str, ...]

    def all(self, *names: str) -> list[str]:
        values: list[str] = []
        for name in names:
            values += self.options.get(name, ())
        return values

    def last(self, *names: str) -> str:
        return "".join(self.all(*names)[-1:])


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """Return the text with each `$NAME` and `${NAME:-default}` filled in."""

    def value(found: re.Match[str]) -> str:
        known = variables.get(found[1] or found[2])
        text = known or found[3] or (UNKNOWN if known is None else "")
        return text if len(text) <= _LONGEST_VALUE else UNKNOWN

    for _ in range(_NESTING):
        text = _VARIABLE.sub(value, text)
        if "${" not in text or len(text) > _LONGEST_VALUE:
            break
    return text


def logical_lines(text: str) -> str:
    """Return a script or a Dockerfile without its comment lines, and with continued lines joined."""
    return _CONTINUATION.sub(" ", _COMMENT.sub("", text))


def commands(script: str, variables: Mapping[str, str]) -> Iterator[Command]:
    """Yield each simple command, whatever test or loop it stands in."""
    return _commands(script, dict(variables), may_branch=False)


def script_commands(text: str, variables: dict[str, str]) -> Iterator[Command]:
    """Yield those of a whole file, which sets `variables`. One that it gives a second value is not known."""
    return _commands(logical_lines(text), variables, may_branch=True)


def _commands(script: str, known: dict[str, str], may_branch: bool) -> Iterator[Command]:
    folder, outer = "", []
    words: list[str] = []
    for _ in range(_NESTING):
        script = _SUBSTITUTION.sub(UNKNOWN, script)
    for token in [*_TOKEN.findall(script), ";"]:
        if token not in (";", "&", "|", "(", ")", "\n"):
            word = expanded(_QUOTED.sub(r"\1\2", token), known)
            if not words and (assignment := _ASSIGNMENT.fullmatch(word)):
                name, value = assignment.groups()
                known[name] = UNKNOWN if may_branch and (known.get(name) or value) != value else value
            elif words or word not in _KEYWORDS:
                words += word.split() if token.startswith("$") else [word]
            continue
        if len(words) == 2 and words[0] in ("cd", "pushd"):
            folder = posixpath.normpath(posixpath.join(folder, words[1]))[:_LONGEST_VALUE]
        elif words:
            yield Command(tuple(words), folder, known)
        words = []
        if token == "(":
            outer.append(folder)
        elif token == ")" and outer:
            folder = outer.pop()


def go_build(command: Command) -> Call | None:
    """A tool that is not known counts as `go` where it is given `build -o`."""
    call = _call(command.words, _GO_TOOLS, ("build", "install"), _GO_OPTIONS)
    if call is None and (unknown := _call(command.words, {UNKNOWN}, ("build",), _GO_OPTIONS)):
        return unknown if unknown.last("o") and "=" not in unknown.last("o") else None
    return call


def docker_build(command: Command) -> Call | None:
    call = _call(command.words, _IMAGE_TOOLS, ("build", "bud"), _DOCKER_OPTIONS)
    return call if call and call.all("t", "tag") else None


def ko_build(command: Command) -> Call | None:
    return _call(command.words, {"ko"}, ("build", "publish"), _KO_OPTIONS)


def set_images(command: Command) -> list[tuple[str, str]]:
    """Return each `old=new` of a `kustomize edit set image`."""
    if command.words[1:4] != ("edit", "set", "image"):
        return []
    return [(word.partition("=")[0], word.partition("=")[2]) for word in command.words[4:] if "=" in word]


def _call(words: Sequence[str], tools: Collection[str], verbs: Collection[str], valued: Collection[str]) -> Call | None:
    """`valued` are the options that take the next word."""
    if words[0] in ("echo", "printf") or words[0].startswith("#"):
        return None
    for index in range(1, len(words)):
        tool = re.sub(r"[-_]v?[\d.]+$", "", posixpath.basename(words[index - 1]))  # as in `bin/ko-v0.15.1`
        if words[index] in verbs and tool in tools:
            return _arguments(words[index + 1 :], valued)
    return None


def _arguments(words: Sequence[str], valued: Collection[str]) -> Call:
    options, operands = [], []
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        if word.startswith((">", "2>")):
            break
        if before.startswith("-") and before.lstrip("-") in valued:
            options.append((before.lstrip("-"), word))
        elif not word.startswith("-"):
            operands.append(word)
        elif word.lstrip("-") not in valued:
            name, _, value = word.lstrip("-").partition("=")
            options.append((name, value))
    by_name = grouped(options, lambda option: option[0])
    return Call({name: [value for _, value in given] for name, given in by_name.items()}, tuple(operands))
