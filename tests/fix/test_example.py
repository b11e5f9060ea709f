"""The fixed example chart, installed on a real API server, against the calls of the example's source."""

import subprocess
from pathlib import Path
from shutil import copytree

import yaml

from bot.cli import main
from bot.evidence.languages import SOURCE
from bot.evidence.source import read_source
from bot.trees.folder import read_folder
from tests import oracles
from tests.apiserver import cluster, collection, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/cache-operator"
APPLY = {"Content-Type": "application/apply-patch+yaml"}
MERGE = {"Content-Type": "application/merge-patch+json"}
LABELS = {"example.com/cache": "demo"}
SERVERS = {
    "selector": {"matchLabels": LABELS},
    "template": {"metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "cache", "image": "cache:1.0"}]}},
}


def install(server, chart, namespace):
    """Returns the token of the chart's account."""
    paths = {
        "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        "ServiceAccount": f"/api/v1/namespaces/{namespace}/serviceaccounts",
        "ClusterRole": collection("clusterroles"),
        "ClusterRoleBinding": collection("clusterrolebindings"),
        "Deployment": f"/apis/apps/v1/namespaces/{namespace}/deployments",
    }
    command = [oracles.program("helm"), "template", chart, "--include-crds", "--namespace", namespace]
    for document in filter(None, yaml.safe_load_all(subprocess.check_output(command))):
        server.create(paths[document["kind"]], document)
    server.settle()
    wait_for(lambda: server.call("GET", "/apis/example.com/v1/caches").status == 200, "the CRD")
    return server.create(f"{paths['ServiceAccount']}/cache-operator/token", {"spec": {}})["status"]["token"]


def test_every_call_of_the_example_is_allowed_after_the_fix_and_what_went_is_refused(tmp_path):
    repository = copytree(EXAMPLE, tmp_path / "example")
    assert main(["fix", "--repo", str(repository)]) == 0
    server = cluster()
    namespace = server.namespace()
    token = install(server, repository / "chart", namespace)
    core, apps, own = (f"/{api}/v1/namespaces/{namespace}" for api in ("api", "apis/apps", "apis/example.com"))
    server.create(f"{own}/caches", {"apiVersion": "example.com/v1", "kind": "Cache", "metadata": {"name": "demo"}})
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "demo"}, "data": {"eviction": "lru"}}
    servers = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "demo"}, "spec": SERVERS}

    def status(method, path, body=None, headers=None):
        return server.call(method, path, body, token=token, headers=headers).status

    # Written from the source itself, so that they do not rest on our reading of it.
    for first_then_again in 201, 200:
        assert status("PATCH", f"{core}/configmaps/demo?fieldManager=operator", settings, APPLY) == first_then_again
        assert status("PATCH", f"{apps}/statefulsets/demo?fieldManager=operator", servers, APPLY) == first_then_again
    for watched in "/apis/example.com/v1/caches", "/apis/apps/v1/statefulsets":
        assert status("GET", watched) == 200
        # One event, so that the stream reads as JSON.
        assert status("GET", f"{watched}?watch=1&timeoutSeconds=1&fieldSelector=metadata.namespace={namespace}") == 200
    assert status("GET", f"{core}/pods?fieldSelector=status.phase%3DRunning") == 200
    assert status("PATCH", f"{own}/caches/demo/status", {"status": {"ready": 0}}, MERGE) == 200

    (program,) = read_source(read_folder(repository, SOURCE), {}).programs
    assert program.needs
    for need in program.needs:
        resource, _, subresource = need.resource.partition("/")
        asked = {"group": need.group, "resource": resource, "subresource": subresource, "verb": need.verb}
        assert server.allows(f"system:serviceaccount:{namespace}:cache-operator", **asked), need

    assert status("PUT", f"{core}/configmaps/demo", settings) == 403
    assert status("PUT", f"{apps}/statefulsets/demo", servers) == 403
    assert status("GET", f"{own}/caches/demo") == 403
    assert status("DELETE", f"/apis/batch/v1/namespaces/{namespace}/jobs/demo") == 403
