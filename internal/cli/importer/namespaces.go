package importer

import (
	"context"
	"fmt"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const crossplaneNamespace = "crossplane-system"

const namespaceManifest = `---
# Remove this Namespace if the control plane has it already. Otherwise kubectl delete -f would delete it.
apiVersion: v1
kind: Namespace
metadata:
  name: %q
`

// addNamespaces puts each Namespace that the control plane may lack before the first manifest that needs it.
// One that it is known to have is left out, so that the output never comes to own that.
func (i *Importer) addNamespaces(ctx context.Context, results []Result) error {
	// Unlike a kind of Release, that of a ProviderConfig needs no activation.
	_, err := i.Conn.RESTMapping(ctx, i.Form.Scope.ConfigKinds()[0])
	if err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	isControlPlane := err == nil
	settled := map[string]bool{crossplaneNamespace: true, metav1.NamespaceDefault: true, metav1.NamespaceSystem: true, metav1.NamespacePublic: true}
	for n, r := range results {
		namespace := i.Form.namespace(r.Release)
		if r.Err != nil || settled[namespace] {
			continue
		}
		settled[namespace] = true
		if !isControlPlane || i.lacksNamespace(ctx, namespace) {
			results[n].Manifest = fmt.Sprintf(namespaceManifest, namespace) + r.Manifest
		}
	}
	return nil
}

// lacksNamespace is false if the credential may not look.
func (i *Importer) lacksNamespace(ctx context.Context, name string) bool {
	_, err := i.Conn.Kubernetes().CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	return kerrors.IsNotFound(err)
}
