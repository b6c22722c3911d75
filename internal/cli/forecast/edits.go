package forecast

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// An edit is a Release that a change bears on.
type edit struct {
	// before is nil for a new Release.
	before *inputs.Release
	after  inputs.Release
	// cause says how the change bears on a Release that is not among the files.
	cause string
	// unknown is true if nothing more can be said of the Release than cause.
	unknown bool
	// unborn is true if the Release's name, or a Secret that it reads, gets its identity only when it is created.
	unborn bool
	config configChange
}

func deletion(stored inputs.Release, cause string) edit {
	return edit{before: &stored, after: deleted(stored), cause: cause}
}

// writes reports whether the change writes something to the Release that others wait for.
func (e edit) writes() bool {
	return e.before == nil || e.after.GetGeneration() != e.before.GetGeneration() || !maps.Equal(e.after.GetLabels(), e.before.GetLabels())
}

// edits returns the Releases of the files in their order, and then the stored ones that the change bears on.
func (c *change) edits(ctx context.Context) ([]edit, error) {
	stored := newIndex(c.Stored)
	all := c.editsInFiles(stored)
	removed, err := c.removedReleases(stored)
	if err != nil {
		return nil, err
	}
	for _, r := range c.storedBut(all) {
		e, composed, err := c.composedEdit(ctx, r)
		switch {
		case err != nil:
			return nil, err
		case composed:
			all = append(all, e)
		case removed.Has(r.Key()):
			all = append(all, deletion(r, "it is no longer in the files"))
		}
	}

	written := sets.New[inputs.Key]()
	for _, e := range all {
		if e.writes() {
			written.Insert(e.after.Key())
		}
	}
	freed := c.freedBudgets(written)
	for _, r := range c.storedBut(all) {
		if cause := cmp.Or(c.changedInput(ctx, r), c.changedConfig(ctx, r).cause, changedPeer(r, written), changedBudget(r, freed)); cause != "" {
			all = append(all, edit{before: &r, after: r, cause: cause})
		}
	}
	for i, e := range all {
		all[i].config = c.changedConfig(ctx, e.after)
		all[i].unborn = e.unborn || slices.ContainsFunc(documentsOf(e.after), func(k inputs.Key) bool { return c.createsSecret(ctx, k) })
	}
	return all, nil
}

func (c *change) editsInFiles(stored index) (all []edit) {
	for i, wanted := range c.Files.Wanted {
		before := stored.find(wanted.Key(), wanted)
		if before != nil && isRenamedPart(*before, wanted) {
			all = append(all, deletion(*before, "its name in the Composition changes, so Crossplane deletes it and then creates it anew"))
			continue
		}
		all = append(all, edit{before: before, after: applied(c.Files.Named(i), before), unborn: before == nil && hasGeneratedName(wanted)})
	}
	return all
}

// removedReleases returns the stored Releases that the base has.
func (c *change) removedReleases(stored index) (sets.Set[inputs.Key], error) {
	keys := sets.New[inputs.Key]()
	for _, o := range c.Base {
		k, err := c.keyOf(o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName())
		if err != nil {
			return nil, err
		}
		if r := stored.find(k, o); r != nil {
			keys.Insert(r.Key())
		}
	}
	return keys, nil
}

// storedBut returns the stored Releases that have no edit yet and are not going anyway, by name.
func (c *change) storedBut(edits []edit) []inputs.Release {
	known := sets.New[inputs.Key]()
	for _, e := range edits {
		known.Insert(e.after.Key())
	}
	others := slices.DeleteFunc(slices.Clone(c.Stored), func(r inputs.Release) bool { return known.Has(r.Key()) || meta.WasDeleted(r) })
	slices.SortFunc(others, func(a, b inputs.Release) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return others
}

// changedInput names a Secret or ConfigMap that the Release reads and the change alters, if there is one.
func (c *change) changedInput(ctx context.Context, r inputs.Release) string {
	for _, k := range slices.Concat(documentsOf(r), chartAccessOf(r)) {
		if c.changesData(ctx, k, "") {
			return fmt.Sprintf("it reads %s, which changes", nameOf(k))
		}
	}
	return ""
}

// changedPeer names a Release that r is waiting for and the change writes, if there is one.
func changedPeer(r inputs.Release, written sets.Set[inputs.Key]) string {
	k := r.Key()
	for _, k.Name = range r.Peer().Awaits() {
		if written.Has(k) {
			return fmt.Sprintf("it is waiting for %s, which changes", nameOf(k))
		}
	}
	return ""
}

// documentsOf returns the Secrets and ConfigMaps that hold a Release's values and patches.
func documentsOf(r inputs.Release) []inputs.Key {
	sources := slices.Concat(r.Params.ValuesFrom, r.Params.PatchesFrom)
	for _, s := range r.Params.Set {
		sources = append(sources, *cmp.Or(s.ValueFrom, &v1beta1.Source{}))
	}
	return keysOf(sources...)
}

// chartAccessOf returns those that a download of the Release's chart needs.
func chartAccessOf(r inputs.Release) []inputs.Key {
	none, chart := &v1beta1.Source{}, r.Params.Chart
	verify := cmp.Or(chart.Verify, &v1beta1.Verify{})
	cosign := cmp.Or(verify.Cosign, &v1beta1.Cosign{})
	keys := keysOf(*cmp.Or(r.Params.CABundle, none), verify.Keyring, *cmp.Or(cosign.Key, none), *cmp.Or(cosign.TrustedRoot, none))
	if ref := chart.PullSecretRef; ref != nil {
		keys = append(keys, secretKey(ref.Namespace, ref.Name))
	}
	if c := r.Params.ClientCertificate; c != nil {
		keys = append(keys, secretKey(c.SecretRef.Namespace, c.SecretRef.Name))
	}
	return keys
}

func keysOf(sources ...v1beta1.Source) (keys []inputs.Key) {
	for _, s := range sources {
		if ref := s.SecretKeyRef; ref != nil {
			keys = append(keys, secretKey(ref.Namespace, ref.Name))
		}
		if ref := s.ConfigMapKeyRef; ref != nil {
			keys = append(keys, inputs.Key{Kind: inputs.KindConfigMap, Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	return keys
}

func secretKey(namespace, name string) inputs.Key {
	return inputs.Key{Kind: inputs.KindSecret, Namespace: namespace, Name: name}
}

func nameOf(k inputs.Key) string { return k.Kind.Kind + " " + path.Join(k.Namespace, k.Name) }
