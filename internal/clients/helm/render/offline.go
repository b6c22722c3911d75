package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/util/version"
)

// OfflineCapabilities returns what this Helm's template command tells a chart, given its flags
// --kube-version and --api-versions.
func (v Version) OfflineCapabilities(kubeVersion string, apiVersions []string) (Capabilities, error) {
	// client-go v0.N is that of Kubernetes 1.N.
	builtFor := version.MustParseGeneric(moduleVersions()["k8s.io/client-go"]).WithMajor(1).WithPatch(0)
	kubeVersion = cmp.Or(kubeVersion, builtFor.String())
	parsed, err := version.ParseGeneric(kubeVersion)
	if err != nil {
		return Capabilities{}, errors.Errorf("--kube-version %q is not a version: write it like 1.34.0", kubeVersion)
	}
	c := Capabilities{
		GitVersion: "v" + parsed.String(), Major: strconv.Itoa(int(parsed.Major())), Minor: strconv.Itoa(int(parsed.Minor())),
		APIVersions: slices.Concat([]string(chartutil.DefaultVersionSet), apiVersions), Offline: true,
	}
	if v == Helm4 {
		c.GitVersion, c.APIVersions = "v"+strings.TrimPrefix(kubeVersion, "v"), slices.Concat([]string(common.DefaultVersionSet), apiVersions)
	}
	return c, nil
}
