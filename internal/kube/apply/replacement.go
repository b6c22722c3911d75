package apply

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/go-openapi/jsonpointer"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Replacement is an object that takes the place of one that cannot be updated. Its
// steps are CheckReplacement, GrowClaims, DeleteReplaced and CreateReplacement.
type Replacement struct {
	// Want is the chart's version, and Old the object that is replaced.
	Want, Old *manifest.Object
	// LostKeys are those of a Secret that others have filled in, and that the replacement lacks.
	LostKeys []string
	// object is Want with what it inherits from Old.
	object *manifest.Object
}

// Replacement returns want with those values of old that an update would have left, and
// whose loss would do harm: the ignored paths, a number of replicas that the chart leaves
// to others, and what others have added to a StatefulSet's Pod template, without which
// its Pods would restart. old is nil if nothing is known of it.
func (a Applier) Replacement(want, old *manifest.Object, h History) Replacement {
	if old == nil {
		return Replacement{Want: want, object: sendable(want)}
	}
	u := a.newUpdate(want, old, h)
	updated := threeWay(u.earlier, u.keeping(u.editsThat(u.stays)), old)

	inherited := append([]string{replicasPath}, manifest.IgnoredPaths(a.Ignore, want)...)
	if manifest.Is(want, manifest.StatefulSet) {
		inherited = append(inherited, "/spec/template")
	}
	object := sendable(want)
	if ignored := u.editsThat(u.staysIgnored); len(ignored) > 0 {
		object = u.keeping(ignored)
	}
	object = object.DeepCopy()
	for _, pointer := range inherited {
		copyField(object.Object, updated, pointer)
	}
	r := Replacement{Want: want, Old: old, object: object}
	r.LostKeys = r.lostKeys(h)
	return r
}

// copyField copies the value at a JSON pointer, if there is one. A list on the way to it
// is copied whole.
func copyField(to, from map[string]any, pointer string) {
	parsed, err := jsonpointer.New(pointer)
	if err != nil || pointer == "" {
		return
	}
	if value, _, err := parsed.Get(from); err != nil || value == nil {
		return
	}
	path := parsed.DecodedTokens()
	for _, name := range path[:len(path)-1] {
		next, isMap := from[name].(map[string]any)
		if !isMap {
			to[name] = from[name]
			return
		}
		if _, ok := to[name].(map[string]any); !ok {
			to[name] = map[string]any{}
		}
		to, _ = to[name].(map[string]any)
		from = next
	}
	to[path[len(path)-1]] = from[path[len(path)-1]]
}

// fieldAt returns nil for a field that is not there.
func fieldAt(fields map[string]any, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	return value
}

func (r Replacement) inherits() bool {
	return !reflect.DeepEqual(r.object.Object, sendable(r.Want).Object)
}

// Needed returns as much of Old as it takes to make the Replacement again, or nil if
// that takes nothing.
func (r Replacement) Needed() *manifest.Object {
	if r.Old == nil || !r.inherits() && !manifest.Is(r.Want, manifest.StatefulSet) {
		return nil
	}
	old := writable(r.Old)
	delete(old.Object, "status")
	return old
}

// CheckReplacement returns the reason why the replacement would not work once the old
// object is gone. It writes nothing.
func (a Applier) CheckReplacement(ctx context.Context, r Replacement) error {
	a.Warn = nil
	// The server finds the name taken only after validation and admission, of which quota is the last.
	err := a.DryRunCreate(ctx, withoutHeldPorts(r.object, r.Old))
	if err != nil && !kerrors.IsAlreadyExists(err) && !a.fitsQuotaWithout(ctx, r.Old, err) {
		return err
	}
	if err := a.checkClusterIPs(ctx, r); err != nil {
		return err
	}
	return a.Retrier.Do(ctx, func() error {
		if err := a.checkPods(ctx, r); err != nil {
			return err
		}
		return a.growClaims(ctx, r, true)
	})
}

// InheritsClaims reports whether the old object's Pods and claims stay, and pass to the replacement.
func (r Replacement) InheritsClaims() bool { return manifest.Is(r.Want, manifest.StatefulSet) }

func (r Replacement) lostKeys(h History) (keys []string) {
	if !manifest.Is(r.Want, manifest.Secret) {
		return nil
	}
	sets := func(o *manifest.Object, key string) bool {
		value, _ := fieldAt(manifest.FoldSecret(o).Object, "data", key).(string)
		return value != ""
	}
	chartVersions := append(slices.Clip(h.Versions), r.object)
	for _, key := range slices.Sorted(maps.Keys(mapAt(r.Old, []string{"data"}))) {
		if sets(r.Old, key) && !slices.ContainsFunc(chartVersions, func(o *manifest.Object) bool { return sets(o, key) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// DeleteReplaced deletes the old object, which the caller has judged. It fails if that is no
// longer the one that was checked.
func (a Applier) DeleteReplaced(ctx context.Context, r Replacement) error {
	propagation := metav1.DeletePropagationBackground
	if r.InheritsClaims() {
		propagation = metav1.DeletePropagationOrphan
	}
	client, err := a.client(ctx, r.Old)
	if err == nil {
		err = client.Delete(ctx, r.Old.GetName(), metav1.DeleteOptions{PropagationPolicy: &propagation, Preconditions: metav1.NewUIDPreconditions(string(r.Old.GetUID()))})
	}
	if kerrors.IsNotFound(err) {
		return nil
	}
	return errors.Wrap(asRefusal(err), "cannot delete it")
}

// CreateReplacement creates the object once the old one is gone. It first makes sure that
// a StatefulSet can adopt the Pods that were left.
func (a Applier) CreateReplacement(ctx context.Context, r Replacement) (*manifest.Object, error) {
	if err := a.Retrier.Do(ctx, func() error { return a.passOnPods(ctx, r) }); err != nil {
		return nil, err
	}
	if !a.ServerSide || !r.inherits() {
		return a.CreateAnew(ctx, r.object)
	}
	// Server-side apply must not own what was inherited, or the next one would remove it.
	a.ServerSide = false
	live, err := a.CreateAnew(ctx, r.object)
	if err != nil {
		return nil, err
	}
	client, err := a.client(ctx, r.Want)
	if err == nil {
		live, err = HandOver(ctx, client, live, FieldManager, sendable(r.Want))
	}
	return live, errors.Wrapf(err, "cannot create %s", manifest.RefTo(r.Want))
}

// CreateAnew is Create for an object that the caller has just deleted. If this provider has
// written one of that name since, only the answer was lost.
func (a Applier) CreateAnew(ctx context.Context, want *manifest.Object) (*manifest.Object, error) {
	live, created, err := a.Create(ctx, want)
	if err != nil || created {
		return live, err
	}
	if !WrittenByUs(live) || manifest.OwnerOf(live) != manifest.OwnerOf(want) {
		return nil, errors.Errorf("cannot create %s: someone else has created it meanwhile", manifest.RefTo(want))
	}
	return live, nil
}
