"""A review that the release e8b71e0 began: its postponed job, its check run and its comments, as it stored them."""

import json
import sqlite3
from contextlib import closing

from tests.github.chart import CHART, UNDOCUMENTED
from tests.github.fake.repo import BOT, SLUG
from tests.server.process import Server

ROLE = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: manager
  namespace: system
rules:
  # Elect a leader.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
"""
ADMIN = """\
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: restore
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: restore, namespace: system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: restore, namespace: system}
"""
BASE = CHART | {
    "config/default/kustomization.yaml": "namePrefix: demo-\nnamespace: demo-system\nresources: [../rbac]\n",
    "config/rbac/kustomization.yaml": "resources: [role.yaml]\n",
    "config/rbac/role.yaml": ROLE,
}
CHANGE = UNDOCUMENTED | {
    "config/rbac/role.yaml": ROLE + '  - apiGroups: [""]\n    resources: [services]\n    verbs: [list]\n' + ADMIN
}
MARKERS = [
    "<!-- rbac-bot finding error 4fed9f1dc95f -->",  # the binding
    "<!-- rbac-bot finding warning d64dfda07388 -->",  # the chart's rule
    "<!-- rbac-bot finding warning be73dfeafdc3 -->",  # the rule in config/
]
STATUS = """
INSERT INTO workflow_status (
    workflow_uuid, status, name, queue_name, queue_partition_key, serialization, application_name, application_id,
    recovery_attempts, priority, attributes, created_at, updated_at, delay_until_epoch_ms
) VALUES (?, 'DELAYED', 'job', 'jobs', ?, 'portable_json', 'rbac-bot', '', 0, 0, 'null', 1, 1, 4000)
"""
INPUT = "INSERT INTO workflow_input (workflow_uuid, inputs, retention_timestamp) VALUES (?, ?, 1)"


def store_job(folder, pull):
    repo = pull.repo
    fields = {"kind": "review", "delivery": "d1", "installation": repo.installation, "repository": repo.name}
    fields |= {"number": 1, "head": pull.head, "base": "", "branch": "", "rerun": False}
    fields |= {"source": "", "comment": 0, "user": 0, "attempt": 1}
    key = f"review {repo.installation} {repo.name} 1 d1 1"
    with closing(sqlite3.connect(folder / ".rbac-bot/jobs.sqlite")) as connection, connection:
        connection.execute(STATUS, [key, f"{repo.name} 1"])
        connection.execute(INPUT, [key, json.dumps({"namedArgs": {}, "positionalArgs": [fields]})])


def test_its_job_runs_and_finds_its_comments_and_its_check(hub, tmp_path):
    pull = hub.repo(BASE).pull(CHANGE)
    pull.comments.append({"id": 1, "user": BOT, "body": "<!-- rbac-bot summary -->\nThe summary."})
    for number, marker in enumerate(MARKERS, 2):
        pull.inline.append({"id": number, "user": BOT, "body": f"{marker}\nThe finding.", "original_line": 11})
    run = {"id": 5, "name": "rbac-bot", "head_sha": pull.head, "external_id": "pull 1", "status": "in_progress"}
    pull.repo.checks.append(run | {"app": {"slug": SLUG}, "conclusion": None, "output": {"summary": None}})

    with Server(hub, tmp_path / "server") as server:  # The first start makes the tables.
        server.kill()
        store_job(server.folder, pull)
        server.start().settle()

    assert (pull.check["id"], pull.check["conclusion"]) == (5, "failure")
    assert (len(pull.comments), "cluster-admin" in pull.summary) == (1, True)
    assert [comment["body"].partition("\n")[0] for comment in pull.inline] == MARKERS
