package render

import (
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v4/pkg/chart/common"
)

// These take the place of each Helm's Capabilities while an API is unavailable.
type (
	partialCapabilities3 struct {
		*chartutil.Capabilities
		APIVersions partialVersions
	}
	partialCapabilities4 struct {
		*common.Capabilities
		APIVersions partialVersions
	}
)

// partialVersions lists an unavailable group version without any kind. It stays a plain list,
// because templates range over it.
type partialVersions []string

// Has fails where the answer is unknown. A chart that took it for no would drop objects.
func (v partialVersions) Has(api string) (bool, error) {
	if slices.Contains(v, api) {
		return true, nil
	}
	groupVersion := path.Dir(api)
	hasKinds := slices.ContainsFunc(v, func(other string) bool { return strings.HasPrefix(other, groupVersion+"/") })
	if slices.Contains(v, groupVersion) && !hasKinds {
		return false, errors.Errorf("cannot tell whether the cluster serves %s: discovery of %s fails, so check its APIService", api, groupVersion)
	}
	return false, nil
}
