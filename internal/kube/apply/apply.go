// Package apply writes objects to a cluster, client-side or server-side, and
// removes them. It is told which versions of an object were applied before, and
// knows nothing of Helm's records.
package apply

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// FieldManager is upstream's too, so that its fields stay ours.
const FieldManager = "provider-helm"

// A generated name has the form that the server gives it.
const maxGeneratedPrefix, generatedLength = 58, 5

// The reasons of warnings.
const (
	// ReasonServerWarning passes on what the API server said, as of an unknown field.
	ReasonServerWarning = "ServerWarning"
	// ReasonFieldsReset names values of others that the chart's have replaced.
	ReasonFieldsReset = "FieldsReset"
	// ReasonFieldsLeft names values of others that the server would not let go.
	ReasonFieldsLeft = "FieldsLeft"
)

// An Applier writes objects, whose namespaces must be set. It changes none that
// it is given, and is safe for concurrent use.
type Applier struct {
	Conn *cluster.Connection
	// ServerSide chooses server-side apply. ForceConflicts then takes fields from
	// other managers.
	ServerSide, ForceConflicts bool
	// DryRun has the server judge each create and update without storing it, and deletes nothing.
	DryRun bool
	// Ignore names fields that keep their live value, unless the chart changes its own.
	Ignore []manifest.Ignore
	// Autoscaled says that an autoscaler targets the object. It then keeps its replicas if the chart drops them.
	Autoscaled bool
	// DeleteData lets an update scale a StatefulSet down although Kubernetes then deletes claims.
	DeleteData bool
	// MayDelete says whether a live object may be deleted. Delete needs it.
	MayDelete func(ctx context.Context, live *manifest.Object) (bool, error)
	// Retrier, if set, repeats each request that gets no answer.
	Retrier *Retrier
	// Foreground, if set, says whether a deleted object is to stay until its dependents are gone.
	Foreground func(ctx context.Context, live *manifest.Object) bool
	// Warn, if set, is told of what the user should know although the write succeeded. It
	// is called from several goroutines.
	Warn func(reason, message string)
}

func (a Applier) warn(reason, message string) {
	if a.Warn != nil {
		a.Warn(reason, message)
	}
}

// client returns the API of o's own version.
func (a Applier) client(ctx context.Context, o *manifest.Object) (dynamic.ResourceInterface, error) {
	mapping, err := a.mapping(ctx, o)
	if err != nil {
		return nil, err
	}
	warn := func(text string) { a.warn(ReasonServerWarning, fmt.Sprintf("%s: %s", manifest.RefTo(o), text)) }
	client, err := a.Conn.DynamicWithWarnings(warn)
	if err != nil {
		return nil, err
	}
	return retryingClient{client.Resource(mapping.Resource).Namespace(o.GetNamespace()), a.Retrier}, nil
}

func (a Applier) mapping(ctx context.Context, o *manifest.Object) (*meta.RESTMapping, error) {
	return Retried(ctx, a.Retrier, func() (*meta.RESTMapping, error) { return a.Conn.RESTMapping(ctx, o.GroupVersionKind()) })
}

// Read returns the live object in o's version, or nil if there is none.
func (a Applier) Read(ctx context.Context, o *manifest.Object) (*manifest.Object, error) {
	if o.GetName() == "" {
		return nil, nil
	}
	mapping, err := a.mapping(ctx, o)
	var live *manifest.Object
	if err == nil {
		live, err = Retried(ctx, a.Retrier, func() (*manifest.Object, error) { return a.get(ctx, mapping, o) })
	}
	if kerrors.IsNotFound(err) {
		return nil, nil
	}
	return live, errors.Wrapf(err, "cannot read %s", manifest.RefTo(o))
}

func (a Applier) get(ctx context.Context, mapping *meta.RESTMapping, o *manifest.Object) (*manifest.Object, error) {
	return a.Conn.CollectionOf(mapping, o.GetNamespace()).Get(ctx, o.GetName())
}

