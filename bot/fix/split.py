"""The `split` step: the roles of the operator's workloads move to a file of their own."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.fix.edits import Edit, Left, about
from bot.fix.reading import Reading
from bot.fix.template import Action, Line, Splice, Template, Unsafe
from bot.inputs.yaml.comments import LICENCE_WORDS
from bot.inputs.yaml.documents import SEPARATOR
from bot.model.rbac import Place, Role

_VARIABLE = re.compile(r"\$\w+")
_MUTATION = re.compile(r"\b(?:set|unset|merge|mergeOverwrite|mustMerge\w*)\s")
_KUSTOMIZATION = re.compile(r"(?:^|/)kustomization\.ya?ml$")
_LISTED = re.compile(r"""^( *- +["']?)([^\s"'#]+)(["']?)[ \t]*(?:#.*)?\r?\n""", re.MULTILINE)


def splits(reading: Reading) -> Iterator[Edit | Left]:
    """Yield an edit for each file that mixes the operator's roles with its workloads', or why there is none."""
    taken = set(reading.tree.entries)
    for path, roles in grouped(reading.roles, lambda pair: pair[1].place.path).items():
        moving = [role for comparison, role in roles if role.ref in comparison.usage.workload_roles]
        staying = [role for c, role in roles if role.ref in c.usage.operator_roles and role not in moving]
        if not (moving and staying and reading.asks_for("mixed-roles", moving[0])) or path in reading.built:
            continue
        if readers := [other for other, build in reading.built.items() if path in build.sources]:
            yield about("split", moving[0], f"Move it by hand: {code(readers[0])} is built from this file.")
            continue
        target = _free_name(path, taken)
        taken.add(target)
        try:
            deletions, content = _moved(reading.file(moving[0].place), moving, staying)
            splices = {path: deletions, **dict(_listings(reading, path, target))}
        except Unsafe as cause:
            yield about("split", moving[0], f"Move it by hand: {cause}.")
        else:
            yield Edit(about("split", moving[0]), splices, {target: content})


def _free_name(path: str, taken: Collection[str]) -> str:
    """Return `NAME-workload.EXT`, with a number if that is taken."""
    stem, extension = posixpath.splitext(path)
    name, number = f"{stem}-workload{extension}", 1
    while name in taken:
        number += 1
        name = f"{stem}-workload-{number}{extension}"
    return name


def _moved(file: Template, moving: Sequence[Role], staying: Sequence[Role]) -> tuple[list[Splice], bytes]:
    """Return the deletions from the old file, and the content of the new one."""
    documents = sorted({_document(file, role.place) for role in moving})
    for role in staying:
        offset = file.lines[role.place.line - 1].start
        if any(start <= offset < end for start, end in documents):
            raise Unsafe("the same text yields the operator's role")
    separator = f"---{file.newline}"
    texts = [_in_context(file, start, end, separator) for start, end in documents]
    deletions = [Splice(start, end) for start, end in documents]
    for start, end in documents:
        deletions += [splice for splice in _separators(file, start, end) if splice not in deletions][:1]
    return deletions, (_licence(file) + "".join(texts)).encode(errors="surrogateescape")


def _is_separator(file: Template, line: Line) -> bool:
    return bool(SEPARATOR.match(file.masked, line.start))


def _document(file: Template, place: Place) -> tuple[int, int]:
    """Return the range of the document with this `kind` line, with its comment and each block that it cuts."""
    first = last = place.line - 1
    if file.lines[first].indent or not file.masked.startswith(("kind", '"kind', "'kind"), file.lines[first].start):
        raise Unsafe("it is not a document of its own")
    while first and not _is_separator(file, file.lines[first - 1]):
        first -= 1
    while last + 1 < len(file.lines) and not _is_separator(file, file.lines[last + 1]):
        last += 1
    body = [line for line in file.lines[first : last + 1] if line.kind in ("content", "print")]
    start, end = file.comment_start(body[0].start), body[-1].end
    while block := next(file.cut_by(start, end), None):
        start, end = min(start, file.line(block.start).start), max(end, file.line(block.end - 1).end)
    if start < file.lines[first].start or end > file.lines[last].end:
        raise Unsafe("one template block holds a part of it and a part of another document")
    return start, end


def _separators(file: Template, start: int, end: int) -> Iterator[Splice]:
    """Yield the deletions of the `---` above and below the document, where they are rendered only with it."""
    for index, step in (file.index(start) - 1, -1), (file.index(end - 1) + 1, 1):
        while 0 <= index < len(file.lines) and file.lines[index].kind == "blank":
            index += step
        if 0 <= index < len(file.lines) and file.text[slice(*file.lines[index][:2])].strip() == "---":
            line = file.lines[index]
            yield Splice(line.start, start) if step < 0 else Splice(end, line.end)


def _in_context(file: Template, start: int, end: int, separator: str) -> str:
    """Return the document inside the blocks that hold it, after the variables that it uses."""
    blocks = [block for block in file.around(start) if block.end > end]
    if any(block.marks[0].word in ("define", "block") for block in blocks):
        raise Unsafe("it is written in a helper")
    marks: list[Action] = []
    for block in blocks:
        marks += [mark for mark in block.marks[:-1] if mark.start < start]
    inside = [action for action in file.actions if start <= action.start < end]
    before = sorted([*marks, *_variables(file, start, [*marks, *inside])])
    # Each action gets a line here. One that trimmed the line end after it would glue itself to the next.
    opening = "".join(f"{{{{- {action.body} }}}}{file.newline}" for action in before)
    return opening + separator + file.text[start:end] + f"{{{{- end }}}}{file.newline}" * len(blocks)


def _variables(file: Template, start: int, users: Sequence[Action]) -> Iterator[Action]:
    """Yield the assignments above this offset that these actions rest on, last first."""
    needed: set[str] = set()
    for action in users:
        needed.update(_VARIABLE.findall(action.body))
    arms = {-1, *(block.arm_start(start) for block in file.around(start))}
    for action in reversed([action for action in file.actions if action.start < start]):
        assigns = _assigns(action, needed)
        in_reach = assigns and file.arm(action.start) in arms
        if _may_mutate(action, needed) or (assigns and not in_reach and ":=" not in action.body):
            raise Unsafe("it rests on a variable that the template changes further up")
        if in_reach:
            needed.update(_VARIABLE.findall(action.body))
            yield action


def _assigns(action: Action, variables: set[str]) -> bool:
    """Return whether the action assigns to one of these variables."""
    target = _VARIABLE.search(action.body)
    return action.word == "assign" and target is not None and target[0] != "$_" and target[0] in variables


def _may_mutate(action: Action, variables: set[str]) -> bool:
    """Return whether the action changes a map in place, as `$_ := set $map …` does, that may be one of these."""
    if not _MUTATION.search(action.body):
        return False
    arguments = _VARIABLE.findall(action.body)[1:]
    return not arguments or not variables.isdisjoint(arguments)


def _licence(file: Template) -> str:
    end = next((line.start for line in file.lines if line.kind != "comment"), 0)
    return file.text[:end] if LICENCE_WORDS.search(file.text, 0, end) else ""


def _listings(reading: Reading, path: str, target: str) -> Iterator[tuple[str, list[Splice]]]:
    """Yield the splices that list the new file in each kustomization that lists the old one."""
    old_name, new_name = posixpath.basename(path), posixpath.basename(target)
    for kustomization in filter(_KUSTOMIZATION.search, reading.tree.paths):
        file, folder = reading.file(Place(kustomization, 1)), posixpath.dirname(kustomization)
        for word in re.finditer(r"""[^\s"',\[\]]+""", file.text):
            if word[0].endswith(old_name) and reading.tree.resolve(posixpath.join(folder, word[0])) == path:
                line = file.line(word.start())
                if listed := _LISTED.match(file.text, line.start):
                    entry = listed[1] + listed[2].removesuffix(old_name) + new_name + listed[3] + file.newline
                    yield reading.tree.resolve(kustomization) or kustomization, [Splice(line.end, line.end, entry)]
                elif line.kind != "comment":
                    raise Unsafe("a kustomization names its file, and not on a line of its own")
