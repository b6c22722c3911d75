package apply

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// DryRunCreate returns the server's objection to creating an object, and writes nothing.
func (a Applier) DryRunCreate(ctx context.Context, want *manifest.Object) error {
	client, err := a.client(ctx, want)
	if err == nil {
		_, err = client.Create(ctx, writable(want), metav1.CreateOptions{FieldManager: FieldManager, FieldValidation: a.validation(), DryRun: dryRunOption(true)})
	}
	return errors.Wrapf(withoutValues(asRefusal(err), want), "cannot create %s", manifest.RefTo(want))
}

// DryRunUpdate returns what Update would, and writes nothing.
func (a Applier) DryRunUpdate(ctx context.Context, want, live *manifest.Object, h History) (Outcome, error) {
	o, err := a.update(ctx, want, live, h, true)
	return o, updateError(err, want, live, h)
}

// Estimate is DryRunUpdate for when the server cannot be asked, or has refused. It knows
// nothing of admission, and of defaults only those that the live object has.
func (a Applier) Estimate(want, live *manifest.Object, h History) Outcome {
	u := a.newUpdate(withServiceAccount(writable(want), h.Versions), h)
	u.live, u.edits = live, u.compared.edits(live)
	kept := u.editsThat(func(e edit) bool {
		isDefault := !e.chartChanged && (e.omitted || e.placeholder || e.live == nil && isZero(e.want))
		return u.staysIgnored(e) || isDefault || e.want != nil && storedAs(e.want, e.live) && !isCollection(e.want)
	})
	result := &manifest.Object{Object: threeWay(h.Versions, u.keeping(kept), writable(live))}
	return Outcome{Object: result, Reset: u.resets(result)}
}

func isCollection(v any) bool {
	kind := reflect.ValueOf(v).Kind()
	return kind == reflect.Map || kind == reflect.Slice
}

// isZero reports whether v is a value that the server leaves out of a built-in kind.
func isZero(v any) bool {
	return v == nil || reflect.ValueOf(v).IsZero() || isCollection(v) && reflect.ValueOf(v).Len() == 0
}

// formerManagers returns those whose fields the update takes over before it applies. A dry run
// cannot do that, so only in one are there any.
func (u update) formerManagers() (names []string) {
	for _, e := range u.live.GetManagedFields() {
		if u.dryRun && byHelm(e) && !appliedBy(e, FieldManager) {
			names = append(names, e.Manager)
		}
	}
	return names
}

// lacksHandOver reports whether server-side apply would keep fields that the real update removes.
func (u update) lacksHandOver() bool { return len(u.formerManagers()) > 0 }

// serverSideApply applies an object, and sees no conflict with a former manager.
func (u update) serverSideApply(ctx context.Context, want *manifest.Object, o applyOptions) (*manifest.Object, error) {
	result, err := serverSideApply(ctx, u.api, want, o)
	former := u.formerManagers()
	if len(former) == 0 || len(fieldConflicts(err)) == 0 {
		return result, err
	}
	details := detailsOf(err)
	details.Causes = slices.DeleteFunc(details.Causes, func(c metav1.StatusCause) bool {
		return slices.ContainsFunc(former, func(name string) bool { return strings.HasPrefix(c.Message, "conflict with "+strconv.Quote(name)) })
	})
	if o.force = true; len(details.Causes) == 0 {
		return serverSideApply(ctx, u.api, want, o)
	}
	return nil, err
}
