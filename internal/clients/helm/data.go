package helm

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// maxOwnerDepth ends a walk up the owners of an object, which may form a cycle.
const maxOwnerDepth = 8

// dataIn says what protected data deleting an object would delete, or returns "" for none.
func (g *guard) dataIn(ctx context.Context, live *manifest.Object) (string, error) {
	// A hook with the release's marks was an ordinary object, so its delete policy came with an edit.
	wasOrdinary := g.rule.forHook && manifest.OwnerOf(live) == g.rule.release
	switch {
	case g.protects == noData || live.GetDeletionTimestamp() != nil:
		return "", nil
	case manifest.Is(live, manifest.CRD):
		return g.resourcesOf(ctx, live)
	case g.protects == allData || wasOrdinary:
		return g.volumesOf(ctx, live)
	case manifest.Is(live, manifest.Namespace):
		return g.contentsOf(ctx, live)
	case manifest.Is(live, manifest.Volume):
		return g.claimOn(ctx, live)
	default:
		return "", nil
	}
}

// volumesOf is dataIn for an edit, which deletes no volume at all.
func (g *guard) volumesOf(ctx context.Context, live *manifest.Object) (string, error) {
	switch {
	case manifest.Is(live, manifest.Claim) || manifest.Is(live, manifest.Volume):
		return "it holds a volume", nil
	case manifest.Is(live, manifest.Namespace):
		return "a Namespace can hold anyone's data", nil
	case deletesClaims(live):
		return "its claims would be deleted with it", nil
	case health.Runs(live):
		// The claims of a Job or Pod are scratch space.
		return "", nil
	}
	// Charts drop built-in kinds all the time, and those own a claim only if someone has made them.
	// So they cost no list of every namespace, and need no right to list claims.
	builtIn := scheme.Scheme.IsGroupRegistered(live.GroupVersionKind().Group) || live.GetKind() == "APIService"
	if builtIn && live.GetNamespace() == "" {
		return "", nil
	}
	owners, err := g.dataOwnersIn(ctx, live.GetNamespace())
	if owners.Has(live.GetUID()) {
		return "it owns a claim, a volume, a Namespace or a CRD, which would be deleted with it", nil
	}
	if builtIn && kerrors.IsForbidden(err) {
		return "", nil
	}
	return "", err
}

