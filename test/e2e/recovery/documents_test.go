package recovery

import (
	"fmt"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// documentsChart renders each of its values as a template, so that an edit can add or drop any object.
var documentsChart = charthost.Chart{Name: "documents", Version: "1.0.0", Templates: map[string]string{
	"all.yaml": "{{- range .Values }}\n---\n{{ tpl . $ }}\n{{- end }}",
}}

// documents returns the values of documentsChart, given in pairs of key and text. An empty text drops the key.
func documents(pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		text := fmt.Sprintf("%q", strings.ReplaceAll(pairs[i+1], "\t", ""))
		if pairs[i+1] == "" {
			text = "null"
		}
		entries = append(entries, pairs[i]+": "+text)
	}
	return "values: {" + strings.Join(entries, ", ") + "}\n"
}

// deployDocuments creates a Release of documentsChart, and does not wait for it.
func deployDocuments(c *harness.Case, name, forProvider string) *harness.Release {
	c.T.Helper()
	return c.Release(harness.Namespaced, name, fmt.Sprintf("chart: {url: %q}\n", host.Add(documentsChart))+forProvider)
}

// claimDoc takes a name, and perhaps more metadata after it.
func claimDoc(metadata string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

func configMapDoc(metadata string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + metadata + "}}"
}

func namespaceDoc(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

// refusedDoc is refused by the server, with cause, once claims and ConfigMaps are in place.
const refusedDoc = "{apiVersion: v1, kind: Service, metadata: {name: refused}, spec: {clusterIP: None, ports: [{port: 70000}]}}"

func claimRef(c *harness.Case, name string) harness.Ref {
	return c.Ref("v1", "PersistentVolumeClaim", name)
}

func crdRef(c *harness.Case, name string) harness.Ref {
	return c.Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
}

// gone passes when none of the objects exists.
func gone(c *harness.Case, refs ...harness.Ref) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		for _, ref := range refs {
			if c.Target.Get(c.T, ref) != nil {
				return errors.Errorf("%s still exists", ref)
			}
		}
		return nil
	}
}

// survive passes as long as the objects that exist now are neither deleted nor being deleted.
func survive(c *harness.Case, refs ...harness.Ref) harness.Check {
	var checks []harness.Check
	for _, ref := range refs {
		checks = append(checks, sameObject(c, ref), func(*harness.Release, *harness.Object) error {
			if c.Target.Get(c.T, ref).Field("metadata.deletionTimestamp") != "" {
				return errors.Errorf("%s is being deleted", ref)
			}
			return nil
		})
	}
	return harness.All(checks...)
}

// retains passes when status lists exactly these names as retained, each with a way to remove it.
func retains(c *harness.Case, names ...string) harness.Check {
	return func(_ *harness.Release, o *harness.Object) error {
		for i, name := range append(names, "") {
			entry := fmt.Sprintf("status.atProvider.retained[%d]", i)
			if o.Field(entry+".name") != c.Expand(name) || name != "" && !strings.Contains(o.Field(entry+".reason"), "kubectl delete") {
				return errors.Errorf("want %q to be retained, got %s", names, o.Field("status.atProvider.retained"))
			}
		}
		return nil
	}
}
