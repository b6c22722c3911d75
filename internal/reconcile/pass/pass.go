// Package pass joins the steps of one pass over a Release. The controller and the commands both call it:
//
//	inputs → observe → decide → action
//
// Start with Worker.Step.
package pass

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/providerhelm/provider-helm/internal/reconcile/action"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
)

// Options are what the passes of all Releases work with.
type Options struct {
	// CacheSecrets keeps the content of referenced Secrets in memory.
	CacheSecrets bool

	Inputs   inputs.Options
	Clusters *observe.Clusters
	Actions  *action.Runner
}

// Shared is what the Workers of one control plane have in common.
type Shared struct {
	Options
	// Versions has the metadata of Secrets and ConfigMaps. Without it, each is read live.
	Versions client.Reader

	// cached reads from the cache, and live from the API server.
	cached, live client.Reader
	references   references
	listBudgets  atomic.Pointer[ListBudgets]

	mu     sync.Mutex
	scopes []*inputs.Scope
}

// NewShared returns the Shared of a control plane. It serves no scope yet.
func NewShared(c cluster.Cluster, o Options) *Shared {
	return &Shared{Options: o, cached: c.GetClient(), live: c.GetAPIReader(), references: references{entries: map[inputs.Key]*referenced{}}}
}

// AddScope lets passes list the Releases of a scope, whose kinds must be served.
func (s *Shared) AddScope(scope *inputs.Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scopes = append(s.scopes, scope)
}

func (s *Shared) hasScope(scope *inputs.Scope) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.scopes, scope)
}

// ControlPlane reads on behalf of no Release, and wakes nobody.
func (s *Shared) ControlPlane() inputs.ControlPlane { return &reads{Shared: s, wake: func() {}} }

// Changed wakes the Workers that have read an object.
func (s *Shared) Changed(k inputs.Key) { s.references.changed(k) }

// Policy returns the runtime's reading of a Release's management and deletion policies.
func (s *Shared) Policy(mg resource.Managed) managed.ManagementPoliciesChecker {
	enabled := s.Inputs.ManagementPolicies
	if o, ok := mg.(resource.Orphanable); ok {
		return managed.NewLegacyManagementPoliciesResolver(enabled, mg.GetManagementPolicies(), o.GetDeletionPolicy())
	}
	return managed.NewManagementPoliciesResolver(enabled, mg.GetManagementPolicies())
}
