# kube-leader-election. docs/call-tables.md explains the columns.
- library: kube_leader_election
  crates: [kube_leader_election]
  newest: "0.43"
  complete: true
  rows:
    - call: "LeaseLock::new(kube::Client, _, _) -> LeaseLock"
      target: "coordination.k8s.io:leases"
      needs: [get, create, patch]
      purpose: leader_election
