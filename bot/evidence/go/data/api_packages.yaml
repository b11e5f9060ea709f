# The API groups of well-known Go packages. docs/evidence-go.md says when they are asked.

# The group of the types below a package, whose path is written without a major version such as /v2.
# A * is the folder above the API version.
groups:
  github.com/argoproj/argo-cd/pkg/apis/application: argoproj.io
  github.com/argoproj/argo-rollouts/pkg/apis/rollouts: argoproj.io
  github.com/argoproj/argo-workflows/pkg/apis/workflow: argoproj.io
  github.com/cert-manager/cert-manager/pkg/apis/acme: acme.cert-manager.io
  github.com/cert-manager/cert-manager/pkg/apis/certmanager: cert-manager.io
  github.com/cloudnative-pg/cloudnative-pg/api: postgresql.cnpg.io
  github.com/coreos/prometheus-operator/pkg/apis/monitoring: monitoring.coreos.com
  github.com/csi-addons/kubernetes-csi-addons/api/csiaddons: csiaddons.openshift.io
  github.com/external-secrets/external-secrets/apis/externalsecrets: external-secrets.io
  github.com/fluxcd/helm-controller/api: helm.toolkit.fluxcd.io
  github.com/fluxcd/kustomize-controller/api: kustomize.toolkit.fluxcd.io
  github.com/fluxcd/notification-controller/api: notification.toolkit.fluxcd.io
  github.com/fluxcd/source-controller/api: source.toolkit.fluxcd.io
  github.com/jetstack/cert-manager/pkg/apis/certmanager: cert-manager.io
  github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis: k8s.cni.cncf.io
  github.com/kedacore/keda/apis/keda: keda.sh
  github.com/kubernetes-csi/external-snapshotter/client/apis/volumegroupsnapshot: groupsnapshot.storage.k8s.io
  github.com/kubernetes-csi/external-snapshotter/client/apis/volumesnapshot: snapshot.storage.k8s.io
  github.com/openshift/api/apps: apps.openshift.io
  github.com/openshift/api/build: build.openshift.io
  github.com/openshift/api/config: config.openshift.io
  github.com/openshift/api/console: console.openshift.io
  github.com/openshift/api/image: image.openshift.io
  github.com/openshift/api/machine: machine.openshift.io
  github.com/openshift/api/machineconfiguration: machineconfiguration.openshift.io
  github.com/openshift/api/oauth: oauth.openshift.io
  github.com/openshift/api/operator: operator.openshift.io
  github.com/openshift/api/project: project.openshift.io
  github.com/openshift/api/quota: quota.openshift.io
  github.com/openshift/api/route: route.openshift.io
  github.com/openshift/api/security: security.openshift.io
  github.com/openshift/api/template: template.openshift.io
  github.com/openshift/api/user: user.openshift.io
  github.com/operator-framework/api/pkg/operators: operators.coreos.com
  github.com/projectcontour/contour/apis/projectcontour: projectcontour.io
  github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring: monitoring.coreos.com
  github.com/servicemeshinterface/smi-sdk-go/pkg/apis/split: split.smi-spec.io
  github.com/tektoncd/pipeline/pkg/apis/pipeline: tekton.dev
  github.com/vmware-tanzu/velero/pkg/apis/velero: velero.io
  istio.io/client-go/pkg/apis: "*.istio.io"
  k8s.io/apiextensions-apiserver/pkg/apis/apiextensions: apiextensions.k8s.io
  k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis: autoscaling.k8s.io
  k8s.io/kube-aggregator/pkg/apis/apiregistration: apiregistration.k8s.io
  k8s.io/metrics/pkg/apis/metrics: metrics.k8s.io
  knative.dev/eventing/pkg/apis: "*.knative.dev"
  knative.dev/serving/pkg/apis/serving: serving.knative.dev
  kubevirt.io/api/core: kubevirt.io
  kubevirt.io/containerized-data-importer-api/pkg/apis/core: cdi.kubevirt.io
  open-cluster-management.io/api: "*.open-cluster-management.io"
  sigs.k8s.io/cluster-api/api/addons: addons.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/api/bootstrap: bootstrap.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/api/controlplane: controlplane.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/api/ipam: ipam.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/api/runtime: runtime.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/api: cluster.x-k8s.io
  sigs.k8s.io/cluster-api/bootstrap/kubeadm/api: bootstrap.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/controlplane/kubeadm/api: controlplane.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/exp/addons/api: addons.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/exp/api: cluster.x-k8s.io
  sigs.k8s.io/cluster-api/exp/ipam/api: ipam.cluster.x-k8s.io
  sigs.k8s.io/cluster-api/exp/runtime/api: runtime.cluster.x-k8s.io
  sigs.k8s.io/cluster-inventory-api/apis: multicluster.x-k8s.io
  sigs.k8s.io/container-object-storage-interface/client/apis/objectstorage: objectstorage.k8s.io
  sigs.k8s.io/external-dns/apis: externaldns.k8s.io
  sigs.k8s.io/gateway-api/apis: gateway.networking.k8s.io
  sigs.k8s.io/jobset/api/jobset: jobset.x-k8s.io
  sigs.k8s.io/karpenter/pkg/apis: karpenter.sh
  sigs.k8s.io/kueue/apis/kueue: kueue.x-k8s.io
  sigs.k8s.io/lws/api/leaderworkerset: leaderworkerset.x-k8s.io
  sigs.k8s.io/mcs-api/pkg/apis: multicluster.x-k8s.io
  sigs.k8s.io/network-policy-api/apis: policy.networking.k8s.io
  sigs.k8s.io/scheduler-plugins/apis/scheduling: scheduling.x-k8s.io
  sigs.k8s.io/secrets-store-csi-driver/apis: secrets-store.csi.x-k8s.io
  volcano.sh/apis/pkg/apis: "*.volcano.sh"

# Projects whose generated clients are for the types of another.
clients:
  github.com/openshift/client-go: github.com/openshift/api

# Resources that are not the regular plural of their kind, by that regular plural.
plurals:
  networkattachmentdefinitions: network-attachment-definitions
  securitycontextconstraintses: securitycontextconstraints
  podmetricses: pods
  nodemetricses: nodes
