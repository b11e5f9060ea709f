# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: github.com/open-policy-agent/cert-controller
  rows:
    - {of: ~/pkg/rotator, call: AddRotator, target: secrets, may: &rotates [get, list, watch, update], purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, target: ["admissionregistration.k8s.io:validatingwebhookconfigurations", "admissionregistration.k8s.io:mutatingwebhookconfigurations"], may: *rotates, purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, target: "apiextensions.k8s.io:customresourcedefinitions", may: *rotates, purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, target: "apiregistration.k8s.io:apiservices", may: *rotates, purpose: certificate_rotator}
    - {of: ~/pkg/rotator, call: AddRotator, target: "externaldata.gatekeeper.sh:providers", may: *rotates, purpose: certificate_rotator}

- library: github.com/operator-framework/operator-lib
  rows:
    - {of: ~/leader, call: Become, target: configmaps, may: [get, create, delete], purpose: leader_election}
    - {of: ~/leader, call: Become, target: pods, may: [get, delete], purpose: leader_election}
    - {of: ~/leader, call: Become, target: nodes, may: [get], purpose: leader_election}
