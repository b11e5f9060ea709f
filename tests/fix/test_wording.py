"""A comment gives a purpose, from the kind, its owner and the controller, or there is none."""

from pathlib import Path
from shutil import copytree

import pytest
import yaml

from bot.cli import main
from bot.fix.controllers import Controllers
from bot.fix.wording import comment
from bot.inputs.markers import file_markers
from bot.model.kinds import Kind
from bot.model.needs import Need, Relation, Site
from bot.model.purpose import Purpose
from bot.model.rbac import Permission, Place, Ref
from tests.charts import chart, rule, tree
from tests.charts import role as role_of
from tests.fix.program import DEPLOYMENT, fixed, text
from tests.fix.test_markers import GO, GO_MOD, MAIN, ROLE, marker

KINDS = [Kind("example.com", name, f"{name.lower()}s", True) for name in ("Widget", "Gadget")]
WIDGETS, GADGETS, HELPERS = "controller/widget.go", "controller/gadget.go", "util/objects.go"


def call(target, verb, path=WIDGETS, function="Reconcile", purpose=None, relation=None):
    group, _, resource = target.rpartition(":")
    group = "example.com" if resource.startswith(("widgets", "gadgets")) else group
    site = Site(path, 10 if relation is Relation.RECONCILED else 11, "")
    return Need(group, resource, verb, site, purpose or Purpose.named(verb), function, relation=relation)


def watch(target, path=WIDGETS, relation=None):
    return call(target, "watch", path, "Setup", Purpose.CONTROLLER_WATCH, relation)


SETUPS = [watch("widgets", WIDGETS, Relation.RECONCILED), watch("gadgets", GADGETS, Relation.RECONCILED)]


def worded(calls, path="role.yaml", others=SETUPS, files=None):
    place = Place(path, 1)
    needs = {Permission(Ref("Role", "op"), one.group, one.resource, one.verb, place, place): [one] for one in calls}
    return comment(needs, Controllers([*others, *calls], KINDS, files and tree(files)), path)


@pytest.mark.parametrize(
    ("calls", "said"),
    [
        ([SETUPS[0], call("widgets", "update")], "Watch and reconcile Widgets."),
        (SETUPS, "Watch and reconcile Widgets and Gadgets."),
        ([call("widgets/status", "patch", HELPERS)], "Report each Widget's status."),
        (
            [call("widgets/status", "patch"), call("gadgets/status", "patch")],
            "Report each Widget's and Gadget's status.",
        ),
        ([call("apps:statefulsets", "create"), call("apps:statefulsets", "delete")], "Run each Widget's servers."),
        (
            [call("configmaps", "create", HELPERS, "Create"), watch("configmaps", GADGETS, Relation.OWNED)],
            "Hold each Gadget's configuration.",
        ),
        ([call("gadgets", "create")], "Manage each Widget's Gadgets."),
        (
            [call("batch:jobs", "create"), call("batch:jobs", "create", GADGETS)],
            "Run each Gadget's and Widget's one-off tasks.",
        ),
        ([watch("pods", relation=Relation.OWNED)], "Notice changes to each Widget's Pods."),
        ([watch("secrets")], "Notice changes to Secrets that concern each Widget."),
        ([call("nodes", "get"), call("namespaces", "list")], "Read Nodes and Namespaces to reconcile each Widget."),
        ([call("pods", "delete", HELPERS, "restartStalePods")], "Delete Pods to restart stale pods."),
        ([call("pods/exec", "create", HELPERS, "rotateTLSKeys")], "Run commands in Pods to rotate TLS keys."),
        (
            [call("secrets", "update", "main.go", "main", Purpose.CERTIFICATE_ROTATOR)],
            "Issue and rotate the webhooks' certificate.",
        ),
    ],
)
def test_purposes(calls, said):
    assert worded(calls) == said


@pytest.mark.parametrize(
    "calls",
    [
        [call("secrets", "create", HELPERS, "Create"), call("secrets", "update", HELPERS, "Update")],
        [call("pods", "list", HELPERS, "findPods")],
        [call("pods", "list", HELPERS, "findPeers"), call("pods", "get", HELPERS, "checkHealth")],
        [call("secrets", "create", "controller/shared.go")],
        [call("secrets", "create", function="main")],
        [call("nodes", "get"), call("secrets", "get", HELPERS, "get")],
        [watch("secrets"), call("secrets", "delete", HELPERS, "Delete")],
    ],
)
def test_no_comment_where_any_call_has_no_known_purpose(calls):
    assert worded(calls) == ""


def test_an_owner_reference_names_the_owner():
    reference = call("gadgets/finalizers", "update", HELPERS, "build", Purpose.BLOCKING_OWNER_REFERENCE)
    said = worded([call("services", "create", HELPERS, "build")], others=[*SETUPS, reference])
    assert said == "Make each Gadget reachable on the network."


def test_with_no_framework_the_controller_is_the_code_that_writes_a_status():
    others = [call("widgets", "watch", purpose=Purpose.INFORMER), call("widgets/status", "update")]
    assert worded([call("pods", "create")], others=others) == "Run each Widget's pods."
    assert worded([call("pods", "create")], others=others[:1]) == ""


