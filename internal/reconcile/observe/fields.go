package observe

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// Fields reads what a Release's targetFieldRefs name. It comes before the inputs are made, which
// redact its text. If too many passes wait for the cluster, it returns what it last read, and
// the Read that follows returns ErrTooManyReaders.
func (o *Observer) Fields(ctx context.Context, r inputs.Release) inputs.TargetObjects {
	paths, objects := r.TargetFields(), inputs.TargetObjects{}
	if o.parked = false; len(paths) == 0 {
		o.fields.close()
		return objects
	}
	if err := o.connectFields(ctx, r); err != nil {
		for ref := range paths {
			objects[ref] = unread(err)
		}
		return objects
	}
	last := inputs.TargetObjects{}
	for ref := range paths {
		last[ref] = unread(ErrTooManyReaders)
		if known := o.fields.objects[ref]; known != nil {
			last[ref] = known.value
		}
	}
	o.parked = o.readFrom(ctx, o.fields.conn, r.Tenant(), func(ctx context.Context) { objects = o.readFields(ctx, r, paths) }) != nil
	if o.parked {
		return last
	}
	return objects
}

func (o *Observer) readFields(ctx context.Context, r inputs.Release, paths map[manifest.Ref][]string) inputs.TargetObjects {
	objects := inputs.TargetObjects{}
	reader := objectReader[inputs.TargetObject]{watches: &o.clusters.objects, changed: o.wake, namespacedOnly: r.Scope == inputs.Namespaced}
	var unavailable error
	for _, ref := range slices.SortedFunc(maps.Keys(paths), func(a, b manifest.Ref) int { return strings.Compare(a.String(), b.String()) }) {
		// One time-out is enough for a pass.
		if unavailable != nil {
			objects[ref] = unread(unavailable)
			continue
		}
		reader.keep = func(got reading) inputs.TargetObject { return fieldsOf(got, paths[ref]) }
		objects[ref] = o.fields.read(ctx, ref, reader)
		if p := objects[ref].Problem; p != nil && p.Reason == common.ReasonTargetUnavailable {
			unavailable = errors.New(p.Message)
		}
	}
	return objects
}

func unread(err error) inputs.TargetObject {
	return inputs.TargetObject{Problem: &decide.Problem{Reason: common.ReasonTargetUnavailable, Message: err.Error()}}
}

func (o *Observer) connectFields(ctx context.Context, r inputs.Release) error {
	if err := inputs.ValidateTarget(r.Target()); err != nil {
		return err
	}
	conn, _, err := o.connect(ctx, r, r.Target())
	if err != nil {
		o.fields.close()
		return err
	}
	defer conn.Release()
	o.fields.use(conn, basisOf(r))
	return nil
}

func basisOf(r inputs.Release) string {
	request, _ := meta.GetReconcileRequest(r)
	return fmt.Sprint(r.GetGeneration(), " ", request)
}

func fieldsOf(got reading, paths []string) inputs.TargetObject {
	o := inputs.TargetObject{Problem: got.problem, Name: got.name.String()}
	if got.live == nil {
		return o
	}
	o.UID, o.Secret, o.Fields = got.live.GetUID(), manifest.Is(got.live, manifest.Secret), map[string][]byte{}
	if data, ok := got.live.Object["data"].(map[string]any); ok && o.Secret {
		for key, encoded := range data {
			decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)) // The server encoded it.
			data[key] = string(decoded)
		}
	}
	for _, path := range paths {
		// A path that leads through something other than a map or list is not there either.
		value, _ := fieldpath.Pave(got.live.Object).GetValue(path)
		switch value := value.(type) {
		case nil:
		case string:
			o.Fields[path] = []byte(value)
		default:
			if o.Fields[path], _ = json.Marshal(value); o.Secret { // It was decoded from JSON.
				o.Parts = append(o.Parts, values.Scalars(value)...)
			}
		}
	}
	slices.Sort(o.Parts)
	return o
}
