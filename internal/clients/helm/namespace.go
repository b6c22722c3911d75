package helm

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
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

// forecastNamespace adds what EnsureNamespace would do.
func (s *session) forecastNamespace(ns manifest.Metadata, rendered []*manifest.Object) error {
	if !s.History.Absent() && revision.HashMetadata(&ns) == s.History.Live().Last().Namespace {
		return nil
	}
	want := manifest.Ref{APIVersion: "v1", Kind: manifest.Namespace.Kind, Name: s.release.Namespace}.Object()
	live, err := s.applier(revision.Engine{}, nil).Read(s.ctx, want)
	if kerrors.IsForbidden(err) {
		// Deploying needs no right to read it.
		return nil
	}
	if err != nil {
		return err
	}
	o := plan.Object{Action: plan.Add, After: want}
	if live != nil {
		o = plan.Object{Action: plan.Change, Before: live, After: live.DeepCopy()}
	}
	ns.AddTo(o.After)
	if live != nil {
		// Only the server knows which keys no release wants any more.
		if applied, err := s.applyNamespaceMetadata(s.ctx, ns, s.History, []string{metav1.DryRunAll}); err == nil && applied != nil {
			o.After.SetLabels(applied.Labels)
			o.After.SetAnnotations(applied.Annotations)
		}
	}
	isOwn := func(o *manifest.Object) bool { return isNamespaceOf(s.release, o) }
	if live != nil || !slices.ContainsFunc(rendered, isOwn) {
		s.forecast.include(o)
	}
	return nil
}
