package cli

import (
	"os"
	"path"
	"strings"

	"github.com/pkg/errors"
)

const (
	// podNamespaceFile is where Kubernetes tells a Pod its namespace.
	podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
	// defaultNamespace is where Crossplane runs its providers, unless it was installed elsewhere.
	defaultNamespace = "crossplane-system"
)

// trustedNamespaces returns the globs in the values of --trusted-namespaces. Without the flag
// it returns the provider's own namespace. An empty value trusts none.
func trustedNamespaces(lists []string, namespaceFile string) ([]string, error) {
	if len(lists) == 0 {
		own, err := os.ReadFile(namespaceFile)
		if errors.Is(err, os.ErrNotExist) {
			return []string{defaultNamespace}, nil
		}
		return strings.Fields(string(own)), errors.Wrap(err, "cannot read the Pod's namespace, which is the default of --trusted-namespaces")
	}
	globs := strings.Fields(strings.ReplaceAll(strings.Join(lists, " "), ",", " "))
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, errors.Errorf("--trusted-namespaces has %q, which is neither a name nor a glob such as team-*", glob)
		}
	}
	return globs, nil
}
