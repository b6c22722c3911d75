package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// dataManifest has a claim that each edition replaces. Some editions also have a CRD, and a
// Namespace with a claim in it.
const dataManifest = `
{{- define "claim" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ index . 0 }}-{{ index . 1 }}
  namespace: {{ index . 2 }}
  labels: {instance: {{ index . 0 }}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
{{- include "claim" (list .Release.Name .Values.edition .Release.Namespace) }}
{{- if has .Values.edition (list "old" "first" "e0" "k0") }}
{{- include "claim" (list .Release.Name "inside" .Release.Name) }}
---
apiVersion: v1
kind: Namespace
metadata: {name: {{ .Release.Name }}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.{{ .Release.Name }}.example}
spec:
  group: {{ .Release.Name }}.example
  scope: Cluster
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
{{- end }}
`

// volumes are objects that hold data, with their UIDs.
type volumes map[harness.Ref]types.UID

func claimsOf(c *harness.Case, release string) []*harness.Object {
	return c.Target.List(c.T, harness.Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim"}, client.MatchingLabels{"instance": release})
}

// addClaims adds the claims that a release has now.
func (v volumes) addClaims(c *harness.Case, release string) {
	for _, claim := range claimsOf(c, release) {
		v[harness.RefTo(&claim.Unstructured)] = claim.GetUID()
	}
}

// addThing makes a resource of a release's CRD, as someone else, and adds it.
func (v volumes) addThing(c *harness.Case, release string) error {
	objs, err := local.Decode(fmt.Appendf(nil, "{apiVersion: %s.example/v1, kind: Thing, metadata: {name: theirs}}", release))
	harness.Must(c.T, err)
	if err := c.Target.Client.Create(c.T.Context(), objs[0]); err != nil {
		return err
	}
	v[harness.RefTo(objs[0])] = objs[0].GetUID()
	return nil
}

// intact passes if none of the objects has been deleted, nor its namespace.
func (v volumes) intact(c *harness.Case) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		for ref, uid := range v {
			deleted := c.Target.Get(c.T, ref).Field("metadata.uid") != string(uid)
			if deleted || ref.Namespace != "" && isTerminating(c, namespaceRef(ref.Namespace)) {
				return errors.Errorf("%s was deleted, and its data with it", ref)
			}
		}
		return nil
	}
}

func namespaceRef(name string) harness.Ref {
	return harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}
}

func isTerminating(c *harness.Case, ref harness.Ref) bool {
	return c.Target.Get(c.T, ref).Field("metadata.deletionTimestamp") != ""
}

func noClaims(c *harness.Case) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		if left := claimsOf(c, r.HelmName); len(left) > 0 {
			return errors.Errorf("the claim %s is left", left[0].GetName())
		}
		return nil
	}
}

var claimOrNamespace = regexp.MustCompile(`^/api/v1/namespaces/(?:[^/]+/persistentvolumeclaims/)?[^/]+$`)

func deletesData(r harness.Request) bool {
	return r.Method == http.MethodDelete && claimOrNamespace.MatchString(r.Path)
}

// keepsAllData passes when the provider has not asked to delete a claim or a Namespace, and status
// lists each claim as deployed or as retained.
func keepsAllData(c *harness.Case) harness.Check {
	return func(r *harness.Release, o *harness.Object) error {
		if deletions := c.Proxy.Requests(deletesData); len(deletions) > 0 {
			return errors.Errorf("data was deleted by %v", deletions)
		}
		listed := o.Field("status.atProvider.objects") + o.Field("status.atProvider.retained")
		for _, claim := range claimsOf(c, r.HelmName) {
			if !strings.Contains(listed, fmt.Sprintf(`"kind":"PersistentVolumeClaim","name":%q`, claim.GetName())) {
				return errors.Errorf("status does not list the claim %s", claim.GetName())
			}
		}
		return nil
	}
}

// retains passes when status lists objects of exactly these kinds as retained, given in order.
func retains(want ...string) harness.Check {
	return func(_ *harness.Release, o *harness.Object) error {
		for i, kind := range append(want, "") {
			if o.Field(fmt.Sprintf("status.atProvider.retained[%d].kind", i)) != kind {
				return errors.Errorf("want %v to be retained, got %s", want, o.Field("status.atProvider.retained"))
			}
		}
		return nil
	}
}

// namespaceGoes passes when the chart's Namespace has been deleted.
func namespaceGoes(c *harness.Case) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		if ref := namespaceRef(r.HelmName); c.Target.Get(c.T, ref) != nil && !isTerminating(c, ref) {
			return errors.Errorf("%s is left", ref)
		}
		return nil
	}
}
