package harness

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
)

// ProviderConfigs creates or updates a Secret with the key "kubeconfig", and a
// config of each of the three kinds that reads it, all of one name. Two of the
// kinds are cluster-scoped, so put ${NS} in the name. The shared provider knows
// the configs by the time that it returns.
func (c *Case) ProviderConfigs(name string, kubeconfig []byte) {
	c.T.Helper()
	c.Secret(name, map[string]string{"kubeconfig": string(kubeconfig)})
	configs := []Ref{
		c.Ref(ClusterScoped.APIVersion(), "ProviderConfig", name),
		c.Ref(Namespaced.APIVersion(), "ClusterProviderConfig", name),
		c.Ref(Namespaced.APIVersion(), "ProviderConfig", name),
	}
	for _, r := range configs {
		c.Control.Apply(c.T, fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %q},
			spec: {credentials: {source: Secret, secretRef: {namespace: %[3]q, name: %[4]q, key: kubeconfig}}}}`, r.APIVersion, r.Kind, r.Namespace, r.Name))
	}
	if c.sharesProvider {
		for _, r := range configs {
			c.awaitCached(r)
		}
	}
}

// EditConfig merges YAML into the spec of the case's config of a kind, and waits
// until the provider, which must be running, has seen the edit.
func (c *Case) EditConfig(s Scope, kind, spec string) {
	c.T.Helper()
	config := c.Ref(s.APIVersion(), kind, c.Namespace)
	c.Control.Patch(c.T, config, fmt.Sprintf(`{metadata: {finalizers: null}, spec: %s}`, toJSON(c.T, c.Expand(spec))))
	c.awaitCached(config)
}

// awaitCached waits for a config's finalizer. The provider can add it only to
// the latest version, which it takes from the cache that Releases read too.
func (c *Case) awaitCached(config Ref) {
	c.T.Helper()
	Eventually(c.T, func() error {
		if o := c.Control.Get(c.T, config); o == nil || !slices.Contains(o.GetFinalizers(), "in-use.crossplane.io") {
			return errors.Errorf("the provider has not seen %s", config)
		}
		return nil
	})
}
