# docs/evidence-go.md explains each column. A leading ~ stands for the module's path.
- module: github.com/open-policy-agent/cert-controller
  rows:
    - {of: ~/pkg/rotator, call: AddRotator, resources: [secrets], may: &rotates [get, list, watch, update], purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, group: admissionregistration.k8s.io, resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], may: *rotates, purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, group: apiextensions.k8s.io, resources: [customresourcedefinitions], may: *rotates, purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, group: apiregistration.k8s.io, resources: [apiservices], may: *rotates, purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, group: externaldata.gatekeeper.sh, resources: [providers], may: *rotates, purpose: certificate_rotator}

- module: github.com/operator-framework/operator-lib
  rows:
    - {of: ~/leader, call: Become, resources: [configmaps], may: [get, create, delete], purpose: leader_election}
    - {of: ~/leader, call: Become, resources: [pods], may: [get, delete], purpose: leader_election}
    - {of: ~/leader, call: Become, resources: [nodes], may: [get], purpose: leader_election}
