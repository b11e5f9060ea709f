"""Small Go operators, written out in a test."""

from tests.evidence.repository import doubts_of, needs_of, program_of

IMPORTS = """\
import (
	"context"; "os"; "os/exec"; "reflect"
	appsv1 "k8s.io/api/apps/v1"; batchv1 "k8s.io/api/batch/v1"; corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"; networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/errors"; "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"; "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"; "k8s.io/apimachinery/pkg/runtime/schema"; "k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"; typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/dynamic"; "k8s.io/client-go/informers"; "k8s.io/client-go/kubernetes"; "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"; "k8s.io/client-go/tools/record"; "k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"; "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"; "sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"; "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	routev1 "github.com/openshift/api/route/v1"; "github.com/open-policy-agent/cert-controller/pkg/rotator"
	"github.com/spf13/cobra"; "helm.sh/helm/v3/pkg/action"
	"example.org/kit"; "example.org/kubekit"; gadgetv1 "example.org/gadgets/api/v1"
	widgetv1 "example.com/widget-operator/api/v1"
)
"""

API = """\
// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Widget struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Spec WidgetSpec
}
type WidgetSpec struct { Exposed bool; Kind string `json:"kind"` }
type WidgetList struct {
	metav1.TypeMeta
	Items []Widget
}

// +kubebuilder:resource:scope=Cluster,path=mice
type Mouse struct { metav1.TypeMeta }
"""


def go_mod(runtime="v0.22.1", client="v0.34.1"):
    libraries = f"\tk8s.io/client-go {client}\n\tsigs.k8s.io/controller-runtime {runtime}\n"
    return f"module example.com/widget-operator\n\ngo 1.25\n\nrequire (\n{libraries})\n"


def operator(body="", items="", start="", options="", **versions):
    """`body` runs in Reconcile, where `r` is the manager's client and `cs` a clientset. `start` runs in main."""
    main = f"""package main
{IMPORTS}
type Reconciler struct {{
	client.Client
	Direct client.Reader
	Set kubernetes.Interface
	Recorder record.EventRecorder
	OnOpenShift bool
}}

func main() {{
	mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{{ {options} }})
	r := &Reconciler{{Client: mgr.GetClient(), Direct: mgr.GetAPIReader()}}
	{start}
}}

func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {{
	key, cs, widget := req.NamespacedName, r.Set, &widgetv1.Widget{{}}
	{body}
	return ctrl.Result{{}}, nil
}}
{items}
"""
    return {"go.mod": go_mod(**versions), "cmd/main.go": main, "api/v1/types.go": API}


def summary(files):
    """The needs, and after a question mark the doubts."""
    program = program_of(files)
    doubts = doubts_of(program)
    return f"{needs_of(program)} ? {doubts}".strip() if doubts else needs_of(program)


def role(rules, name="manager-role"):
    """As controller-gen writes it, from rows such as "apps/deployments get,list"."""
    text = f"---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: {name}\nrules:\n"
    for row in rules:
        target, verbs = row.split()
        first, _, rest = target.partition("/")
        group, resource = (first, rest) if "." in first or first in ("apps", "batch") else ('""', target)
        text += f"- apiGroups:\n  - {group}\n  resources:\n  - {resource}\n  verbs:\n"
        text += "".join(f"  - {verb}\n" for verb in verbs.split(","))
    return text


WORKLOAD = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager-role}
subjects: [{kind: ServiceAccount, name: manager, namespace: system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: system}
spec:
  template:
    spec:
      serviceAccountName: manager
      containers: [{name: manager, image: "example.com/widget-operator:1", command: [/manager]}]
"""


def config(*rules):
    return {"config/rbac/role.yaml": role(rules), "config/manager/manager.yaml": WORKLOAD}


def chart(*rules):
    return {
        "chart/Chart.yaml": "apiVersion: v2\nname: widget-operator\nversion: 1.0.0\n",
        "chart/templates/role.yaml": "{{/* Kept by hand. */}}\n" + role(rules),
        "chart/templates/manager.yaml": WORKLOAD,
    }
