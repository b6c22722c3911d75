package forecast

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// A configChange is what a change does to one Release's ProviderConfig. The zero value is nothing.
type configChange struct {
	cause string
	// redirects is true if the config may lead to another cluster than the control plane's does today.
	redirects bool
	// refusal is set if the config would no longer admit the Release.
	refusal error
}

func (c *change) changedConfig(ctx context.Context, r inputs.Release) configChange {
	t := r.Target()
	name := t.ProviderConfigKind + " " + t.ProviderConfig
	was, wasErr := inputs.ReadConfig(ctx, c.now, r, t)
	will, willErr := inputs.ReadConfig(ctx, c.afterwards(), r, t)
	switch {
	case willErr != nil && wasErr != nil:
		return configChange{}
	case willErr != nil:
		return configChange{cause: name + " changes", refusal: willErr}
	case wasErr != nil:
		return configChange{cause: name + " is usable only once the files are applied", redirects: true}
	case !reflect.DeepEqual(was.Credentials, will.Credentials) || !reflect.DeepEqual(was.Identity, will.Identity):
		return configChange{cause: "the credentials of " + name + " change", redirects: true}
	}
	for _, credentials := range []common.ProviderCredentials{will.Credentials, cmp.Or(will.Identity, &common.Identity{}).ProviderCredentials} {
		if ref := credentials.SecretRef; ref != nil && c.changesData(ctx, secretKey(cmp.Or(will.Namespace, ref.Namespace), ref.Name), ref.Key) {
			return configChange{cause: fmt.Sprintf("the credentials of %s change in Secret %s", name, ref.Name), redirects: true}
		}
	}
	loginChanges := slices.ContainsFunc(will.ChartCredentials, func(login common.ChartCredential) bool {
		return c.changesData(ctx, secretKey(cmp.Or(will.Namespace, login.SecretRef.Namespace), login.SecretRef.Name), "")
	})
	if loginChanges || !reflect.DeepEqual(was.ProviderConfigSpec, will.ProviderConfigSpec) {
		return configChange{cause: "the way to charts changes in " + name}
	}
	return configChange{}
}

// configNotes names each ProviderConfig of the files that differs from the stored one.
func (c *change) configNotes(ctx context.Context) (notes []string, err error) {
	for _, s := range inputs.Scopes {
		for _, kind := range s.ConfigKinds() {
			more, err := c.configNotesOf(ctx, kind)
			if err != nil {
				return nil, err
			}
			notes = append(notes, more...)
		}
	}
	slices.Sort(notes)
	return notes, nil
}

func (c *change) configNotesOf(ctx context.Context, kind schema.GroupVersionKind) (notes []string, err error) {
	empty, err := c.control.GetScheme().New(kind)
	if err != nil {
		return nil, err
	}
	for k := range c.objects {
		if k.Kind != kind.GroupKind() {
			continue
		}
		was, will := empty.DeepCopyObject().(client.Object), empty.DeepCopyObject().(client.Object)
		if err := cmp.Or(client.IgnoreNotFound(c.now.Get(ctx, k, was)), c.Files.Get(ctx, k, will)); err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", nameOf(k))
		}
		if fields := changedFields(was, will); was.GetName() != "" && len(fields) > 0 {
			notes = append(notes, fmt.Sprintf("%s differs from the control plane's in %s", nameOf(k), strings.Join(fields, ", ")))
		}
	}
	return notes, nil
}
