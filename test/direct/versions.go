package direct

import (
	"fmt"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/test/harness"
)

// ServeGadgets defines the kind Gadget, which takes any content, in version v2
// of a group and, if old is set, in v1. It returns once c serves just those.
func ServeGadgets(t testing.TB, c *harness.Cluster, group string, old bool) {
	t.Helper()
	const content = `subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	c.Apply(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.%s}, `+
		`spec: {group: %[1]s, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, `+
		`versions: [{name: v1, served: %t, storage: false, %s}, {name: v2, served: true, storage: true, %[3]s}]}}`, group, old, content))

	conn, _ := Connect(t, c)
	harness.Eventually(t, func() error {
		if _, err := conn.APIs(t.Context(), time.Now()); err != nil {
			return err
		}
		for version, want := range map[string]bool{"v1": old, "v2": true} {
			gv := schema.GroupVersion{Group: group, Version: version}
			_, mapErr := conn.RESTMapping(t.Context(), gv.WithKind("Gadget"))
			_, listErr := conn.Metadata().Resource(gv.WithResource("gadgets")).List(t.Context(), metav1.ListOptions{})
			if (mapErr == nil) != want || (listErr == nil) != want {
				return errors.Errorf("want %s served: %t, got discovered: %t, listed: %t", gv, want, mapErr == nil, listErr == nil)
			}
		}
		return nil
	})
}
