import pytest

from bot.inputs.markers import file_markers, markers_of, parse_marker, read_markers
from bot.model.rbac import Grant, Place
from tests.charts import audited, permissions, tree
from tests.evidence.go.module import go_mod, role

PODS = '// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list\n'
SECRETS = "// +kubebuilder:rbac:groups=core,resources=secrets,verbs=get\n"
JOBS = "// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=create\n"
CRON = "// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=create\n"
WHY = "Backups run to their end."
ROLE = "config/rbac/role.yaml"


@pytest.mark.parametrize(
    ("arguments", "grants"),
    [
        ('groups="",resources=pods,verbs=get;list', [Grant("", "pods", "get"), Grant("", "pods", "list")]),
        ("verbs=get, resources=pods/log, groups=core", [Grant("", "pods/log", "get")]),
        ("groups=,resources=pods,verbs=get", [Grant("", "pods", "get")]),
        ('groups={a,"b"},resources="*",verbs=get', [Grant("a", "*", "get"), Grant("b", "*", "get")]),
        ("groups=a,resources=b,resourceNames=c,verbs=use", [Grant("a", "b", "use", "c")]),
        ("urls=/metrics,verbs=get", [Grant(None, None, "get", None, "/metrics")]),
    ],
)
def test_arguments(arguments, grants):
    assert list(parse_marker(f"\t//+kubebuilder:rbac:{arguments} ", Place("a.go", 1)).grants) == grants


@pytest.mark.parametrize(
    "line", ["// " + PODS, 'a := "+kubebuilder:rbac:groups=a"', "// +kubebuilder:rbac:groups=a,resources=b", ""]
)
def test_what_is_no_marker(line):
    assert parse_marker(line, Place("a.go", 1)) is None


@pytest.mark.parametrize(
    ("text", "comments"),
    [
        (f"// {WHY}\n{JOBS}", [WHY]),
        (f"// Backups run\n// to their end.\n//\n{JOBS}", [WHY]),
        (f"// {WHY}\n\n{JOBS}", [None]),
        (f"// {WHY}\n{JOBS}{CRON}{PODS}", [WHY, WHY, None]),
        (f"// Logins go to pods from secrets.\n{PODS}{SECRETS}", ["Logins go to pods from secrets."] * 2),
        (f"{PODS}// {WHY}\n{JOBS}", [None, WHY]),
        (f"// create jobs\n{JOBS}", [None]),
        (f"// TODO\n{JOBS}", [None]),
        (f"//nolint:lll\n{JOBS}", [None]),
        (f"// Reconcile moves the cluster to its goal.\n{JOBS}func (r *R) Reconcile() {{}}", [None]),
        (f"// Reconcile moves the cluster to its goal.\n{PODS}// {WHY}\n{JOBS}func Reconcile() {{}}", [None, WHY]),
    ],
)
def test_the_comment_beside_a_marker(text, comments):
    assert [marker.comment for marker in file_markers("a.go", text)] == comments


def marked(role_text, source=f"// {WHY}\n{JOBS}\n{PODS}", path=ROLE, **others):
    files = {"go.mod": go_mod(), "a/a.go": f"package a\n{source}".encode(), path: role_text} | others
    return {f"{it.resource} {it.verb}": (it.marker, it.comment) for it in permissions(audited(files))}


GENERATED = role(["pods get,list", "batch/jobs create"])
AT_THE_MARKERS = {
    "pods get": (Place("a/a.go", 5), None),
    "pods list": (Place("a/a.go", 5), None),
    "jobs create": (Place("a/a.go", 3), WHY),
}


def test_a_generated_role_is_explained_at_its_markers():
    assert marked(GENERATED) == marked(GENERATED, path="deploy/rbac.yaml") == AT_THE_MARKERS
    assert marked(GENERATED, f"// {WHY}\n{JOBS}\n{PODS}".replace("\n", "\r\n")) == AT_THE_MARKERS


@pytest.mark.parametrize(
    "text",
    [
        "# The team keeps this list in step with the docs.\n" + GENERATED,
        GENERATED.replace("  verbs:\n  - get\n  - list", "  verbs: [get, list]"),
        role(["nodes get,list"]),
    ],
    ids=["commented", "flow style", "other grants"],
)
def test_a_role_kept_by_hand_is_left_alone(text):
    assert {marker for marker, _ in marked(text).values()} == {None}


def test_a_role_stays_generated_while_the_generator_has_yet_to_run():
    bind = "// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,verbs=bind\n"
    stale = role(["pods create,delete,get,list,patch,update,watch", "batch/jobs create,delete"])
    found = marked(stale, f"// {WHY}\n{JOBS}\n{PODS}{bind}")
    assert {words: at for words, at in found.items() if at[0]} == AT_THE_MARKERS


def test_of_two_markers_for_one_grant_the_explained_one_counts():
    assert marked(GENERATED, f"{JOBS}{PODS}// {WHY}\n{JOBS}")["jobs create"] == (Place("a/a.go", 5), WHY)


def test_a_role_takes_only_the_packages_that_generate_it():
    files = {"go.mod": go_mod(), ROLE: GENERATED, "a/a.go": JOBS + PODS + JOBS, "b/b.go": SECRETS + CRON}
    files |= {"a/a_test.go": PODS, "vendor/a/a.go": PODS}
    (generated,) = audited(files).installs[0].head.roles
    places = [marker.place for marker in markers_of(generated, read_markers(tree(files)))]
    assert places == [Place("a/a.go", line) for line in (1, 2, 3)]
