"""Which program a container runs, and how far a doubt about an account reaches."""

import pytest

from bot.evidence.languages import SOURCE
from bot.fix.plan import fix
from bot.review.flow import Options, audit
from bot.settings.file import SETTINGS_PATH, read_settings
from tests.charts import findings, tree
from tests.evidence.go.module import WORKLOAD, chart, config, operator

VIEWER = """package main
import ("sigs.k8s.io/controller-runtime/pkg/client"; corev1 "k8s.io/api/core/v1")
func main() { var c client.Client; c.Delete(nil, &corev1.Pod{}) }
"""
OPERATOR = operator("r.Get(ctx, key, widget)")
SOURCES = {path.replace("cmd/", "cmd/op/"): text for path, text in OPERATOR.items()} | {"cmd/viewer/main.go": VIEWER}
FILES = SOURCES | chart("example.com/widgets get,list,watch", "batch/jobs create")
MAKE = {
    "Makefile": "GO ?= go\nOUT := $(CURDIR)/bin\nbuild:\n\t@$(GO) build -ldflags '-s -w' -o $(OUT)/manager ./cmd/op\n"
}
PROVED, UNKNOWN = ("used", "unused"), ("unknown", "unknown")


def running(container):
    own = '{name: manager, image: "example.com/widget-operator:1", command: [/manager]}'
    return {"chart/templates/manager.yaml": WORKLOAD.replace(own, container)}


def options(files):
    return Options(read_settings(tree(FILES | files)))


def audited(files):
    return audit(tree(FILES | files), options(files))


def usages(files):
    (install,) = audited(files).installs
    found = {(held.resource, held.verb): install.usage.of(held).usage for held in install.head.permissions}
    return found["widgets", "watch"], found["jobs", "create"]


NO_COMMAND = running("{name: manager, image: acme/backend}")
BUILDS = {
    "Makefile": MAKE,
    "included file": {"Makefile": "include make/*.mk\n", "make/go.mk": "manager:\n\tcd cmd/op && go build -o $@\n"},
    "Dockerfile": {
        "Dockerfile": "FROM go AS b\nCOPY . .\nRUN go build \\\n -o x ./cmd/op\nFROM s\nCOPY --from=b x /manager"
    },
    "GoReleaser": {".goreleaser.yaml": "builds: [{main: ./cmd/op, binary: manager}]"},
    "ko": running("{name: manager, image: 'ko://example.com/widget-operator/cmd/op'}"),
    "ko, bare": NO_COMMAND | {"Makefile": "image:\n\tKO_DOCKER_REPO=acme/backend ko build --bare ./cmd/op\n"},
    "tag and entry point": NO_COMMAND
    | {"Makefile": MAKE["Makefile"] + "image:\n\tdocker build -t acme/backend:$(TAG) -f op.Dockerfile .\n"}
    | {"op.Dockerfile": 'FROM scratch\nCOPY bin/manager /run\nENTRYPOINT ["/run"]\n'},
    "a recipe's script": {
        "Makefile": "build:\n\thack/in-docker.sh PKG=example.com/widget-operator hack/build.sh\n",
        "hack/build.sh": '# It\'s static.\nGO="go build"\n${GO} -trimpath \\\n  -o "bin/manager" "${PKG}/cmd/op"\n',
    },
    "scripts that source each other": NO_COMMAND
    | {
        "build/op/Dockerfile": "FROM go AS b\nCOPY . .\nRUN BIN=/tmp/backend bash -e ./dev/op.sh\n"
        'FROM s\nCOPY --from=b /tmp/backend .\nENTRYPOINT ["/backend"]\n',
        "build/viewer/Dockerfile": 'FROM go\nCOPY . .\nRUN go build ./cmd/viewer\nENTRYPOINT ["/viewer"]\n',
        "dev/op.sh": 'HERE="$(cd "$(dirname "$0")" && pwd)"\nsource "$HERE/names.sh"\n'
        'OUT="${BIN:-"${HERE}/op"}"\n. "$HERE/any.sh"\n',
        "dev/names.sh": "MAIN=$(git rev-parse --show-toplevel)/cmd/op/main.go\n",
        "dev/any.sh": 'if CGO_ENABLED=0 go build -o "$OUT" "$MAIN"\nthen echo built; fi\n',
    },
    "a link": running("{name: manager, image: acme/all, command: [/viewer]}")
    | {"Makefile": "all:\n\tgo build ./cmd/...\n"}
    | {"Dockerfile": "FROM go\nCOPY . .\nRUN go build -o /all ./cmd/op && ln -s all /viewer\n"},
    "setting": {SETTINGS_PATH: "programs: {manager: cmd/op}"},
}


