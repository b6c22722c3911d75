package helm

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// EnsureNamespace creates the namespace of a release that is absent, and gives
// it the metadata unless the last revision says that it has it. It needs no
// right to create a namespace that exists.
func (c *Client) EnsureNamespace(ctx context.Context, ns manifest.Metadata, h revision.History) error {
	if h.Absent() {
		// If it is refused and missing, the next write says so.
		if err := c.createNamespace(ctx, nil); err != nil && !kerrors.IsForbidden(err) {
			return err
		}
	}
	_, err := c.applyNamespaceMetadata(ctx, ns, h, nil)
	return err
}

func (c *Client) createNamespace(ctx context.Context, dryRun []string) error {
	_, err := c.conn.Kubernetes().CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: c.release.Namespace, Labels: map[string]string{manifest.LabelManagedBy: apply.FieldManager},
	}}, metav1.CreateOptions{DryRun: dryRun})
	if kerrors.IsAlreadyExists(err) {
		return nil
	}
	return errors.Wrapf(err, "cannot create the namespace %s", c.release.Namespace)
}

// applyNamespaceMetadata returns the namespace, or nil if there was nothing to write.
func (c *Client) applyNamespaceMetadata(ctx context.Context, ns manifest.Metadata, h revision.History, dryRun []string) (*corev1.Namespace, error) {
	if revision.HashMetadata(&ns) == h.Live().Last().Namespace {
		return nil, nil
	}
	// Each release has a field manager of its own, so that a key goes only when no release wants it.
	applied, err := c.conn.Kubernetes().CoreV1().Namespaces().Apply(ctx, corev1apply.Namespace(c.release.Namespace).WithLabels(ns.Labels).WithAnnotations(ns.Annotations),
		metav1.ApplyOptions{FieldManager: apply.FieldManager + "/" + c.release.Name, Force: true, DryRun: dryRun})
	return applied, errors.Wrapf(err, "cannot put namespaceMetadata on the namespace %s", c.release.Namespace)
}
