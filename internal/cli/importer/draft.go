package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// DefaultConfig is the ProviderConfig of a Release that names none.
const DefaultConfig = "default"

// A Form says what kind of manifests to write.
type Form struct {
	Scope *inputs.Scope
	// Namespace is that of the Secrets, and of namespaced Releases. By default it is crossplane-system
	// for the cluster-scoped kind, and otherwise the Helm release's.
	Namespace string
	// Config is the ProviderConfig. Its kind matters only to the namespaced kind.
	Config xpv2.ProviderConfigReference
	// Delete lets the deletion of a Release uninstall its Helm release.
	Delete bool
}

func (f Form) namespace(r manifest.Release) string {
	if f.Scope == inputs.Cluster {
		return cmp.Or(f.Namespace, crossplaneNamespace)
	}
	return cmp.Or(f.Namespace, r.Namespace)
}

// name is unique among the releases of all clusters, and the same on every run. Its parts are
// joined with dots, which a namespace's name cannot hold.
func (f Form) name(r manifest.Release) string {
	name := r.Name
	if f.Scope == inputs.Cluster || f.namespace(r) != r.Namespace {
		name += "." + r.Namespace
	}
	if f.Config.Name != DefaultConfig {
		name += "." + f.Config.Name
	}
	return name
}

// A draft is all that a Release's manifest is written from.
type draft struct {
	settings common.Parameters
	source   Source
	values   valueForm
	// valuesFiles are in the chart, whatever its source.
	valuesFiles []string
	paused      bool
	// fromFlux is true if a HelmRelease says how the revision was made. Only then can the
	// annotation imported, with this value, vouch for it.
	fromFlux bool
	imported string
}

// write returns the manifests of a Release and of its Secret.
func (f Form) write(r manifest.Release, d draft) (string, error) {
	name, namespace := f.name(r), f.namespace(r)
	secret := &manifest.Object{}
	secret.SetAPIVersion("v1")
	secret.SetKind(manifest.Secret.Kind)
	secret.SetNamespace(namespace)
	secret.SetName(name + "-helm")
	source, ref := d.source.withLoginInSecret(), xpv2.SecretReference{Namespace: namespace, Name: secret.GetName()}
	data := map[string]string{}
	for key, value := range source.Secret {
		data[key] = string(value)
	}
	store := func(key, value string) *v1beta1.Source {
		data[key] = value
		return keyOf(ref, key)
	}

	p := v1beta1.ReleaseParameters{Parameters: d.settings, Namespace: r.Namespace}
	source.addTo(&p, ref)
	p.Chart.ValuesFiles = d.valuesFiles
	if d.values.document != "" {
		p.ValuesFrom = []v1beta1.Source{*store("values.yaml", d.values.document)}
	}
	for i, path := range slices.Sorted(maps.Keys(d.values.integers)) {
		p.Set = append(p.Set, v1beta1.SetValue{SetValue: common.SetValue{Name: path}, ValueFrom: store(fmt.Sprint("integer-", i+1), d.values.integers[path])})
	}

	objs := make([]*manifest.Object, 1, 2)
	var err error
	if objs[0], err = f.release(r, p, d); err != nil {
		return "", err
	}
	if len(data) > 0 {
		// The Secret comes first, so that the Release never finds it missing.
		objs, err = []*manifest.Object{secret, objs[0]}, unstructured.SetNestedStringMap(secret.Object, data, "stringData")
	}
	if err != nil {
		return "", err
	}
	text, err := manifest.Format(objs)
	return "---\n" + text, err
}

func (f Form) release(r manifest.Release, p v1beta1.ReleaseParameters, d draft) (*manifest.Object, error) {
	params, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&p)
	if err != nil {
		return nil, err
	}
	config := map[string]any{"name": f.Config.Name}
	spec := map[string]any{"forProvider": params, "providerConfigRef": config}
	o := &manifest.Object{Object: map[string]any{"spec": spec}}
	o.SetGroupVersionKind(f.Scope.WithKind(inputs.KindRelease))
	o.SetName(f.name(r))
	annotations := map[string]string{meta.AnnotationKeyExternalName: r.Name}
	if d.paused {
		annotations[meta.AnnotationKeyReconciliationPaused] = "true"
	}
	if d.imported != "" {
		annotations[common.AnnotationImported] = d.imported
	}
	o.SetAnnotations(annotations)

	if f.Scope == inputs.Cluster {
		if spec["deletionPolicy"] = string(xpv2.DeletionOrphan); f.Delete {
			spec["deletionPolicy"] = string(xpv2.DeletionDelete)
		}
		return o, nil
	}
	o.SetNamespace(f.namespace(r))
	config["kind"] = f.Config.Kind
	if dropNamespaces("", params); !f.Delete {
		spec["managementPolicies"] = []any{"Observe", "Create", "Update", "LateInitialize"}
	}
	return o, nil
}

// dropNamespaces turns the references below a field into those of the namespaced kind.
func dropNamespaces(field string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropNamespaces(field, item)
		}
	case map[string]any:
		if strings.HasSuffix(field, "Ref") {
			delete(value, "namespace")
		}
		for name, item := range value {
			dropNamespaces(name, item)
		}
	}
}

// inputsOf reads a draft's manifests back as the provider will, and checks that its values are
// the deployed ones.
func (r *release) inputsOf(ctx context.Context, d draft) (in inputs.Inputs, err error) {
	text, err := r.Form.write(r.Release, d)
	if err != nil {
		return in, err
	}
	set, err := files.Parse("its manifest", strings.NewReader(text), "")
	if err != nil {
		return in, err
	}
	in = inputs.New(set.Wanted[0], inputs.Read(ctx, set, set.Wanted[0], r.Inputs, nil), r.Inputs)
	switch {
	case in.Err != nil:
		return in, errors.New(in.Desired.Invalid)
	case in.ValuesHash != r.record.ValuesHash:
		return in, errors.New("its values cannot be written as YAML without a change")
	}
	return in, nil
}