@pytest.mark.parametrize("files", BUILDS.values(), ids=BUILDS)
def test_what_decides(files):
    assert usages(files) == PROVED
    assert usages({path: text.replace("\n", "\r\n") for path, text in files.items()}) == PROVED
    assert all(SOURCE.search(path) for path in files if not path.startswith(("chart/", ".github/")))


CHOOSES = "case $1 in\nop) MAIN=./cmd/op ;;\nviewer) MAIN=./cmd/viewer ;;\nesac\ngo build -o manager $MAIN\n"


@pytest.mark.parametrize(
    "files",
    [
        {},
        MAKE | {"cmd/viewer/Makefile": "all:\n\tgo build -o manager .\n"},
        {"Makefile": "all:\n\t./build.sh op\n", "build.sh": CHOOSES},
        {"Makefile": "all:\n\t./build.sh ./cmd/op\n", "build.sh": "go build -o manager ${1:-./cmd/viewer}\n"},
        {"Makefile": "all:\n\tchmod +x build.sh\n", "build.sh": "go build -o manager ./cmd/viewer\n"},
        {"Makefile": "all:\n\t./build.sh\n", "build.sh": "./build.sh; . ./build.sh\n"},
    ],
)
def test_where_nothing_decides_the_report_asks(files):
    assert usages(files) == UNKNOWN
    assert any("`programs: {manager: FOLDER}`" in notice for notice in audited(files).notices)


OWN_IMAGE = {"Dockerfile": 'FROM go\nCOPY . .\nRUN go build ./cmd/op\nENTRYPOINT ["/op"]\n'}
WEB = {"ui/Dockerfile": 'FROM python\nCMD ["python3", "-m", "web"]\n'}


@pytest.mark.parametrize(
    ("container", "files", "expected"),
    [
        ("image: widget-operator-ui", WEB | {"ui/Makefile": "all:\n\tdocker build -t widget-operator-ui .\n"}, UNKNOWN),
        ("image: acme-chart", {"chart/Dockerfile": WEB["ui/Dockerfile"]}, UNKNOWN),
        ("image: widget-operator, command: [node, web.js]", {"Dockerfile": ""}, UNKNOWN),
        ("image: widget-operator", WEB, PROVED),
    ],
)
def test_an_image_in_another_language_runs_none_of_the_programs(container, files, expected):
    files = OWN_IMAGE | running(f"{{name: web, {container}}}") | files
    assert usages(files) == expected
    assert not any("`programs:" in notice for notice in audited(files).notices)


@pytest.mark.parametrize(("entry", "expected"), [("kubectl", UNKNOWN), ("migrate", UNKNOWN), ("op", PROVED)])
def test_a_second_image_does_not_run_what_the_first_one_does(entry, expected):
    second = {
        "Makefile": "all:\n\tdocker build -t acme/hooks -f hooks.Dockerfile .\n",
        "hooks.Dockerfile": f'FROM alpine\nRUN wget https://a.test/{entry}\nENTRYPOINT ["/{entry}"]\n',
    }
    assert usages(OWN_IMAGE | second | running("{name: hook, image: acme/hooks, args: [apply]}")) == expected


MOCKS = {
    "sources copied to the top": "COPY hack/mock/cmd/*.go ./\nRUN go build -o mock .",
    "a context of its own": "COPY . .\nRUN go build -o mock cmd/mock.go",
}


@pytest.mark.parametrize("steps", MOCKS.values(), ids=MOCKS)
@pytest.mark.parametrize("command", ["", ", command: [/mock]"])
def test_a_program_that_is_left_out_is_not_taken_for_another(steps, command):
    files = {
        "main.go": OPERATOR["cmd/main.go"],
        "cmd/main.go": OPERATOR["cmd/main.go"],
        "hack/mock/cmd/mock.go": "package main\nfunc main() {}\n",
        "hack/mock/Dockerfile": f'FROM go\n{steps}\nENTRYPOINT ["/mock"]\n',
    }
    assert usages(files | running(f"{{name: mock, image: acme/mock{command}}}")) == UNKNOWN


def test_a_makefile_that_explodes_decides_nothing():
    doubling = "".join(f"A{n + 1} := $(A{n})$(A{n})\n" for n in range(60))
    assert usages({"Makefile": f"A0 := x\n{doubling}{MAKE['Makefile']}"}) == UNKNOWN


MARKED = {"cmd/op/rbac.go": "package main\n// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get\n"}
WATCHING = {"cmd/viewer/main.go": OPERATOR["cmd/main.go"]}


