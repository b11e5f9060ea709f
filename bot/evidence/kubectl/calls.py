"""The calls of kubectl that a container makes: on its command line, in inline scripts and in mounted ones."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.base.conditions import ALWAYS, Condition, both
from bot.base.grouping import grouped
from bot.evidence.kubectl import table
from bot.evidence.kubectl.shell import ANY_WORDS, Command, Shell, Word
from bot.model import cluster
from bot.model.scripts import UNKNOWN, ConfigFile, Launch, Script

SCRIPT_BYTES = 2**20  # for one container
SCRIPT_DEPTH = 10  # scripts that start scripts

_KUBERNETES_VARIABLE = re.compile(r"\$\(([A-Z_][A-Z0-9_]*)\)")
_WRAPPER_OPTION = re.compile(rf"-.*|\w+=.*|[\d.{UNKNOWN}…]+[smhd]?|\{{\}}|%|@", re.DOTALL)
_RUNS_ITS_ARGUMENT = re.compile(r"-[a-z]*c[a-z]*")


@dataclass(frozen=True)
class Call:
    command: Command  # its first word is `kubectl`
    condition: Condition
    sure: bool  # False where the container may never come to it, or may use other credentials
    active: bool  # the values in force render it


@dataclass
class Calls:
    """What was found in one container."""

    files: Mapping[str, list[Script]]  # the mounted ones, by path
    calls: list[Call] = field(default_factory=list)
    complete: bool = True  # nothing else runs there that could send a request


@dataclass(frozen=True)
class _Context:
    condition: Condition = ALWAYS
    sure: bool = True
    depth: int = 0
    active: bool = True


def find_calls(launch: Launch, image: str, config_files: Iterable[ConfigFile]) -> Calls:
    finder = _Finder(launch, _mounted_files(launch, config_files))
    for line in launch.command_lines:
        finder.command_line(line, image)
    finder.other_files()
    return finder.found


def _mounted_files(launch: Launch, config_files: Iterable[ConfigFile]) -> dict[str, list[Script]]:
    by_config_map = grouped(config_files, lambda file: file.config_map)
    files: dict[str, list[Script]] = {}
    for mount in launch.mounts:
        for file in by_config_map.get(mount.config_map, ()):
            if mount.key in (None, file.key):
                path = mount.path if mount.key else posixpath.join(mount.path, file.key)
                files.setdefault(posixpath.normpath(path), []).append(file.content)
    return files


class _Finder:
    def __init__(self, launch: Launch, files: Mapping[str, list[Script]]) -> None:
        self.found = Calls(files, complete=bool(launch.command_lines))
        self._environment = dict(launch.variables)
        self._read: set[tuple[Script, _Context]] = set()
        self._files_run: set[str] = set()
        self._bytes_left = SCRIPT_BYTES

    def command_line(self, line: Sequence[Script], image: str) -> None:
        words = [Word(self._as_kubelet_expands(word.text), word.origins[0], word) for word in line]
        if not words:
            return
        first = words[0].text
        starts_with_arguments = first.startswith("-") or any(name.split()[0] == first for name in table.COMMANDS)
        if starts_with_arguments and "kubectl" in image.rpartition("/")[2]:  # The image's entry point is kubectl.
            words.insert(0, Word("kubectl", words[0].origin))
        self._command(Command(tuple(words)), _Context(sure="KUBECONFIG" not in self._environment))

    def other_files(self) -> None:
        """A mounted script that no command names may still be run, by the image's entry point or a probe."""
        for path, scripts in self.found.files.items():
            for script in scripts:
                if path not in self._files_run and (path.endswith(".sh") or script.text.startswith("#!")):
                    self._file(script, _Context(sure=False))

    def _as_kubelet_expands(self, text: str) -> str:
        return _KUBERNETES_VARIABLE.sub(lambda found: self._environment.get(found[1], UNKNOWN), text)

    def _command(self, command: Command, context: _Context) -> None:
        words = _unwrapped(command.words)
        if not words:
            return
        name = posixpath.basename(words[0].text)
        if name == "kubectl":
            condition = both(context.condition, *(word.origin.condition for word in words))
            active = context.active and all(word.origin.active for word in words)
            self.found.calls.append(Call(replace(command, words=words), condition, context.sure, active))
            return
        origin = words[0].origin
        context = replace(
            context, condition=both(context.condition, origin.condition), active=context.active and origin.active
        )
        if name in cluster.SHELLS or words[0].text in (".", "source"):
            self._shell(words[1:], context)
        elif name in ("eval", "trap") and len(words) > 1:
            text = " ".join(word.text for word in (words[1:] if name == "eval" else words[1:2]))
            self._script(Script(text, (words[1].origin,)), context)
        elif not self._run_file(words[0].text, context) and name not in table.HARMLESS:
            self._other_program(words, context)

    def _other_program(self, words: Sequence[Word], context: _Context) -> None:
        """It may run the rest of its line, as `retry 3 kubectl …` does."""
        self.found.complete = False
        for index, word in enumerate(words):
            if word.text == "kubectl":
                self._command(Command(tuple(words[index:])), replace(context, sure=False))
                return

    def _shell(self, arguments: Sequence[Word], context: _Context) -> None:
        is_inline = False
        for before, word in zip([None, *arguments], arguments, strict=False):
            is_option_name = before is not None and re.fullmatch(r"[-+][a-z]*o", before.text)  # -o pipefail
            if re.fullmatch(r"[-+][\w-]+", word.text) or is_option_name:
                is_inline |= bool(_RUNS_ITS_ARGUMENT.fullmatch(word.text))
            elif is_inline:
                self._script(word.script or Script(word.text, (word.origin,)), context)
                return
            elif self._run_file(word.text, context):
                return
            else:
                break
        self.found.complete = False

    def _run_file(self, path: str, context: _Context) -> bool:
        """Read the mounted file at this path, and return whether there is one. The working folder is not known."""
        ending = "/" + posixpath.normpath(path).rpartition(UNKNOWN)[2].lstrip("/")
        if path.startswith("/") and UNKNOWN not in path:
            matches = [ending] if ending in self.found.files else []
        else:
            matches = [mounted for mounted in self.found.files if mounted.endswith(ending)]
        if len(matches) != 1:
            return False
        self._files_run.add(matches[0])
        for script in self.found.files[matches[0]]:
            self._file(script, context)
        return True

    def _file(self, script: Script, context: _Context) -> None:
        first_line = script.text.partition("\n")[0]
        if first_line.startswith("#!") and not re.search(r"\b(?:ba|a|da|k|z)?sh\b", first_line):
            self.found.complete = False
        else:
            self._script(script, context, shared=True)

    def _script(self, script: Script, context: _Context, *, shared: bool = False) -> None:
        """A `shared` script may serve several containers, which each take their own branch of it."""
        if (script, replace(context, depth=0)) in self._read:
            return
        self._read.add((script, replace(context, depth=0)))
        self._bytes_left -= len(script.text)
        if self._bytes_left < 0 or context.depth > SCRIPT_DEPTH:
            self.found.complete = False
            return
        shell = Shell(script, self._environment)
        commands = list(shell.commands())
        called = _called_functions(commands, shared)
        self.found.complete &= not shell.partly_read
        # A function of that name stands in for kubectl, and may change its arguments.
        trusted = context.sure and not shell.sets("KUBECONFIG") and "kubectl" not in shell.functions
        for command in commands:
            sure = trusted and command.function in called and not (shared and command.branch)
            inner = replace(context, sure=sure, depth=context.depth + 1)
            name = command.words[0].text
            if name == "kubectl" or name not in shell.functions:
                self._command(command, inner)
            elif any(word.text == "kubectl" for word in command.words):
                self._other_program(command.words, inner)


