package recovery

import (
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/test/harness"
)

// plant leaves on the target what the Helm CLI would have an hour ago: the chart
// under test without values, and a revision in each of the states.
func plant(c *harness.Case, name string, states ...string) {
	c.T.Helper()
	const object = `{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s-main, namespace: %[2]s,
  labels: {instance: %[1]s, app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-name: %[1]s, meta.helm.sh/release-namespace: %[2]s}}}`
	rendered, then := fmt.Sprintf(object, name, c.Namespace), helmtime.Now().Add(-time.Hour)
	if states[len(states)-1] != "uninstalled" {
		c.Target.Apply(c.T, rendered)
	}
	for i, s := range states {
		harness.Must(c.T, c.Target.HelmStorage(c.Namespace).Create(&release.Release{
			Name: name, Namespace: c.Namespace, Version: i + 1, Manifest: "---\n# Source: app/templates/app.yaml\n" + rendered,
			Chart: &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: appChart.Name, Version: appChart.Version}},
			Info:  &release.Info{Status: release.Status(s), FirstDeployed: then, LastDeployed: then, Description: "planted"},
		}))
	}
}
