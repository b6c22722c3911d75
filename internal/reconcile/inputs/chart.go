package inputs

import (
	"io/fs"
	"path"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

// ChartReference parses the fields that choose the chart.
func (v Release) ChartReference() (reference.Reference, error) {
	c := v.Params.Chart
	spec := reference.Spec{
		URL: c.URL, Repository: c.Repository, Name: c.Name, Version: c.Version, Digest: c.Digest,
		MinAge: c.MinAge.Or(0), RefreshInterval: c.RefreshInterval.Or(0),
	}
	if c.Git != nil {
		spec.Git = reference.GitSpec(*c.Git)
	}
	return reference.Parse(spec)
}

// copyChart copies all that a namespaced Release says of its chart and the chart's host.
// qualify adds the Release's namespace to a reference.
func copyChart(to *v1beta1.ReleaseParameters, from namespaced.ReleaseParameters, namespace string, qualify func(*namespaced.Source) *v1beta1.Source) {
	to.Chart, to.CABundle = v1beta1.Chart{Chart: from.Chart.Chart}, qualify(from.CABundle)
	if ref := from.Chart.PullSecretRef; ref != nil {
		to.Chart.PullSecretRef = &xpv2.SecretReference{Name: ref.Name, Namespace: namespace}
	}
	if c := from.ClientCertificate; c != nil {
		to.ClientCertificate = &v1beta1.ClientCertificate{SecretRef: xpv2.SecretReference{Name: c.SecretRef.Name, Namespace: namespace}}
	}
	if v := from.Chart.Verify; v != nil {
		to.Chart.Verify = &v1beta1.Verify{Keyring: *qualify(&v.Keyring)}
		if c := v.Cosign; c != nil {
			to.Chart.Verify.Cosign = &v1beta1.Cosign{Key: qualify(c.Key), Identities: c.Identities, TrustedRoot: qualify(c.TrustedRoot)}
		}
	}
}

func (r reader) cleanValuesFiles() error {
	for i, name := range r.rel.Params.Chart.ValuesFiles {
		clean := path.Clean(strings.TrimSpace(name))
		if !fs.ValidPath(clean) || clean == "." {
			return errors.Errorf("chart.valuesFiles[%d] (%.200q) is no file inside the chart: give a path from the folder of Chart.yaml, such as values-production.yaml", i, name)
		}
		r.ValuesFiles = append(r.ValuesFiles, clean)
	}
	return nil
}
