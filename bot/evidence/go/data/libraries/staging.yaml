# Kubernetes' other published modules. docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: k8s.io/kubectl
  handles:
    drainer: [~/pkg/drain.Helper]
  rows:
    - {of: ~/pkg/util/podutils, call: "*"}
    # The helper's client is used by these calls alone. It evicts where the cluster can, and otherwise deletes.
    - {of: drainer, field: Client, returns: clientset}
    - {of: ~/pkg/drain, call: CheckEvictionSupport}
    - {of: ~/pkg/drain, call: RunNodeDrain, target: pods, needs: [list], may: [get, delete], purpose: drain_node}
    - {of: ~/pkg/drain, call: RunNodeDrain, target: pods/eviction, may: [create], purpose: drain_node}
    - {of: ~/pkg/drain, call: RunNodeDrain, target: "apps:daemonsets", may: [get], purpose: drain_node}
    - {of: drainer, call: GetPodsForDeletion, target: pods, needs: [list], purpose: drain_node}
    - {of: drainer, call: GetPodsForDeletion, target: "apps:daemonsets", may: [get], purpose: drain_node}
    - {of: drainer, call: DeleteOrEvictPods, target: pods, may: [get, delete], purpose: drain_node}
    - {of: drainer, call: DeleteOrEvictPods, target: pods/eviction, may: [create], purpose: drain_node}
    - {of: drainer, call: DeletePod, target: pods, needs: [delete], purpose: delete}
    - {of: drainer, call: EvictPod, target: pods/eviction, needs: [create], purpose: eviction}
    # A cordon is a patch, or an update if no patch can be made.
    - {of: ~/pkg/drain, call: RunCordonOrUncordon, target: nodes, needs: [patch], may: [update], purpose: cordon_node}
    - {of: ~/pkg/drain, call: [NewCordonHelper, NewCordonHelperFromRuntimeObject], returns: ~/pkg/drain.CordonHelper}
    - {of: ~/pkg/drain.CordonHelper, call: [PatchOrReplace, PatchOrReplaceWithContext], target: nodes, needs: [patch], may: [update], purpose: cordon_node}

- library: k8s.io/cli-runtime
  handles:
    config-flags: [~/pkg/genericclioptions.ConfigFlags, ~/pkg/genericclioptions.RESTClientGetter]
  rows:
    - {of: ~/pkg/genericclioptions, call: NewConfigFlags, returns: config-flags}
    - {of: config-flags, call: ToRESTConfig, returns: config}
    - {of: config-flags, call: ToRawKubeConfigLoader, returns: kubeconfig}
    - {of: config-flags, call: ToDiscoveryClient, returns: discovery}
    - {of: config-flags, call: [AddFlags, ToRESTMapper]}
    - {of: config-flags, call: [WithDeprecatedPasswordFlag, WithDiscoveryBurst, WithDiscoveryQPS, WithWarningPrinter, WithWrapConfigFn], returns: config-flags}

- {library: k8s.io/dynamic-resource-allocation/cel, rows: []}

- library: k8s.io/component-helpers
  rows:
    - {of: ~/node/util, call: PatchNodeCIDRs, target: nodes, needs: [patch], purpose: patch_node}
    - {of: ~/node/util, call: [PatchNodeStatus, SetNodeCondition], target: nodes/status, needs: [patch], purpose: patch_node}
    - {of: ~/apimachinery/lease, call: NewController, target: "coordination.k8s.io:leases", needs: [get, create, update], may: [delete], purpose: renew_lease}