func deletesClaims(o *manifest.Object) bool {
	templates, _, _ := unstructured.NestedSlice(o.Object, "spec", "volumeClaimTemplates")
	return manifest.Is(o, manifest.StatefulSet) && len(templates) > 0 && manifest.Text(o, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// dataOwnersIn returns the objects that own a claim in a namespace, directly or through others. For
// no namespace, it covers all claims, volumes, Namespaces and CRDs. With an error, it returns those that it found.
func (g *guard) dataOwnersIn(ctx context.Context, namespace string) (sets.Set[types.UID], error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if known, ok := g.dataOwners[namespace]; ok {
		return known.uids, known.err
	}
	kinds := []schema.GroupKind{manifest.Claim}
	if namespace == "" {
		kinds = append(kinds, manifest.Volume, manifest.Namespace, manifest.CRD)
	}
	found := dataOwners{uids: sets.New[types.UID]()}
	for _, kind := range kinds {
		for o, err := range g.session.listKind(ctx, kind.WithVersion("v1"), namespace, "") {
			if err == nil {
				err = g.addOwners(ctx, o, found.uids)
			}
			// An owner that may not be read hides none of another claim's.
			if err != nil && !kerrors.IsForbidden(err) {
				return found.uids, err
			}
			found.err = cmp.Or(found.err, err)
		}
	}
	g.dataOwners[namespace] = found
	return found.uids, found.err
}

// dataOwners is the result of dataOwnersIn.
type dataOwners struct {
	uids sets.Set[types.UID]
	err  error
}

func (g *guard) addOwners(ctx context.Context, o *manifest.Object, owners sets.Set[types.UID]) error {
	for _, ref := range o.GetOwnerReferences() {
		// A Pod's ephemeral volume does not make its Deployment hold data.
		if owners.Has(ref.UID) || ref.Kind == manifest.Pod.Kind {
			continue
		}
		owners.Insert(ref.UID)
		owner, err := g.ownerOf(ctx, o, ref)
		if owner != nil {
			err = g.addOwners(ctx, owner, owners)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownerOf reads the owner that a reference of o names. It returns nil if that is gone.
func (g *guard) ownerOf(ctx context.Context, o *manifest.Object, ref metav1.OwnerReference) (*manifest.Object, error) {
	if owner, ok := g.owners.Load(ref.UID); ok {
		return owner.(*manifest.Object), nil
	}
	owner, err := g.find(ctx, manifest.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: o.GetNamespace(), Name: ref.Name}, ref.UID)
	if err == nil {
		g.owners.Store(ref.UID, owner)
	}
	return owner, err
}

// find returns the object of this name and UID, or nil. A kind that has no namespace ignores the Ref's.
func (g *guard) find(ctx context.Context, ref manifest.Ref, uid types.UID) (*manifest.Object, error) {
	s, o := g.session, ref.Object()
	if _, err := s.setNamespaces(ctx, []*manifest.Object{o}); err != nil {
		return nil, err
	}
	live, err := apply.Applier{Conn: s.conn, Retrier: s.retrier}.Find(ctx, o)
	if live == nil || live.GetUID() != uid {
		return nil, err
	}
	return live, nil
}

// resourcesOf is dataIn for a CRD.
func (g *guard) resourcesOf(ctx context.Context, crd *manifest.Object) (string, error) {
	kind, resource, ok := manifest.StoredAPI(crd)
	if !ok {
		return "it serves no version, so its resources cannot be checked", nil
	}
	for o, err := range g.session.list(ctx, resource, kind, "", "") {
		if err != nil && strings.Contains(err.Error(), "conversion webhook") {
			// The same action may have deleted the webhook, so trying again would never help.
			return "its conversion webhook is down, so its resources cannot be checked", nil
		}
		if err != nil {
			return "", err
		}
		if goes, err := g.goes(ctx, o, 0); !goes {
			return "it still has resources, which would be deleted with it", err
		}
	}
	return "", nil
}

// contentsOf is dataIn for a Namespace in an uninstall. An object of any kind can be marked keep.
func (g *guard) contentsOf(ctx context.Context, namespace *manifest.Object) (string, error) {
	s := g.session
	kinds, err := apply.Retried(ctx, s.retrier, func() ([]meta.RESTMapping, error) {
		return s.conn.NamespacedKinds(ctx, time.Now())
	})
	if errors.Is(err, cluster.ErrAPIDown) {
		return "an aggregated API is down, so what it holds cannot be checked", nil
	}
	if err != nil {
		return "", err
	}
	for _, kind := range kinds {
		for o, err := range s.list(ctx, kind.Resource, kind.GroupVersionKind, namespace.GetName(), "") {
			if err != nil {
				return "", err
			}
			reason := whyPrecious(o)
			if reason == "" {
				continue
			}
			if goes, err := g.goes(ctx, o, 0); !goes {
				return reason, err
			}
		}
	}
	return "", nil
}

// whyPrecious says why a Namespace has to stay for as long as an object in it does, or returns "".
func whyPrecious(o *manifest.Object) string {
	mayBeRecord := manifest.Is(o, manifest.Secret) || manifest.Is(o, manifest.ConfigMap)
	switch {
	case manifest.Is(o, manifest.Claim):
		return "it holds a claim that stays"
	case manifest.Kept(o):
		return "it holds an object that is marked helm.sh/resource-policy: keep"
	case mayBeRecord && o.GetLabels()["owner"] == "helm":
		return "it holds the records of a Helm release"
	case manifest.OwnerOf(o).Name != "":
		return "it holds an object of a Helm release that stays"
	default:
		return ""
	}
}

// claimOn is dataIn for a PersistentVolume in an uninstall.
func (g *guard) claimOn(ctx context.Context, volume *manifest.Object) (string, error) {
	bound := func(field string) string { return manifest.Text(volume, "spec", "claimRef", field) }
	ref := manifest.Ref{APIVersion: "v1", Kind: manifest.Claim.Kind, Namespace: bound("namespace"), Name: bound("name")}
	claim, err := g.find(ctx, ref, types.UID(bound("uid")))
	if claim == nil {
		return "", err
	}
	if goes, err := g.goes(ctx, claim, 0); !goes {
		return "it is bound to a claim that stays", err
	}
	return "", nil
}

// goes reports whether an object will be gone anyway: the action deletes it, or all of its owners go.
func (g *guard) goes(ctx context.Context, o *manifest.Object, depth int) (bool, error) {
	// One of these may be the very object that is being judged.
	holdsOthers := manifest.Is(o, manifest.CRD) || manifest.Is(o, manifest.Namespace) || manifest.Is(o, manifest.Volume)
	switch {
	case o.GetDeletionTimestamp() != nil:
		return true, nil
	case holdsOthers || depth > maxOwnerDepth:
		return false, nil
	case g.drops(manifest.IDOf(o)):
		if v, err := g.judge(ctx, o); v.delete || err != nil {
			return v.delete, err
		}
	}
	for _, ref := range o.GetOwnerReferences() {
		owner, err := g.ownerOf(ctx, o, ref)
		if err != nil {
			return false, err
		}
		if owner == nil {
			continue
		}
		if goes, err := g.goes(ctx, owner, depth+1); !goes {
			return false, err
		}
	}
	return len(o.GetOwnerReferences()) > 0, nil
}
