package faults

import (
	"fmt"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/harness"
)

// manifest has one object that each edition changes, and one that each edition
// replaces. With fail, the API server refuses the last object, once the others
// are in place.
const manifest = `
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-{{ .Values.edition }}
  labels: {instance: {{ .Release.Name }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-main
  labels: {instance: {{ .Release.Name }}}
data: { {{ .Values.edition }}: present }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-hook
  labels: {instance: {{ .Release.Name }}}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback,pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-installed
  annotations: {helm.sh/hook: post-install}
{{- if .Values.fail }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec: {clusterIP: None, ports: [{port: 70000}]}
{{- end }}
`

func mainObject(c *harness.Case, r *harness.Release) *harness.Object {
	return c.Target.Get(c.T, c.Ref("v1", "ConfigMap", r.HelmName+"-main"))
}

// objects passes when the release has exactly these on the target.
func objects(c *harness.Case, want ...string) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		var got []string
		for _, kind := range []string{"ConfigMap", "Secret"} {
			for _, o := range c.Target.List(c.T, c.Ref("v1", kind, ""), client.MatchingLabels{"instance": r.HelmName}) {
				got = append(got, o.GetName()[len(r.HelmName)+1:]+o.Field("data"))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("objects (-want +got):\n%s", diff)
		}
		return nil
	}
}

// holds passes when the last revision, and no other, is deployed, and the
// target holds that edition and nothing of another.
func holds(c *harness.Case, edition string) harness.Check {
	oneDeployed := func(r *harness.Release, o *harness.Object) error {
		states := c.Target.HelmStates(c.T, r.HelmNamespace, r.HelmName)
		open := slices.IndexFunc(states, func(s string) bool { return s != "superseded" && s != "failed" && s != "uninstalled" })
		if open < 0 || open != len(states)-1 || states[open] != "deployed" {
			return errors.Errorf("want one deployed revision, the last; got %v", states)
		}
		last := r.History()
		if len(last) == 0 || last[len(last)-1].Config["edition"] != edition {
			return errors.Errorf("the deployed revision is not of the edition %s", edition)
		}
		return harness.Revision(last[len(last)-1].Version)(r, o)
	}
	return harness.All(oneDeployed, objects(c, fmt.Sprintf(`main{%q:"present"}`, edition), edition))
}

// running is holds for a release that had one writer. Another takes over a failed install with an
// upgrade, as Helm does, and so never runs the post-install hook.
func running(c *harness.Case, edition string) harness.Check {
	installHookRan := func(r *harness.Release, _ *harness.Object) error {
		if c.Target.Get(c.T, c.Ref("v1", "ConfigMap", r.HelmName+"-installed")) == nil {
			return errors.New("the post-install hook never ran")
		}
		return nil
	}
	return harness.All(holds(c, edition), installHookRan)
}

// absent passes when nothing of the release is on the target.
func absent(c *harness.Case) harness.Check {
	return harness.All(harness.History(), objects(c), noClaims(c))
}
