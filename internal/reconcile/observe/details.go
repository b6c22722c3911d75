package observe

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// readDetails reads the connection details that are there. waiting names the
// first that is not there yet.
func (l liveReader) readDetails(ctx context.Context) (waiting string, err error) {
	objects := map[common.Object]*unstructured.Unstructured{}
	for i, d := range l.in.ConnectionDetails {
		value, missing, err := l.readDetail(ctx, d, objects)
		if err != nil {
			return "", errors.Wrapf(err, "connectionDetails[%d]", i)
		}
		if missing != "" {
			if waiting == "" {
				waiting = fmt.Sprintf("for the connection detail %s, waiting for %s", d.ToConnectionSecretKey, missing)
			}
			continue
		}
		if l.Details == nil {
			l.Details = map[string][]byte{}
		}
		l.Details[d.ToConnectionSecretKey] = value
	}
	return waiting, nil
}

func (l liveReader) readDetail(ctx context.Context, d common.ConnectionDetail, read map[common.Object]*unstructured.Unstructured) (value []byte, missing string, err error) {
	segments, err := inputs.ParseDetail(d)
	if err != nil {
		return nil, "", err
	}
	ref := common.Object{APIVersion: d.APIVersion, Kind: d.Kind, Namespace: d.Namespace, Name: d.Name}
	if ref.Namespace == "" || l.in.Scope == inputs.Namespaced {
		ref.Namespace = l.Wanted.Place.Namespace
	}
	what := fmt.Sprintf("%s %s/%s", ref.Kind, ref.Namespace, ref.Name)
	obj, ok := read[ref]
	if !ok {
		if obj, err = l.readObject(ctx, ref); err != nil {
			return nil, "", errors.Wrapf(err, "cannot read %s", what)
		}
		read[ref] = obj
	}
	if obj == nil {
		return nil, what, nil
	}
	if !d.SkipPartOfReleaseCheck && manifest.OwnerOf(obj) != (manifest.Release{Namespace: l.Wanted.Place.Namespace, Name: l.Wanted.Place.Name}) {
		return nil, "", errors.Errorf("%s is not part of the release: set skipPartOfReleaseCheck to read it all the same", what)
	}

	v, err := fieldpath.Pave(obj.Object).GetValue(d.FieldPath)
	if fieldpath.IsNotFound(err) || err == nil && v == nil {
		return nil, d.FieldPath + " of " + what, nil
	}
	if err != nil {
		return nil, "", errors.Wrapf(err, "cannot read %s of %s", d.FieldPath, what)
	}
	text, isText := v.(string)
	switch {
	case !isText:
		value, err = json.Marshal(v)
	case ref.APIVersion == "v1" && strings.EqualFold(ref.Kind, inputs.KindSecret.Kind) && segments[0].Field == "data":
		value, err = base64.StdEncoding.DecodeString(text)
	default:
		value = []byte(text)
	}
	return value, "", err
}

// readObject returns nil for an object, or a kind, that is not there.
func (l liveReader) readObject(ctx context.Context, ref common.Object) (*unstructured.Unstructured, error) {
	conn := l.client.Connection()
	mapping, err := conn.RESTMapping(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot && l.in.Scope == inputs.Namespaced {
		return nil, errors.New("a namespaced Release reads from the release's namespace only, and this kind has none")
	}
	obj, err := conn.CollectionOf(mapping, ref.Namespace).Get(ctx, ref.Name)
	if kerrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}
