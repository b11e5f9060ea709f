"""What a comment says: whether it explains a rule, and which verbs and resources it names or denies."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

_LONGEST = 4_000
_RULE_START = re.compile(r"-\s+\{?(?:apiGroups|resources|verbs|nonResourceURLs)\s*:")
LICENCE_WORDS = re.compile(r"copyright|spdx-license|licensed (?:under|to)", re.IGNORECASE)
# A line of a file's header: a licence, or the warning on a generated file.
_HEADER = re.compile(rf"(?i:^\W*(?:{LICENCE_WORDS.pattern}|do not edit)\b|all rights reserved)|DO NOT EDIT")
# A line that is addressed to a tool.
_DIRECTIVE = re.compile(
    r"(?:\+\w+[:.]|@(?:schema|default|ignored?|skip)\b|Source: \S+$|yaml-language-server|yamllint\b|prettier-ignore"
    r"|(?:checkov|trivy|tfsec|bridgecrew|ts):(?:skip|ignore)|kics-scan\b|kube-linter\b|no(?:lint|qa|sec|semgrep|sonar)\b"
    r"|(?:renovate|pragma|cspell|vim?|language|fmt)[:=])",
    re.IGNORECASE,
)
_YAML = re.compile(
    r"""(?:-\s+)?(?:(?:apiGroups|resources|verbs|resourceNames|nonResourceURLs|rules|kind|name)\s*:\s*"""
    r"""(?:\[.*|\S*)|(?:\[[^\]]*\]|\{.*\}),?)(?:\s+\#.*)?$|-\s*\S*(?:\s+\#.*)?$"""
)
_TODO = r"(?:TODO|FIXME|XXX|TBD)\b"
# A reminder opens its sentence or a part of it, or else stands out by its colon. "Sync the TODO lists" holds none.
_REMINDER = re.compile(
    rf"\({_TODO}(?:[^()]|\([^()]*\))*\)?|(?:^\W*(?i:{_TODO})|[-,;:\u2013\u2014] {_TODO}|\b{_TODO}(?=[:(]|\W*$)).*"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!\bvs\.) ")