// Create makes an object and returns it. If one of that name exists, it is
// returned untouched, and created is false. That may be the result of a try whose answer was lost.
func (a Applier) Create(ctx context.Context, want *manifest.Object) (live *manifest.Object, created bool, err error) {
	if prefix := want.GetGenerateName(); want.GetName() == "" && prefix != "" {
		// If the server chose the name, a second try would make a second object.
		named := writable(want)
		named.SetName(prefix[:min(len(prefix), maxGeneratedPrefix)] + rand.String(generatedLength))
		live, _, err = a.Create(ctx, named)
		return live, err == nil, err
	}
	// A ResourceQuota answers concurrent creates with conflicts too.
	taken := func(err error) bool { return kerrors.IsAlreadyExists(err) || kerrors.IsConflict(err) }
	err = retry.OnError(retry.DefaultRetry, taken, func() error {
		var refusal error
		if live, refusal = a.create(ctx, sendable(want)); !taken(refusal) {
			created = refusal == nil
			return refusal
		}
		if live, err = a.Read(ctx, want); live != nil || err != nil {
			return err
		}
		return refusal
	})
	return live, created, errors.Wrapf(withoutValues(err, want), "cannot create %s", manifest.RefTo(want))
}

func (a Applier) create(ctx context.Context, want *manifest.Object) (*manifest.Object, error) {
	client, err := a.client(ctx, want)
	if err != nil {
		return nil, err
	}
	if a.ServerSide && !a.DryRun && want.GetName() != "" {
		// No object has this version, so the server refuses to change one that
		// exists. It ignores the version of one that it creates.
		live, err := serverSideApply(ctx, client, want, applyOptions{resourceVersion: "1"})
		if !onlyApplyRefuses(err, want) {
			return live, err
		}
	}
	live, err := client.Create(ctx, want, metav1.CreateOptions{FieldManager: FieldManager, FieldValidation: a.validation(), DryRun: dryRunOption(a.DryRun)})
	if err != nil || !a.ServerSide || a.DryRun {
		return live, err
	}
	return HandOver(ctx, client, live, FieldManager, want)
}

// onlyApplyRefuses reports whether a plain create may work where server-side apply has failed: that
// refuses a list whose key repeats and most nulls, and some aggregated servers refuse any version.
func onlyApplyRefuses(err error, want *manifest.Object) bool {
	if !Refused(asRefusal(err)) || kerrors.IsConflict(err) {
		return false
	}
	refusesNull := kerrors.IsInvalid(err) && containsNull(want.Object)
	return refusesNull || repeatsKey(err) || strings.Contains(strings.ToLower(err.Error()), "resourceversion")
}

// DryRunCreate returns the server's objection to creating an object, and writes nothing.
func (a Applier) DryRunCreate(ctx context.Context, want *manifest.Object) error {
	a.DryRun = true
	_, err := a.create(ctx, sendable(want))
	return errors.Wrapf(withoutValues(asRefusal(err), want), "cannot create %s", manifest.RefTo(want))
}

// Overwrite creates or updates an object whose earlier versions are unknown, by
// server-side apply and over any other manager. A caBundle that has been filled in stays.
func (a Applier) Overwrite(ctx context.Context, want *manifest.Object) (*manifest.Object, error) {
	want = sendable(want)
	bundle := fieldAt(want.Object, "spec", "conversion", "webhook", "clientConfig", "caBundle")
	hasPlaceholder := bundle != nil && isPlaceholder(want, "/caBundle", bundle)
	// A CRD can be large, and has no other place that others fill in.
	if hasPlaceholder || !manifest.Is(want, manifest.CRD) {
		live, err := a.Read(ctx, want)
		if err != nil {
			return nil, err
		}
		if live != nil {
			u := a.newUpdate(want, live, History{})
			want = u.keeping(u.editsThat(u.stays))
		}
	}
	var result *manifest.Object
	client, err := a.client(ctx, want)
	if err == nil {
		result, err = serverSideApply(ctx, client, want, applyOptions{force: true, dryRun: a.DryRun})
	}
	return result, errors.Wrapf(asRefusal(err), "cannot write %s", manifest.RefTo(want))
}

// validation is strict under server-side apply, as in Helm 4. Otherwise the
// server warns of unknown fields, and drops them.
func (a Applier) validation() string {
	if a.ServerSide {
		return metav1.FieldValidationStrict
	}
	return ""
}

func dryRunOption(dryRun bool) []string {
	if dryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// writable returns o without the metadata that is the server's to set. The
// result has a top level and metadata of its own, and shares the rest with o.
func writable(o *manifest.Object) *manifest.Object {
	fields := maps.Clone(o.Object)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
			delete(metadata, field)
		}
		fields["metadata"] = metadata
	}
	return &manifest.Object{Object: fields}
}