def _called_functions(commands: Sequence[Command], shared: bool) -> set[str | None]:
    """Return the functions that the script's top level, which is None, is sure to reach."""
    by_function = grouped(commands, lambda command: command.function)
    reached: list[str | None] = [None]
    unreached = set(by_function) - {None}
    for function in reached:
        for command in by_function.get(function, ()):
            name = command.words[0].text
            if name in unreached and not (shared and command.branch):
                unreached.remove(name)
                reached.append(name)
    return set(reached)


def _unwrapped(words: tuple[Word, ...]) -> tuple[Word, ...]:
    """Return the command that `timeout 60 …` or `xargs …` starts."""
    start, added = 0, []
    while start < len(words) and (wrapper := posixpath.basename(words[start].text)) in table.WRAPPERS:
        if wrapper == "command" and [word.text for word in words[start + 1 : start + 2]] == ["-v"]:
            return ()
        if wrapper == "xargs":
            added = [Word(ANY_WORDS, words[start].origin)]
        start += 1
        while start < len(words) - 1 and _WRAPPER_OPTION.fullmatch(words[start].text):
            start += 1
    if start == len(words):
        return ()
    if added:
        return (*(word._replace(text=word.text.replace("{}", UNKNOWN)) for word in words[start:]), *added)
    return words[start:]
