"""The `comment` step: a comment from the evidence above each rule that has none."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

from bot.base.prose import code, series
from bot.compare.people import roles_for_people
from bot.fix.controllers import Controllers
from bot.fix.edits import Edit, Left, about
from bot.fix.marker_comments import fitted_to_markers
from bot.fix.reading import Reading
from bot.fix.template import Splice, Template, Unsafe
from bot.fix.undocumented import undocumented
from bot.fix.wording import comment, comment_lines
from bot.fix.written import first_line
from bot.model.rbac import Permission, Place
from bot.model.usage import Verdict
from bot.model.wording import grants_of, summary

_DIRECTIVE = re.compile(r"#\s*[\w:@-]+[ :](?:ignore|skip|disable)|#\s*no(?:lint|qa|sec|semgrep)", re.IGNORECASE)
_STARTS_A_RULE = re.compile(r"\s*(?:-\s|\{|//)")


def comments(reading: Reading) -> Iterator[Edit | Left]:
    """Yield a comment for each rule or marker that lacks one, or the reason why a person has to write it."""
    controllers = Controllers.of(reading.comparisons, reading.first.source.kinds, reading.tree)
    proposals: dict[Place, Edit | Left] = {}
    bare = undocumented(reading)
    markers = Counter((held.role, held.grants) for held in chain.from_iterable(bare.values()) if held.marker)
    for place, verdicts in bare.items():
        repeated = all(markers[held.role, held.grants] > 1 for held in verdicts)
        try:
            proposals[place] = comment_on(reading.file(place), place, verdicts, controllers, repeated=repeated)
        except Unsafe as cause:
            proposals[place] = about("comment", verdicts, f"There is no place for a comment: {cause}.")
    people = set(chain.from_iterable(map(roles_for_people, reading.comparisons)))
    for proposal in fitted_to_markers(reading, proposals):
        if isinstance(proposal, Left) and proposal.role in people:
            proposal = proposal._replace(reason="Say who it is for, in a comment above the role.")
        yield proposal


def comment_on(
    file: Template,
    place: Place,
    verdicts: Mapping[Permission, Verdict],
    controllers: Controllers,
    whole: bool = True,
    repeated: bool = False,
) -> Edit | Left:
    """Return a comment above this line, or why there is none. `whole`: these are all of the rule's permissions."""
    if any("*" in f"{held.group}{held.resource}{held.verb}" for held in verdicts):
        # A comment would lower the warning, though the calls explain only a part of what is granted.
        return about("comment", verdicts, "Only a person can say why it needs a wildcard.")
    needs = {held: verdict.needs for held, verdict in verdicts.items() if verdict.usage == "used" and verdict.needs}
    explained = {held.grants for held in needs}
    rest = [held for held in verdicts if held.grants not in explained]
    if not needs:
        return about("comment", verdicts, _why_not(list(verdicts.values())))
    text = comment(needs, controllers, place.path, repeated)
    if not text:
        return about("comment", verdicts, "The source makes these calls, but does not show what they are for.")
    if rest or not whole:
        text = f"{text.removesuffix('.')} ({_part(needs, rest)})."
    splices = {place.path: [_insertion(file, place, text)]}
    leaves = _uncovered({held: verdicts[held] for held in rest})
    return Edit(about("comment", verdicts), splices, documents=tuple(needs), leaves=leaves)


def _part(explained: Collection[Permission], rest: Sequence[Permission]) -> str:
    """Name the part of a rule that a comment is for. Its verbs will do, unless the rest has one of them."""
    verbs = [held.verb for held in explained]
    return summary(grants_of(explained)) if any(held.verb in verbs for held in rest) else series(map(code, verbs))


def _uncovered(rest: Mapping[Permission, Verdict]) -> tuple[Left, ...]:
    """Return the entry for those of a commented rule's other permissions that may be needed."""
    unknown = {held: verdict for held, verdict in rest.items() if verdict.usage == "unknown"}
    reason = f"The new comment does not cover this. {_why_not(list(unknown.values()))}"
    return (about("comment", unknown, reason),) if unknown else ()


def _why_not(verdicts: Sequence[Verdict]) -> str:
    return next(
        (verdict.reason for verdict in verdicts if verdict.reason), "The source does not show why it is needed."
    )


def _insertion(file: Template, place: Place, text: str) -> Splice:
    """Return the splice that puts the text above the rule, as a comment."""
    line = first_line(file, place.line)
    if place.path.lower().endswith(".json"):
        raise Unsafe("the file is JSON")
    if line.kind != "content" or not _STARTS_A_RULE.match(file.masked, line.start):
        raise Unsafe("the rule does not start its line")
    indent = re.split(r"\S", file.text[line.start : line.end], maxsplit=1)[0]
    # A linter's directive has to stay next to the line that it is about.
    while line.start and (above := file.line(line.start - 1)).kind == "comment":
        if not _DIRECTIVE.match(file.text[above.start : above.end].strip()):
            break
        line = above
    lines = comment_lines(text, indent + ("// " if place.path.endswith(".go") else "# "))
    return Splice(line.start, line.start, "".join(one + file.newline for one in lines))
