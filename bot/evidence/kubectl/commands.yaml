# What each kubectl subcommand sends. tests/evidence/kubectl/test_table.py runs every row against the API server.
#
# A request is `VERB` on the command's target, `VERB /SUBRESOURCE` of it, or `VERB RESOURCE.GROUP`. With a `?` it is
# sent only in some circumstances, or kubectl goes on without it: it keeps a grant in use, and is never missing.
#
#   sends     always
#   named     for objects that are given by name or in a file
#   selected  for objects that are found with a selector, `--all` or no name
#   kind      the target, where the operands are only names. `TYPE/NAME` overrides it if there is an `owner`.
#   owner     in place of the above, where `TYPE/NAME` stands for one of that object's pods
#   doubt     verbs that it may also send for any kind
#   when      rows that apply in place of this one if the flag is on. The first that fits counts.
commands:
  get:
    named: [get]
    selected: [list]
    when:
      --watch: &watch {sends: [watch], named: ["get?", "list?"], selected: [list]}
      --watch-only: *watch
  describe: {sends: ["get?", "list?"], named: [get], selected: [list], doubt: [get, list]}
  events: {kind: events, sends: [list, "watch?"]}
  wait:
    sends: [list, watch]
    named: [get]
    when:
      --for=create: {sends: ["list?", "watch?"], named: [get], selected: [list]}
      --for=delete: {sends: ["get?", list, watch], named: [get]}

  # Waiting is the default, but it takes `list` and `watch` only while the object is still there: see `lingering`.
  delete:
    sends: [delete, "get?", "list?", "watch?"]
    selected: [list]
    when:
      --wait=false: {sends: [delete], selected: [list]}
      --wait: &waits {sends: [delete, "get?", list, watch]}
      --timeout: *waits
  apply:
    sends: [get, patch, "create?"]
    when:
      --prune: {sends: [get, patch, "create?"], doubt: [get, list, create, patch, delete]}
      --force: {sends: [get, patch, "create?", "delete?"]}
      --server-side: {sends: [patch, "get?", "create?"]}
  replace:
    sends: [update, "get?"]
    when:
      --force: {sends: [delete, create, "get?", "list?", "watch?"]}
  patch: {sends: [get, patch]}
  label: &edit {sends: [patch], named: [get], selected: [list]}
  annotate: *edit
  taint: {sends: [patch, "get?"], named: [get], selected: [list]}
  set image: *edit
  set resources: *edit
  set env:
    <<: *edit
    when:
      --from: &set_env_reads {sends: ["patch?"], named: [get], selected: [list], doubt: [get]}
      --list: *set_env_reads
  scale:
    sends: [patch /scale]
    named: ["get?"]
    selected: [list]
    when:
      --current-replicas: &scale_if {sends: [get /scale, update /scale], named: ["get?"], selected: [list]}
      --resource-version: *scale_if
      --timeout: {sends: [patch /scale, get /scale], named: ["get?"], selected: [list]}
  rollout restart: *edit
  rollout pause: *edit
  rollout resume: *edit
  rollout status: {sends: [list, watch], named: [get]}

  create: {sends: [create]}
  create configmap: &configmap {kind: configmaps, sends: [create]}
  create cm: *configmap
  create secret: {kind: secrets, sends: [create]}
  create namespace: &namespace {kind: namespaces, sends: [create]}
  create ns: *namespace
  create serviceaccount: &account {kind: serviceaccounts, sends: [create]}
  create sa: *account
  create token: {kind: serviceaccounts, sends: [create /token]}
  create deployment: {kind: deployments.apps, sends: [create]}
  create service: {kind: services, sends: [create]}
  create rolebinding: {kind: rolebindings.rbac.authorization.k8s.io, sends: [create]}
  create clusterrolebinding: {kind: clusterrolebindings.rbac.authorization.k8s.io, sends: [create]}
  create job:
    kind: jobs.batch
    sends: [create]
    when:
      --from: {sends: [create, get cronjobs.batch, "update cronjobs/finalizers.batch?"]}

  logs:
    kind: pods
    sends: [get /log]
    named: [get]
    selected: [list]
    owner: [get, list pods, "get pods?", "watch pods?", get pods/log]
  # kubectl tries a WebSocket, which is a `get`, and falls back on a POST.
  exec:
    kind: pods
    sends: [get, create /exec, "get /exec?"]
    owner: [get, list pods, "get pods?", "watch pods?", create pods/exec, "get pods/exec?"]
  cp: {kind: pods, sends: [get, create /exec, "get /exec?"]}
  cordon: &cordon {kind: nodes, sends: [patch, "update?"], named: [get], selected: [list]}
  uncordon: *cordon
  drain:
    kind: nodes
    sends: [patch, "update?", list pods, "get pods?", "create pods/eviction?", "delete pods?", "get daemonsets.apps?"]
    named: [get]
    selected: [list]

  # These take no more than every account holds.
  version: {}
  api-resources: {}
  api-versions: {}
  auth can-i: {}
  auth whoami: {}
  explain: {}
  kustomize: {}

