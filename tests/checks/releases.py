"""Templates for the checks on installs and upgrades, and the real Helm on the real API server."""

import json
import subprocess
import time

from tests import charts, oracles
from tests.apiserver import RBAC_GROUP, cluster, unique

NAMESPACE = "{{ .Release.Namespace }}"


def hook(phases, weight=None, policy=None):
    written = {"hook": phases, "hook-weight": weight, "hook-delete-policy": policy}
    return {f"helm.sh/{key}": str(value) for key, value in written.items() if value is not None}


def document(version, kind, name, annotations=None, namespace=None):
    text = f"---\napiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}\n"
    if namespace:
        text += f"  namespace: {namespace}\n"
    return text + (f"  annotations: {json.dumps(annotations)}\n" if annotations else "")


def account(name="op", annotations=None, namespace=None):
    return document("v1", "ServiceAccount", name, annotations, namespace)


def role(name="op", annotations=None, kind="Role"):
    rules = "rules:\n# Report readiness.\n- {apiGroups: [''], resources: [pods], verbs: [get]}\n"
    return document(f"{RBAC_GROUP}/v1", kind, name, annotations) + rules


def binding(name="op", annotations=None, *, role="op", to="op", home=NAMESPACE, kind="Role", wide=False):
    return (
        document(f"{RBAC_GROUP}/v1", "ClusterRoleBinding" if wide else "RoleBinding", name, annotations)
        + f"roleRef:\n  apiGroup: {RBAC_GROUP}\n  kind: {'ClusterRole' if wide else kind}\n  name: {role}\n"
        + f"subjects:\n- kind: ServiceAccount\n  name: {to}\n  namespace: {home}\n"
    )


def workload(name="task", annotations=None, *, runs_as="op", kind="Job", command="run", image="example.org/task"):
    return document("batch/v1" if kind == "Job" else "apps/v1", kind, name, annotations) + (
        "spec:\n  template:\n    spec:\n      restartPolicy: Never\n"
        f"      serviceAccountName: {runs_as}\n"
        f"      containers: [{{name: main, image: '{image}', command: [{command}]}}]\n"
    )


class Helm:
    """One release in a namespace of its own. No controller runs, so this finishes each hook Job itself."""

    def __init__(self, folder):
        self.server, self.folder = cluster(), folder
        self.namespace, self.release = self.server.namespace(), unique("release")
        self.allowed = []  # for each Job that ran, whether its account existed and could read pods
        address = {
            "server": f"https://127.0.0.1:{self.server.port}",
            "certificate-authority": str(self.server.certificate),
        }
        config = {
            "clusters": [{"name": "test", "cluster": address}],
            "users": [{"name": "test", "user": {"token": self.server.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        folder.mkdir(exist_ok=True)
        (folder / "kubeconfig").write_text(json.dumps(config))

    def run(self, action, files=None, *options):
        """Return what Helm printed if it failed, and otherwise None."""
        chart = [charts.write(self.folder / unique("chart"), files) / "chart"] if files else []
        command = [oracles.program("helm"), action, self.release, *chart, *options, "--namespace", self.namespace]
        environment = {"KUBECONFIG": str(self.folder / "kubeconfig"), "HOME": str(self.folder)}
        with subprocess.Popen(
            [*command, "--timeout", "60s"],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as helm:
            while helm.poll() is None:
                self._finish_jobs()
                time.sleep(0.1)
            return helm.stderr.read() if helm.returncode else None

    def can_read_pods(self, name):
        self.server.settle(self.namespace)
        exists = self.server.call("GET", f"/api/v1/namespaces/{self.namespace}/serviceaccounts/{name}").status == 200
        user = f"system:serviceaccount:{self.namespace}:{name}"
        return exists and self.server.allows(user, verb="get", resource="pods", namespace=self.namespace)

    def _finish_jobs(self):
        path = f"/apis/batch/v1/namespaces/{self.namespace}/jobs"
        for job in self.server.call("GET", path).body["items"]:
            if job["status"]:
                continue
            self.allowed.append(self.can_read_pods(job["spec"]["template"]["spec"]["serviceAccountName"]))
            now = job["metadata"]["creationTimestamp"]
            conditions = [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")]
            job["status"] = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
            assert self.server.call("PUT", f"{path}/{job['metadata']['name']}/status", job).status == 200