# The generic server connects through the `ApplyTo` of its options. One that has no row is a doubt: see general.yaml.
- library: k8s.io/apiserver
  rows:
    - {of: &options ~/pkg/server/options, call: NewSecureServingOptions, returns: &serving ~/pkg/server/options.SecureServingOptions}
    - {of: *serving, call: WithLoopback, returns: *serving}
    - {of: [*serving, ~/pkg/server/options.SecureServingOptionsWithLoopback], call: "*"}
    # What is sent with this config is in the rows of the options that are applied to it.
    - {of: ~/pkg/server, call: NewRecommendedConfig, returns: &config ~/pkg/server.RecommendedConfig}
    - {of: *config, field: ClientConfig, returns: config}
    - {of: ~/pkg/util/webhook, call: LoadKubeconfig, returns: config}
    - {of: [~/pkg/server/dynamiccertificates], call: NewDynamicCAFromConfigMapController, target: configmaps, needs: [list, watch], purpose: informer}

    - {of: *options, call: NewDelegatingAuthenticationOptions, returns: &authentication ~/pkg/server/options.DelegatingAuthenticationOptions}
    - {of: *authentication, call: ApplyTo, target: &tokens "authentication.k8s.io:tokenreviews", may: [create], purpose: delegated_authentication}
    - {of: *authentication, call: ApplyTo, target: configmaps, may: [get, list, watch], purpose: delegated_authentication}
    - {of: *options, call: NewDelegatingAuthorizationOptions, returns: &authorization ~/pkg/server/options.DelegatingAuthorizationOptions}
    - {of: *authorization, call: ApplyTo, target: &reviews "authorization.k8s.io:subjectaccessreviews", may: [create], purpose: delegated_authorization}
    - {of: *options, call: NewRecommendedOptions, returns: &recommended ~/pkg/server/options.RecommendedOptions}
    - {of: *recommended, call: ApplyTo, target: [*tokens, *reviews], may: [create], purpose: delegated_authentication}
    - {of: *recommended, call: ApplyTo, target: configmaps, may: [get, list, watch], purpose: delegated_authentication}
    - {of: *recommended, call: ApplyTo, target: &flows ["flowcontrol.apiserver.k8s.io:flowschemas", "flowcontrol.apiserver.k8s.io:prioritylevelconfigurations"], may: [list, watch], purpose: flow_control}
    - {of: *recommended, call: ApplyTo, target: &flow-status "flowcontrol.apiserver.k8s.io:flowschemas/status", may: [patch], purpose: flow_control}
    - {of: *recommended, call: ApplyTo, may: [list, watch], doubt: "the server's admission plugins watch their policies, and the parameters of those"}
    - {of: *recommended, call: ApplyTo, target: namespaces, may: [get], purpose: read_reference}
    - {of: ~/pkg/authentication/authenticatorfactory.DelegatingAuthenticatorConfig, field: TokenAccessReviewClient, target: *tokens, may: [create], purpose: delegated_authentication}
    - {of: ~/pkg/authorization/authorizerfactory.DelegatingAuthorizerConfig, field: SubjectAccessReviewClient, target: *reviews, may: [create], purpose: delegated_authorization}
    - {of: ~/pkg/admission/plugin/policy/matching, call: NewMatcher, target: namespaces, may: [get], purpose: read_reference}

- library: sigs.k8s.io/custom-metrics-apiserver
  rows:
    - {of: &adapter ~/pkg/cmd.AdapterBase, call: Flags, returns: github.com/spf13/pflag.FlagSet}
    - {of: *adapter, call: ClientConfig, returns: config}
    - {of: *adapter, call: DiscoveryClient, returns: discovery}
    - {of: *adapter, call: DynamicClient, returns: dynamic}
    - {of: *adapter, call: Informers, returns: factory}
    - {of: *adapter, call: RESTMapper, returns: k8s.io/apimachinery/pkg/api/meta.RESTMapper}
    - {of: *adapter, call: [InstallFlags, WithCustomMetrics, WithExternalMetrics]}
    - {of: *adapter, call: &serves [Run, Server, Config], target: *tokens, may: [create], purpose: delegated_authentication}
    - {of: *adapter, call: *serves, target: configmaps, may: [get, list, watch], purpose: delegated_authentication}
    - {of: *adapter, call: *serves, target: *reviews, may: [create], purpose: delegated_authorization}
    - {of: *adapter, call: *serves, target: *flows, may: [list, watch], purpose: flow_control}
    - {of: *adapter, call: *serves, target: *flow-status, may: [patch], purpose: flow_control}

# The helpers of the built-in controllers. A manager of references patches through the control that it is given.
- library: k8s.io/kubernetes/pkg/controller
  rows:
    - {of: "~", call: PatchNodeTaints, target: nodes, needs: [patch], purpose: patch_node}
    - {of: "~", call: [AddOrUpdateTaintOnNode, RemoveTaintOffNode, AddOrUpdateLabelsOnNode], target: nodes, may: [get, patch], purpose: patch_node}
    - {of: ~.RealPodControl, field: KubeClient, target: pods, may: [create, patch, delete], purpose: controller_helper}
    - {of: ~.RealRSControl, field: KubeClient, target: "apps:replicasets", may: [patch], purpose: controller_helper}
    - {of: ~.RealControllerRevisionControl, field: KubeClient, target: "apps:controllerrevisions", may: [patch], purpose: controller_helper}
    - {of: "~", call: [NewPodControllerRefManager, NewReplicaSetControllerRefManager, NewControllerRevisionControllerRefManager], object: 1, target: K/finalizers, may: [update], purpose: blocking_owner_reference}
    - {of: "~", call: NewPodControllerRefManager, target: pods, may: [delete], purpose: change_owner}
    - {of: "~", call: NewReplicaSetControllerRefManager, target: "apps:replicasets", may: [delete], purpose: change_owner}
    - {of: "~", call: NewControllerRevisionControllerRefManager, target: "apps:controllerrevisions", may: [delete], purpose: change_owner}
