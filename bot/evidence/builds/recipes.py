"""What the commands of a Makefile build."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.evidence.builds import shell
from bot.evidence.builds.mains import Mains, default_name, within
from bot.evidence.builds.makefile import Makefile
from bot.evidence.builds.model import UNKNOWN, Alias, Binary, Builds, ImageBuild, image_name
from bot.evidence.builds.releasers import ko_image
from bot.evidence.builds.scripts import Scripts
from bot.model.needs import Program
from bot.trees.tree import Tree

_PLATFORM = re.compile(rf"-(?:amd64|arm64|{re.escape(UNKNOWN)})$")


def read_makefile(tree: Tree, path: str, mains: Mains, builds: Builds, scripts: Scripts) -> None:
    """Add what its recipes build to `builds`."""
    makefile, home = Makefile(tree, path), posixpath.dirname(path)
    exported = {"KO_DOCKER_REPO": makefile.value("KO_DOCKER_REPO")}
    for script in dict.fromkeys(makefile.scripts()):
        piped = ""
        for command in scripts.commands(script, exported):
            folder = within(home, command.folder)
            if call := shell.go_build(command):
                programs = _programs(call, within(folder, call.last("C")), mains)
                builds.binaries += [Binary(name, program, home) for name, program in go_outputs(call, programs)]
            elif call := shell.docker_build(command):
                builds.image_builds += _image_builds(call, folder, piped)
            elif call := shell.ko_build(command):
                repository = command.variables["KO_DOCKER_REPO"] if "bare" in call.options else ""
                builds.images += [ko_image(program, path, [repository]) for program in _programs(call, folder, mains)]
            for written, built in shell.set_images(command):
                builds.aliases.append(Alias(image_name(written), image_name(built), folder))
            piped = command.words[-1] if command.words[0] == "cat" else ""


def go_targets(call: shell.Call) -> list[str]:
    """Return the packages or files to build. An unknown word may be either an option or a package."""
    if not call.operands:
        return ["."]
    return [operand for operand in call.operands if operand != UNKNOWN]


def go_outputs(call: shell.Call, programs: Sequence[Program]) -> Iterator[tuple[str, str]]:
    """Yield the file name of each binary that `go build` writes, with its program."""
    output = call.last("o")
    for program in programs:
        if output and not output.endswith(("/", ".")) and len(programs) == 1:
            yield posixpath.basename(output), program.entry.path
        elif files := [operand for operand in call.operands if operand.endswith(".go")]:
            yield posixpath.basename(files[0]).removesuffix(".go"), program.entry.path
        else:
            yield default_name(program.import_path), program.entry.path


def _programs(call: shell.Call, folder: str, mains: Mains) -> list[Program]:
    found: dict[str, Program] = {}
    for target in go_targets(call):
        found.update((program.entry.path, program) for program in mains.built_from(target, folder))
    return list(found.values())


def _image_builds(call: shell.Call, folder: str, piped: str) -> Iterator[ImageBuild]:
    """Yield the build, if the call says where its Dockerfile is. `piped` is the file that `--file -` reads."""
    contexts = [within(folder, operand) for operand in call.operands if UNKNOWN not in operand]
    context = contexts[-1] if contexts else None
    if file := call.last("f", "file"):
        dockerfile = within(folder, piped if file == "-" else file)
    elif context is not None:
        dockerfile = within(context, "Dockerfile")
    else:
        return
    arguments = [given.partition("=") for given in call.all("build-arg") if "=" in given]
    tagged = [image_name(tag) for tag in call.all("t", "tag")]
    # Images that are built for one platform each are published under their common name.
    names = tuple(dict.fromkeys([*tagged, *(_PLATFORM.sub("", name) for name in tagged)]))
    yield ImageBuild(
        dockerfile, names, context, call.last("target"), tuple((name, value) for name, _, value in arguments)
    )
