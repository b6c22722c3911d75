package inputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// maxTargetObjects bounds the objects that a Release's targetFieldRefs name. Each costs a watch.
const maxTargetObjects = 32

// TargetObjects are what was read on the target for a Release's targetFieldRefs.
type TargetObjects map[manifest.Ref]TargetObject

// A TargetObject is the fields that a Release reads of one object.
type TargetObject struct {
	// Problem says why it was not read. Its reason is WaitingForObject if it does not exist.
	Problem *decide.Problem
	// Name is the object's, for people.
	Name string
	UID  types.UID
	// Fields are by path, and lack those that are not there.
	Fields map[string][]byte
	// Secret is true for a Secret. Parts then holds the values inside the Fields that are maps or lists.
	Secret bool
	Parts  []string
}

// Locate returns the object on the target that ref names, if the Release may name it. The
// namespace is set even if the kind turns out to have none.
func (v Release) Locate(ref common.TargetObjectRef) (manifest.Ref, error) {
	o := manifest.Ref(ref)
	o.Namespace = cmp.Or(o.Namespace, v.Params.Namespace)
	_, err := schema.ParseGroupVersion(o.APIVersion)
	switch {
	case err != nil || o.APIVersion == "" || o.Kind == "":
		return o, errors.New("set kind, and an apiVersion such as v1 or example.org/v1")
	case o.Name == "" || len(content.IsPathSegmentName(o.Name)) > 0:
		return o, errors.Errorf("%q cannot name an object: correct name", o.Name)
	case len(content.IsDNS1123Label(o.Namespace)) > 0:
		return o, errors.Errorf("%q cannot name a namespace: correct namespace", o.Namespace)
	case v.Scope == Namespaced && o.Namespace != v.Params.Namespace:
		return o, errors.Errorf("a namespaced Release reads only from the release's namespace, %s: remove namespace", v.Params.Namespace)
	default:
		return o, nil
	}
}

// TargetFields returns, by object, the paths to read for ReadWithTarget. It leaves out what that will refuse.
func (v Release) TargetFields() map[manifest.Ref][]string {
	sources := slices.Concat(v.Params.ValuesFrom, v.Params.PatchesFrom)
	for _, s := range v.Params.Set {
		sources = append(sources, *cmp.Or(s.ValueFrom, &v1beta1.Source{}))
	}
	paths := map[manifest.Ref][]string{}
	for _, s := range sources {
		if s.TargetFieldRef == nil {
			continue
		}
		if o, err := v.Locate(s.TargetFieldRef.TargetObjectRef); err == nil && (paths[o] != nil || len(paths) < maxTargetObjects) {
			paths[o] = append(paths[o], s.TargetFieldRef.FieldPath)
		}
	}
	return paths
}

// source is document for the fields that may also read the target.
func (r reader) source(ctx context.Context, field string, s v1beta1.Source, defaultKey string) (*values.Document, error) {
	if s.TargetFieldRef == nil || s.SecretKeyRef != nil || s.ConfigMapKeyRef != nil {
		return r.document(ctx, field, s, defaultKey)
	}
	doc, err := r.targetField(field, *s.TargetFieldRef)
	return doc, errors.Wrap(err, field+".targetFieldRef")
}

// targetField returns nil for a field that cannot be had. Unless it is optional and missing, the
// first such is noted in unavailable, so that mistakes in the spec are reported before it.
func (r reader) targetField(field string, ref common.TargetFieldRef) (*values.Document, error) {
	located, err := r.rel.Locate(ref.TargetObjectRef)
	if err != nil {
		return nil, err
	}
	if segments, err := fieldpath.Parse(ref.FieldPath); err != nil || len(segments) == 0 {
		return nil, errors.Errorf("fieldPath %q is not valid: write it like spec.ports[0].port or data[values.yaml]", ref.FieldPath)
	}
	o, read := r.target[located]
	switch {
	case r.target == nil && ref.Optional:
		return nil, nil
	case r.target == nil:
		return nil, errors.Errorf("there is no target cluster to read %s %s from: make the reference optional, or give the value in another way", ref.Kind, ref.Name)
	case !read:
		return nil, errors.Errorf("a Release can read at most %d objects of the target: collect the values in fewer", maxTargetObjects)
	}

	data, found := o.Fields[ref.FieldPath]
	if !found {
		p := *cmp.Or(o.Problem, &decide.Problem{Reason: common.ReasonWaitingForObject, Message: fmt.Sprintf("%s has no %s yet", o.Name, ref.FieldPath)})
		if p.Message += fmt.Sprintf(" (%s.targetFieldRef)", field); r.unavailable == nil && (!ref.Optional || p.Reason != common.ReasonWaitingForObject) {
			r.unavailable = &p
		}
		return nil, nil
	}
	if o.Secret {
		r.salt, r.secretParts = append(r.salt, string(o.UID)), append(r.secretParts, o.Parts...)
	}
	fmt.Fprintf(r.sum, "%s %d ", field, len(data))
	r.sum.Write(data)
	if r.targetFields == nil {
		r.targetFields = map[string]string{}
	}
	r.targetFields[field] = revision.Hash(string(data))
	return &values.Document{Field: field, Data: data, Secret: o.Secret}, nil
}

// formatted returns a set entry's format with value in the place of its %s. Nothing else in it is special.
func formatted(format, value string) string {
	return strings.Replace(cmp.Or(format, "%s"), "%s", value, 1)
}

func checkFormat(field string, s v1beta1.SetValue) error {
	if s.Format != "" && (s.ValueFrom == nil || strings.Count(s.Format, "%s") != 1) {
		return errors.Errorf("%s.format needs valueFrom, and exactly one %%s to stand for its value", field)
	}
	return nil
}
