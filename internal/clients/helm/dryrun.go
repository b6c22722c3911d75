package helm

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// DryRun says whether a deployment would work once the release replaces has been
// uninstalled, as in a move. It writes nothing and runs no hook. Its error is one
// that the uninstall would not cure.
func (c *Client) DryRun(ctx context.Context, d Deployment, replaces manifest.Release) error {
	s, err := c.begin(ctx, d.Options)
	if err != nil {
		return err
	}
	defer s.end()

	v := upgrading
	if s.History.Absent() {
		v = installing
	}
	r, err := s.renderOnly(d, v == installing)
	if err != nil {
		return err
	}
	record, err := s.newRecord(d, v, r.inventory, r.Result)
	if err != nil {
		return err
	}
	if err := s.checkHooks(record, v.before, v.after); err != nil {
		return err
	}
	s.setPending(record, v, d.Engine)
	if err := s.dryRunRecord(d, record); err != nil {
		return err
	}

	objs, _ := manifest.Distinct(s.served(r.Objects))
	uninstall := s.uninstallOf(replaces)
	var uninstalled sync.Map
	found, err := s.checkOwnership(objs, r.inventory, func(ctx context.Context, live *manifest.Object) (bool, error) {
		v, err := uninstall.judge(ctx, live)
		if v.delete {
			uninstalled.Store(live, true)
		}
		return v.delete || d.TakeOwnership, err
	})
	if err != nil {
		return err
	}
	toCreate := slices.DeleteFunc(objs, func(o *manifest.Object) bool {
		live, read := found[manifest.IDOf(o)]
		_, goes := uninstalled.Load(live)
		return !read || live != nil && !goes
	})
	all := slices.Clone(r.Objects)
	for _, crd := range r.crds {
		if all = append(all, crd.After); crd.Action == plan.Add {
			toCreate = append(toCreate, crd.After)
		}
	}
	return s.dryRunCreate(d, toCreate, all)
}

// dryRunRecord checks that the record could be stored, and so that the release's
// namespace exists or may be created. It needs no right to read Namespaces.
func (s *session) dryRunRecord(d Deployment, record *storage.Record) error {
	dryRun := []string{metav1.DryRunAll}
	switch err := s.store.DryRunCreate(s.ctx, record, d.Facts); {
	case kerrors.IsNotFound(err) && d.Namespace == nil:
		return errors.Errorf("the namespace %s does not exist: create it, or unset skipCreateNamespace", s.release.Namespace)
	case kerrors.IsNotFound(err):
		if err := s.createNamespace(s.ctx, dryRun); err != nil {
			return err
		}
	case err != nil && !apply.InUse(err):
		return err
	}
	if d.Namespace == nil {
		return nil
	}
	_, err := s.applyNamespaceMetadata(s.ctx, *d.Namespace, s.History, dryRun)
	return err
}

// dryRunCreate asks the server whether it would create objs, which are among all.
func (s *session) dryRunCreate(d Deployment, objs, all []*manifest.Object) error {
	var declared []string
	for _, o := range all {
		declared = append(declared, manifest.DeclaredKinds(o)...)
	}
	a := apply.Applier{Conn: s.conn, ServerSide: d.Engine.ServerSide, Warn: func(_, _ string) {}}
	return s.each(objs, func(ctx context.Context, o *manifest.Object) error {
		// Admission of a Pod needs its ServiceAccount, and a custom resource would be
		// checked against the old release's CRD.
		if manifest.Is(o, manifest.Pod) || slices.Contains(declared, apiOf(o)) {
			return nil
		}
		if err := a.DryRunCreate(ctx, o); !apply.Refused(err) || lasting(err) {
			return err
		}
		return nil
	})
}

// lasting reports whether the server would still refuse an object with the old
// release gone and the chart's other objects in place. Webhooks answer BadRequest
// to a clash with the old release, such as a second Ingress for one host.
func lasting(err error) bool {
	malformed := kerrors.IsBadRequest(err) && !strings.Contains(err.Error(), "admission webhook")
	return malformed || (kerrors.IsInvalid(err) || kerrors.IsForbidden(err)) && !apply.InUse(err)
}