@pytest.mark.parametrize(("files", "sign"), [({}, "may watch `widgets`"), (MARKED | WATCHING, "`cmd/op/rbac.go`")])
def test_fix_refuses_an_account_that_was_made_for_another_program(files, sign):
    wrong = files | {SETTINGS_PATH: "programs: {manager: cmd/viewer}"}
    result = fix(tree(FILES | wrong), options(wrong), only=["remove"])
    assert not result.files
    assert sign in str(result.left)
    assert fix(tree(FILES | files | MAKE), Options(), only=["remove"]).files


@pytest.mark.parametrize(("verbs", "is_fixed"), [("get", True), ("get,watch", False)])
def test_a_tool_s_role_may_share_grants_with_the_operator_s_markers(verbs, is_fixed):
    files = MARKED | chart(f"example.com/widgets {verbs}") | {SETTINGS_PATH: "programs: {manager: cmd/viewer}"}
    assert bool(fix(tree(FILES | files), options(files), only=["remove"]).files) == is_fixed


def test_a_foreign_container_leaves_a_note_until_it_is_said_to_send_nothing():
    files = MAKE | running("{name: manager, image: widget-operator, command: [/manager]}, {name: side, image: a/logs}")
    assert usages(files) == ("used", "unknown")
    (note,) = findings(audited(files), "unused-permission")
    assert (note.severity, note.title) == ("note", "This repository's code does not need `create` on `batch/jobs`")
    assert usages(files | {SETTINGS_PATH: "programs: {side: none}"}) == PROVED


@pytest.mark.parametrize(
    ("image", "jobs"),
    [("csi-node-driver-registrar", "unused"), ("livenessprobe", "unused"), ("csi-attacher", "unknown")],
)
def test_a_sidecar_that_is_known_to_send_nothing(image, jobs):
    files = running(f"{{name: manager, image: widget-operator, command: [/manager]}}, {{name: b, image: a/{image}}}")
    assert usages(MAKE | files) == ("used", jobs)


@pytest.mark.parametrize(("values", "jobs"), [("size: 2", "unused"), ("runAs: manager", "unknown")])
def test_an_absent_dependency_is_a_doubt_only_if_it_is_told_a_name(values, jobs):
    described = FILES["chart/Chart.yaml"] + "dependencies: [{name: db, version: 1.0.0, repository: 'oci://a.test/b'}]\n"
    files = MAKE | {"chart/Chart.yaml": described, "chart/values.yaml": f"db: {{{values}}}"}
    assert usages(files) == ("used", jobs)


@pytest.mark.parametrize(
    ("default", "told", "jobs"),
    [
        ('"/usr/bin/nginx"', "", "unused"),
        ('"/usr/bin/nginx"', "env: [{name: PROXY, value: /bin/other}]", "unknown"),
        ('"/usr/bin/nginx"', "envFrom: [{configMapRef: {name: a}}]", "unknown"),
        ('"kubectl"', "", "unknown"),
        ("key.Name", "", "unknown"),
    ],
)
def test_a_command_that_a_variable_can_replace_is_a_doubt_where_that_is_set(default, told, jobs):
    body = f'r.Get(ctx, key, widget); name := {default}; if v := os.Getenv("PROXY"); v != "" {{ name = v }}'
    main = {"cmd/op/main.go": operator(f"{body}; exec.Command(name)")["cmd/main.go"]}
    assert usages(MAKE | main | running(f"{{name: manager, image: a, command: [/manager], {told}}}")) == ("used", jobs)


@pytest.mark.parametrize("has_own_marker", [False, True])
def test_a_generated_role_is_not_that_of_a_tool_which_imports_some_of_its_markers(has_own_marker):
    def marker(resource):
        return f"// +kubebuilder:rbac:groups=core,resources={resource},verbs=get\n"

    module = SOURCES["go.mod"].split()[1]
    importing = f'package main\nimport _ "{module}/shared"\n'
    files = config("pods get", "nodes get", "secrets get", "services get") | {
        "shared/rbac.go": f"package shared\n{marker('pods')}",
        "unbuilt/rbac.go": f"package unbuilt\n{marker('nodes')}",
        "cmd/op/rbac.go": importing + marker("secrets") + ("" if has_own_marker else marker("services")),
        "cmd/viewer/rbac.go": importing + (marker("services") if has_own_marker else ""),
    }
    (install,) = audit(tree(SOURCES | files), Options()).installs
    (role,) = install.head.roles
    owners = {"cmd/op/main.go", "cmd/viewer/main.go"} if has_own_marker else {"cmd/op/main.go"}
    assert install.usage.programs[role.ref] == owners
