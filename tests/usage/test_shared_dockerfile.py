"""One Dockerfile builds several images, and an argument picks the program of each."""

import pytest

from tests.usage.test_programs import PROVED, running, usages

DOCKERFILE = "FROM go AS b\nARG package=.\nCOPY . .\nRUN go build -o x ${package}\nFROM s\nCOPY --from=b x /manager"
RECIPE = "\tcat Dockerfile | docker build --build-arg package=./cmd/{0} . -t acme/{1}-$(ARCH):1 --file -\n"


@pytest.mark.parametrize("platform", ["amd64", "$(shell go env GOARCH)"])
@pytest.mark.parametrize(("image", "runs_the_operator"), [("backend", True), ("frontend", False)])
def test_a_piped_dockerfile_and_a_name_with_its_platform(platform, image, runs_the_operator):
    makefile = f"ARCH ?= {platform}\nall:\n" + RECIPE.format("viewer", "frontend") + RECIPE.format("op", "backend")
    container = running(f"{{name: manager, image: acme/{image}, command: [/manager]}}")
    assert (usages({"Makefile": makefile, "Dockerfile": DOCKERFILE} | container) == PROVED) is runs_the_operator
