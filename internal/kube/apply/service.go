package apply

import (
	"context"
	"net/netip"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

var service = schema.GroupKind{Kind: "Service"}

// withoutHeldPorts returns a Service without the node ports that old holds, and any other
// object as it is. The server refuses a port that is taken before it looks at anything else.
func withoutHeldPorts(o, old *manifest.Object) *manifest.Object {
	if !manifest.Is(o, service) {
		return o
	}
	held := map[int64]bool{}
	eachNodePort(old, func(port int64, _ func()) { held[port] = true })
	o = o.DeepCopy()
	// On a Service of another type the port is a mistake, which the server has to see.
	if kind := fieldAt(o.Object, "spec", "type"); kind == "NodePort" || kind == "LoadBalancer" {
		eachNodePort(o, func(port int64, remove func()) {
			if held[port] {
				remove()
			}
		})
	}
	return o
}

func eachNodePort(o *manifest.Object, visit func(port int64, remove func())) {
	at := func(parent any, name string) {
		fields, _ := parent.(map[string]any)
		if port, ok := fields[name].(int64); ok {
			visit(port, func() { delete(fields, name) })
		}
	}
	at(o.Object["spec"], "healthCheckNodePort")
	ports, _ := fieldAt(o.Object, "spec", "ports").([]any)
	for _, port := range ports {
		at(port, "nodePort")
	}
}

// checkClusterIPs refuses an address that another Service holds, which a dry run does not.
// It can tell only where IPAddresses are served and may be read.
func (a Applier) checkClusterIPs(ctx context.Context, r Replacement) error {
	if !manifest.Is(r.Want, service) {
		return nil
	}
	for _, ip := range clusterIPs(r.object) {
		if slices.Contains(clusterIPs(r.Old), ip) {
			continue
		}
		taken, err := a.Find(ctx, manifest.Ref{APIVersion: "networking.k8s.io/v1", Kind: "IPAddress", Name: ip.String()}.Object())
		if err != nil && !kerrors.IsForbidden(err) {
			return err
		}
		if taken != nil {
			return Refusef("another Service has the cluster IP %s", ip)
		}
	}
	return nil
}

func clusterIPs(o *manifest.Object) (ips []netip.Addr) {
	listed, _ := fieldAt(o.Object, "spec", "clusterIPs").([]any)
	for _, value := range append(slices.Clip(listed), fieldAt(o.Object, "spec", "clusterIP")) {
		text, _ := value.(string)
		if ip, err := netip.ParseAddr(text); err == nil && !slices.Contains(ips, ip) {
			ips = append(ips, ip)
		}
	}
	return ips
}