# Kubernetes gives these a finalizer, so each outlasts its deletion, and `delete` always has to wait for it.
lingering: [persistentvolumeclaims, persistentvolumes, namespaces, customresourcedefinitions]

# With one of these, the request goes to another cluster or under another name.
other_identity: [--kubeconfig, --context, --cluster, --user, --server, --token, --as, --client-certificate]

short_flags:
  {-A: --all-namespaces, -L: --label-columns, -R: --recursive, -c: --container, -e: --env, -f: --filename, -i: --stdin,
   -k: --kustomize, -l: --selector, -n: --namespace, -o: --output, -p: --patch, -q: --quiet, -r: --replicas, -s: --server,
   -t: --tty, -v: --v, -w: --watch}
short_flags_of_logs: {-f: --follow, -p: --previous}

# Flags that take the next word as their value.
valued_flags:
  [--api-group, --api-version, --as, --as-group, --as-uid, --audience, --bound-object-kind, --bound-object-name, --bound-object-uid,
   --cache-dir, --categories, --cert, --certificate-authority, --chunk-size, --client-certificate, --client-key, --cluster,
   --clusterrole, --container, --containers, --context, --current-replicas, --docker-email, --docker-password,
   --docker-server, --docker-username, --duration, --env, --field-manager, --field-selector, --filename, --for, --from,
   --from-env-file, --from-file, --from-literal, --grace-period, --group, --image, --key, --keys, --kubeconfig, --kuberc,
   --kustomize, --label-columns, --limit-bytes, --limits, --log-flush-frequency, --max-log-requests, --namespace, --output,
   --password, --patch, --patch-file, --pod-running-timeout, --pod-selector, --port, --profile, --profile-output,
   --prune-allowlist, --raw, --replicas, --request-timeout, --requests, --resource-version, --retries, --revision, --role,
   --selector, --server, --serviceaccount, --since, --since-time, --skip-wait-for-delete-timeout, --sort-by, --subresource,
   --tail, --template, --timeout, --tls-server-name, --token, --type, --types, --user, --username, --v, --verbs, --vmodule]

short_names:
  {cj: cronjobs, cm: configmaps, crd: customresourcedefinitions, crds: customresourcedefinitions, cs: componentstatuses,
   csr: certificatesigningrequests, deploy: deployments, ds: daemonsets, ep: endpoints, ev: events,
   hpa: horizontalpodautoscalers, ing: ingresses, ip: ipaddresses, limits: limitranges, netpol: networkpolicies, "no": nodes,
   ns: namespaces, pc: priorityclasses, pdb: poddisruptionbudgets, po: pods, pv: persistentvolumes,
   pvc: persistentvolumeclaims, quota: resourcequotas, rc: replicationcontrollers, rs: replicasets, sa: serviceaccounts,
   sc: storageclasses, sts: statefulsets, svc: services, vac: volumeattributesclasses}

# Commands that send no request and start no other program. Any other may need anything.
harmless:
  [":", "[", base64, basename, break, cat, cd, chmod, comm, continue, cp, cut, date, diff, dirname, echo, egrep, exit, expr,
   "false", grep, head, hostname, jq, ls, mapfile, mkdir, mktemp, mv, openssl, pgrep, printf, pwd, read, readarray, return, rm, sed,
   seq, set, sha256sum, shift, shopt, sleep, sort, tail, tee, test, touch, tr, "true", uniq, wait, wc, which, yq]

# Commands that start the rest of their line, after their own options.
wrappers: [exec, command, time, timeout, env, nohup, nice, xargs, tini, dumb-init, catatonit, busybox]
