# What holds for no one library. docs/evidence-go.md explains each list.

# Packages that send nothing with a client that they are given. Regular expressions; each covers what lies below it.
harmless:
  - '[a-z]+' # the standard library has no dot in its first part
  - golang\.org/x
  - github\.com/go-logr
  - go\.uber\.org/zap
  - github\.com/sirupsen/logrus
  - github\.com/rs/zerolog
  - github\.com/go-kit/(?:kit/)?log
  - github\.com/golang/glog
  - go\.opentelemetry\.io/otel
  - github\.com/google/go-cmp
  - (?:gopkg\.in|go\.yaml\.in|sigs\.k8s\.io)/yaml(?:\.v\d)?
  - github\.com/davecgh/go-spew
  - github\.com/pkg/errors
  - emperror\.dev/errors
  - github\.com/samber/lo
  - github\.com/prometheus/client_golang/prometheus(?!/push) # its other packages send with the HTTP client that they are given
  - github\.com/spf13
  - github\.com/gorilla/mux
  - github\.com/go-chi
  - github\.com/julienschmidt/httprouter
  - google\.golang\.org/grpc
  - k8s\.io/klog
  - k8s\.io/utils
  - k8s\.io/api
  - k8s\.io/apimachinery
  - k8s\.io/component-base
  - k8s\.io/client-go/util/(?:cert|connrotation|consistencydetector|csaupgrade|exec|flowcontrol|homedir|jsonpath|keyutil|retry|watchlist|workqueue)
  - sigs\.k8s\.io/controller-runtime/pkg/(?:certwatcher|handler|healthz|log|predicate|webhook|metrics/server)

# A package whose path matches one of these may connect to the cluster without being handed anything.
near_kubernetes: [k8s, '\bkube', operator, controller, openshift, helm, knative, crossplane, fluxcd, argoproj, rancher, istio, gardener, karpenter, open-cluster-management, kmodules]

# Packages that send requests though they are handed no client. Any call into one is a doubt.
# The name of the function or method counts as a last part of the path.
self_connecting:
  - helm\.sh/helm/v\d+/pkg/(?:action|cmd|kube)
  - k8s\.io/apiserver/pkg/server/options/Apply\w*
  - k8s\.io/cli-runtime/pkg/resource
  - k8s\.io/cloud-provider/(?:app|options)
  - k8s\.io/kubectl/pkg/cmd(?!/util/CheckErr$)
  - k8s\.io/kubernetes/cmd
  - sigs\.k8s\.io/cli-utils/pkg/apply
  - sigs\.k8s\.io/custom-metrics-apiserver/pkg/cmd
  - knative\.dev/pkg/injection
  - github\.com/openshift/library-go/pkg/controller/controllercmd
  - github\.com/prometheus/prometheus/discovery/kubernetes
  - github\.com/hashicorp/go-discover

# Packages whose results tell of objects or of the program's progress, and never of how it was started.
at_run_time:
  - context
  - sync
  - time
  - reflect
  - k8s\.io/client-go
  - k8s\.io/apimachinery/pkg/(?:api|apis|runtime|types|watch|util/wait)
  - sigs\.k8s\.io/controller-runtime

# Programs that the code may start, and that never call the API server. Any other may, with the pod's account.
harmless_commands: [git, gpg, openssl, ssh, ssh-keygen, tar, gzip, unzip, cp, mv, rm, mkdir, chmod, chown, cat, ls, df, du, ps,
                    kill, uname, hostname, mount, umount, findmnt, lsblk, blkid, ip, iptables, ip6tables, nft, sysctl, modprobe,
                    dd, fuser, shred, udevadm, dmsetup, cryptsetup, sgdisk, wipefs, blockdev, lvs, vgs, pvs, lvchange, vgchange,
                    resize2fs, xfs_growfs, fsck, ipset, conntrack, ethtool, tc, nginx, haproxy, vtysh, diff, sleep,
                    pgrep, pkill, postgres, initdb, psql, pgbouncer, pg_ctl, pg_isready, pg_dump, pg_dumpall, pg_restore,
                    pg_basebackup, pg_controldata, pg_rewind, pg_upgrade, mysql, mysqladmin, mysqldump, mysqlbinlog, xtrabackup,
                    xbcloud, xbstream, mongodump, mongorestore, redis-cli, zstd, xz]

# Handles that can send nothing beyond what was counted when they were made, whoever is given them.
passive: [recorder, events-recorder, broadcaster, events-broadcaster, discovery, lock, request-source, webhook-builder, reflected]

# Methods that libraries call, so that they run although nothing in the repository calls them; and their most parameters.
callbacks: {Reconcile: 2, Start: 1, Handle: 2, ServeHTTP: 2, Default: 2, ValidateCreate: 2, ValidateUpdate: 3, ValidateDelete: 2,
            OnAdd: 2, OnUpdate: 2, OnDelete: 1, Collect: 1}

# An update of an absent object of these kinds creates it, which takes `create`. One that was just read is not absent,
# so most kinds count only for an object that the code has `built`.
created_by_update:
  coordination.k8s.io:leases: always
  ":endpoints": always
  ":events": built
  ":limitranges": built
  ":services": built
  events.k8s.io:events: built
  node.k8s.io:runtimeclasses: built
  rbac.authorization.k8s.io:clusterrolebindings: built
  rbac.authorization.k8s.io:clusterroles: built
  rbac.authorization.k8s.io:rolebindings: built
  rbac.authorization.k8s.io:roles: built

# The values of libraries' constants. One that is a number has a word here, for the rows' `when` and `unless`.
constants:
  k8s.io/client-go/tools/leaderelection/resourcelock.LeasesResourceLock: leases
  github.com/open-policy-agent/cert-controller/pkg/rotator.Validating: validating
  github.com/open-policy-agent/cert-controller/pkg/rotator.Mutating: mutating
  github.com/open-policy-agent/cert-controller/pkg/rotator.CRDConversion: conversion
  github.com/open-policy-agent/cert-controller/pkg/rotator.APIService: service
  github.com/open-policy-agent/cert-controller/pkg/rotator.ExternalDataProvider: provider
  k8s.io/api/rbac/v1.VerbAll: "*"
  k8s.io/api/rbac/v1.ResourceAll: "*"
  k8s.io/api/rbac/v1.APIGroupAll: "*"
  k8s.io/api/core/v1.ResourcePods: pods
  k8s.io/api/core/v1.ResourceSecrets: secrets
  k8s.io/api/core/v1.ResourceConfigMaps: configmaps
  k8s.io/api/core/v1.ResourceServices: services
  k8s.io/apiserver/pkg/authentication/user.SystemPrivilegedGroup: system:masters