def test_a_marker_speaks_for_its_own_controller():
    calls = [call("batch:jobs", "create"), call("batch:jobs", "create", GADGETS)]
    assert worded(calls, GADGETS) == "Run each Gadget's one-off tasks."


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("func add(w *v1.Widget)", "Hold each Widget's configuration."),
        ("func add(*v1.Widget, *v1.Gadget)", ""),
        ("", ""),
    ],
)
def test_a_file_beside_several_controllers_serves_the_one_whose_kind_it_names(source, said):
    path = "controller/config.go"
    assert worded([call("configmaps", "create", path)], files={path: source}) == said


def test_what_a_shared_helper_creates_belongs_to_the_controller_that_reads_it():
    calls = [call("services", "create", HELPERS, "Create"), call("services", "get")]
    also = call("secrets", "create", HELPERS, "Create")
    assert worded(calls, others=[*SETUPS, also]) == "Make each Widget reachable on the network."
    assert worded(calls) == ""


def test_the_rust_example(tmp_path):
    repository = copytree(Path(__file__).parents[2] / "examples/cache-operator", tmp_path / "example")
    for path in (repository / "chart/templates").glob("*.yaml"):
        path.write_text("".join(line for line in path.read_text().splitlines(True) if not line.strip().startswith("#")))
    assert main(["fix", "--repo", str(repository)]) == 0
    written = "".join(path.read_text() for path in (repository / "chart/templates").glob("*.yaml"))
    for sentence in "Run each Cache's servers.", "Hold each Cache's configuration.", "Watch and reconcile Caches.":
        assert f"# {sentence}\n" in written


CONTROLLER = """\
package controller

import (
	"context"

	"example.com/widget-operator/util"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct{ client.Client }

%s

func (r *reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	util.Create(ctx, r.Client)
	return ctrl.Result{}, r.Status().Update(ctx, &batchv1.Job{})
}

func Setup() {
	manager, _ := ctrl.NewManager(nil, ctrl.Options{})
	ctrl.NewControllerManagedBy(manager).
		For(&batchv1.Job{}).
		Owns(&appsv1.StatefulSet{}).
		Complete(&reconciler{manager.GetClient()})
}
"""
UTIL = """\
package util

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Create(ctx context.Context, c client.Client) {
	c.Create(ctx, &appsv1.StatefulSet{})
	c.Create(ctx, &appsv1.DaemonSet{})
}
"""


def test_markers_share_a_comment_only_where_it_fits():
    granted = [
        ("jobs", "list;watch", "batch"),
        ("jobs/status", "update", "batch"),
        ("statefulsets", "create;list;watch", "apps"),
        ("daemonsets", "create", "apps"),
    ]
    markers = [marker(*row) for row in granted]
    rules = [{"apiGroups": [group], "resources": [name], "verbs": verbs.split(";")} for name, verbs, group in granted]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "op"}}
    files = {"go.mod": GO_MOD, "main.go": MAIN, GO: (CONTROLLER % "\n".join(markers)).encode(), "util/util.go": UTIL}
    result = fixed(files | {"config/manager/manager.yaml": DEPLOYMENT, ROLE: yaml.safe_dump(role | {"rules": rules})})
    said = ["// Watch and reconcile Jobs.", *markers[:2], "// Run each Job's servers.", markers[2], "//", markers[3]]
    assert text(result, GO) == CONTROLLER % "\n".join(said)
    assert [bool(one.comment) for one in file_markers(GO, text(result, GO))] == [True, True, True, False]
    assert [entry.grants[0].resource for entry in result.left] == ["daemonsets"]


def test_the_role_for_leader_election_does_not_take_the_controllers_reasons():
    jobs = role_of(rule("jobs", "list", "watch", group="batch"))
    election = rule("leases", "get", "create", "update", group="coordination.k8s.io")
    election = role_of(election + rule("jobs", "list", "watch", group="batch"), "election")
    binding = DEPLOYMENT.partition("---\n")[2].replace("ClusterRole, name: op", "Role, name: election")
    election = f"{election}---\n{binding}".replace("ClusterRole", "Role")
    source = (CONTROLLER % "").replace("Options{}", "Options{LeaderElection: true}").encode()
    files = {"go.mod": GO_MOD, "main.go": MAIN, GO: source, "util/util.go": UTIL}
    result = fixed(files | chart(election, operator=DEPLOYMENT, main=jobs), ["comment"])
    assert [line.strip() for line in text(result).splitlines() if "#" in line] == [
        "# Elect a leader, so that only one replica acts at a time."
    ]
    assert "# Watch and reconcile Jobs." in text(result, "chart/templates/main.yaml")


def test_one_of_several_markers_gives_no_other_controllers_reason():
    place = Place(GADGETS, 1)
    creation = call("batch:jobs", "create")
    needs = {Permission(Ref("Role", "op"), "batch", "jobs", "create", place, place): [creation]}
    controllers = Controllers([*SETUPS, creation], KINDS)
    assert comment(needs, controllers, GADGETS) == "Run each Widget's one-off tasks."
    assert comment(needs, controllers, GADGETS, repeated=True) == ""
    assert comment(needs, controllers, WIDGETS, repeated=True) == "Run each Widget's one-off tasks."
