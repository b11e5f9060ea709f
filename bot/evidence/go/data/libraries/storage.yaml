# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: github.com/kubernetes-csi/csi-lib-utils
  rows:
    - {of: ~/config, call: BuildConfig, returns: config}
    - {of: &election ~/leaderelection, call: [NewLeaderElection, NewLeaderElectionWithLeases], target: &leases "coordination.k8s.io:leases", needs: &locks [get, create, update], purpose: leader_election}
    - {of: *election, call: RunWithLeaderElection, target: *leases, may: *locks, purpose: leader_election}
    - {of: *election, call: NewLeaderElectionWithEndpoints, target: endpoints, needs: *locks, purpose: leader_election}
    - {of: *election, call: NewLeaderElectionWithConfigMaps, target: configmaps, needs: *locks, purpose: leader_election}
    - of: *election
      call: [NewLeaderElection, NewLeaderElectionWithLeases, NewLeaderElectionWithEndpoints, NewLeaderElectionWithConfigMaps, RunWithLeaderElection]
      target: events
      may: [create, patch, update]
      purpose: leader_election_events

# The rows hold for every major version, so they list what any of them sends.
- library: sigs.k8s.io/sig-storage-lib-external-provisioner
  rows:
    - {of: &package ~/controller, call: &new NewProvisionController, target: persistentvolumes, may: [get, list, watch, create, update, patch, delete], purpose: provision_volumes}
    - {of: *package, call: *new, target: persistentvolumeclaims, may: [get, list, watch, update], purpose: provision_volumes}
    - {of: *package, call: *new, target: "storage.k8s.io:storageclasses", may: [get, list, watch], purpose: provision_volumes}
    - {of: *package, call: *new, target: nodes, may: [get], purpose: provision_volumes}
    # For a claim that waits for its first consumer. Later versions may be given a lister in its place.
    - {of: *package, call: *new, before: v6.2, target: nodes, needs: [get], purpose: provision_volumes}
    - {of: *package, call: *new, target: events, may: [create, patch, update], purpose: event_recorder}
    - {of: *package, call: *new, target: [*leases, endpoints], may: *locks, purpose: leader_election}
