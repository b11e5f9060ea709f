"""The paths of the build files that are read."""

import re

DOCKERFILE = re.compile(r"(?:^|[/.])(?:Docker|Container)file[^/]*$|\.dockerfile$|/\w*Dockerfile$")
MAKEFILE = re.compile(r"(?:^|/)(?:GNUmakefile|[Mm]akefile)$")
GORELEASER = re.compile(r"(?:^|/)\.?goreleaser[^/]*\.ya?ml$")
KO = re.compile(r"(?:^|/)\.ko\.ya?ml$")
INCLUDED = re.compile(r"\.(?:mk|make)$|(?:^|/)Makefile[^/]+$")

ANY = "|".join(pattern.pattern for pattern in (DOCKERFILE, MAKEFILE, GORELEASER, KO, INCLUDED))


def has_telltale(path: str) -> bool:
    """Return False for most paths that none of these patterns finds, and far more quickly than they do."""
    return "file" in path or "goreleaser" in path or ".ko." in path or ".m" in path
