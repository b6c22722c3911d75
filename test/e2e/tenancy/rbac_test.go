package tenancy_test

import (
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// documented returns the manual's YAML block that starts with a comment, for
// the case's namespace.
func documented(c *harness.Case, comment string) string {
	page, err := os.ReadFile(local.Path("docs", "multi-tenancy.md"))
	harness.Must(c.T, err)
	block := regexp.MustCompile("(?s)```yaml\n# " + comment + "\n(.*?)```").FindSubmatch(page)
	if block == nil {
		c.T.Fatalf("the manual has no block %q", comment)
	}
	return strings.ReplaceAll(string(block[1]), "team-a", c.Namespace)
}

const workload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: {{ .Values.image }} }]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations: {peers: "{{ len (lookup "v1" "Service" .Release.Namespace "").items }}"}
spec: {ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: prepare, annotations: {helm.sh/hook: "pre-install,pre-upgrade,pre-delete,test"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
`

// The tenant, the provider and the config's credentials each have only the
// rights that the manual lists. The credentials can do nothing but impersonate,
// so a request that is made without the account fails.
func TestDocumentedRBACIsEnough(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	c.Control.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}`)
	own, err := local.Read(local.Path("examples", "operating", "rbac.yaml"))
	harness.Must(t, err)
	c.Control.ApplyObjects(t, own...)
	c.Control.Apply(t, documented(c, "On the control plane"))
	c.Target.Apply(t, documented(c, "On the target"))
	c.Control.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: crossplane-system, name: shared-kubeconfig},
		data: {kubeconfig: `+base64.StdEncoding.EncodeToString(c.Target.ServiceAccountKubeconfig(t, "kube-system", "provider-helm"))+`}}`)
	c.StartProviderWith(harness.ProviderOptions{
		Kubeconfig: c.Control.ServiceAccountKubeconfig(t, "crossplane-system", "provider-helm"),
		Args:       []string{"--multi-tenant", "--leader-election", "--leader-election-namespace=crossplane-system"},
	})
	c.Kubelet(harness.ByImage)

	cfg := c.Control.Config()
	cfg.Impersonate.UserName, cfg.Impersonate.Groups = "tenant", []string{c.Namespace}
	asTenant := *c.Control
	asTenant.Client, err = client.New(cfg, client.Options{})
	harness.Must(t, err)
	tenant := *c
	tenant.Control = &asTenant

	tenant.Secret("values", map[string]string{"values.yaml": "image: first-image"})
	r := tenant.Release(harness.Namespaced, "web", served(t, sampleWith(workload))+`
		serviceAccountName: deployer
		valuesFrom: [{secretKeyRef: {name: values}}]
		wait: true
		healthCheck: true
		maxHistory: 2
		test: {enabled: true}
		remediation: {strategy: Rollback}
		driftDetection: {mode: Correct}
		hooks: [{name: migrate, events: [PreSync], image: migrate, showLogs: true}]`,
		using("ClusterProviderConfig", "shared"), `spec:
		  writeConnectionSecretToRef: {name: connection}
		  connectionDetails: [{apiVersion: v1, kind: Service, name: web, fieldPath: "spec.ports[0].port", toConnectionSecretKey: port}]`)
	r.Wait(harness.Ready, harness.History("deployed"), harness.Event("TestsPassed"), shows("status.atProvider.hooks", "migrate"))
	harness.Eventually(t, func() error {
		if c.Control.Get(t, c.Ref("v1", "Secret", "connection")).Field("data.port") == "" {
			return errors.New("there are no connection details")
		}
		return nil
	})

	c.Target.Patch(t, c.Ref("v1", "ConfigMap", r.HelmName), `data: {message: edited}`)
	r.Wait(harness.Ready, harness.Event("DriftCorrected"))

	tenant.Secret("values", map[string]string{"values.yaml": "image: second-image"})
	r.Wait(harness.Ready, harness.History("superseded", "deployed"))
	r.Edit(`values: {image: fail}`)
	r.Wait(harness.Event("RolledBack"), harness.Revision(4), harness.Field("status.atProvider.state", "deployed"))

	r.Delete()
	r.Wait(harness.Gone, harness.History())
	for line := range strings.Lines(c.Provider.Log()) {
		if strings.Contains(line, "forbidden") {
			t.Errorf("the provider was refused something: %s", line)
		}
	}
}