_UNFINISHED = re.compile(r"(?:[,:]|\b(?:a|an|the|and|or|to|of|in|on|for|from|with|by|is|if|once|when|after|until))$")
_PUT_OFF = re.compile(r"\b(?:for now|(?:remove|removed|revisit) (?:this |it )?(?:later|soon))\b", re.IGNORECASE)
_FILLER = re.compile(
    r"a|an|the|and|or|to|on|for|of|in|it|this|these|is|are|we|can|may|all|allow|permission|access|rule|rbac|verb"
    r"|resource|need|needed|required|grant|add|added|new|comment|explain|document|why|later|me|here|reason|core|api|group"
    r"|necessary|temporary|temporarily|temp|tmp|wip|hack|workaround|fix|just|still|currently|be|will"
)
_DENIAL = re.compile(r"\b(?:no|not|never|neither|nor|without|cannot|instead of|rather than)\b|n't\b", re.IGNORECASE)
_STILL_DENIED = re.compile(
    r"\W*(?:needs?|to|be|able|or|nor|longer|any|for|get|list|watch|create|update|patch|delete)\W*", re.IGNORECASE
)
_NEEDLESS = re.compile(
    r"(?:\bnot|\bnever|\bno longer|n't) (?:needed|required|necessary|used|granted)\b"
    r"|\b(?:unneeded|unnecessary|omitted|left out)\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"[.;:!?](?:\s|$)|[()]|\s[-\u2013\u2014]+\s|\b(?:but|because|so|since|only|just|if|when|unless)\b")


def explanation(lines: Sequence[str], words: Iterable[str]) -> str | None:
    """Return these comment lines as one text, or None if they say nothing beyond the rule's own `words`.

    A sentence that begins with `TODO` is left out: it says what is still to do, and not why the rule is there.
    """
    if not lines or any(_HEADER.search(line) for line in lines):
        return None
    text = " ".join(_REMINDER.sub("", sentence) for sentence in _sentences(_prose_lines(lines)))[:_LONGEST]
    own: set[str] = set()
    for word in words:
        for stem in stems(word):
            own.update(_forms(stem))
    for stem in stems(_PUT_OFF.sub("", text)):
        if stem not in own and not _FILLER.fullmatch(stem):
            return " ".join(text.split())
    return None


def _prose_lines(lines: Sequence[str]) -> list[str]:
    """Return the lines that are written for people: no rulers, directives or commented-out YAML."""
    prose: list[str] = []
    for raw in lines:
        line = raw.strip().strip("#=").removeprefix("-- ").strip()
        if _RULE_START.match(line):
            prose.clear()  # What stands above a commented-out rule was written for that rule.
        if line.strip("-") and not _DIRECTIVE.match(line) and not _YAML.match(line):
            prose.append(line)
    return prose


def _sentences(lines: Sequence[str]) -> list[str]:
    """Comments often lack full stops, so a line that opens with a capital starts a sentence too."""
    runs: list[list[str]] = []
    for line in lines:
        line = " ".join(line[:_LONGEST].split())
        opens = line[0].isupper() and not (runs and _UNFINISHED.search(runs[-1][-1]))
        if not runs or opens or _REMINDER.match(line):
            runs.append([])
        runs[-1].append(line)
    sentences: list[str] = []
    for run in runs:
        sentences += _SENTENCE_END.split(" ".join(run)[:_LONGEST])
    return sentences


def wording(comment: str) -> str:
    """A comment's words, whatever their case, number or punctuation."""
    return "".join(f"[{word}]" for word in stems(comment))


def adds_to(comment: str, old_wordings: Iterable[str]) -> bool:
    """Whether the comment says more than old ones put end to end. A further "temporary" does not."""
    rest = wording(comment)
    for old in old_wordings:
        rest = rest.replace(old, "")
    return not all(map(_FILLER.fullmatch, _PUT_OFF.sub("", " ".join(re.findall(r"\w+", rest))).split()))


def stems(text: str) -> list[str]:
    """The words of a text, in lower case and the singular."""
    return [_singular(word) for word in re.findall(r"[^\W_]+", text.lower())]


@lru_cache(maxsize=4096)
def _singular(word: str) -> str:
    if len(word) < 5:
        return word if word in ("this", "is") else word.removesuffix("s")
    return re.sub(r"ies$", "y", re.sub(r"(?<=ss|ch|sh)es$|(?<!s)(?<!ie)s$", "", word))


def names(comment: str, value: str) -> bool:
    """Whether the comment mentions this verb or resource: "watched" names `watch`, "ConfigMap" `configmaps`."""
    said = stems(comment)
    said += [first + second for first, second in pairwise(said)]
    wanted = stems(value)
    return bool(wanted) and all(any(form in said for form in _forms(word)) for word in wanted)


def _forms(word: str) -> tuple[str, ...]:
    """Return a stem with its "-ed" and "-ing" forms."""
    root = "gett" if word == "get" else word.removesuffix("e")
    return word, f"{root}ed", f"{root}ing"


def denies(comment: str, value: str) -> bool:
    """Whether the comment says that this is not needed: "no `list` is needed", "not watched", "`get` is omitted"."""
    for clause in _CLAUSE.split(comment):
        for denial in _DENIAL.finditer(clause):
            after = clause[denial.end() :].split()
            # A denial covers four words, or a whole run such as "need to list, watch or" and the word after it.
            run = list(takewhile(_STILL_DENIED.fullmatch, after))
            if names(" ".join(after[: max(4, len(run) + 1)]), value):
                return True
        for needless in _NEEDLESS.finditer(clause):
            subject = clause[: needless.start()].rpartition(",")[2]
            if names(subject, value):
                return True
    return False
