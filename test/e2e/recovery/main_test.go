package recovery

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// manifest is that of the chart under test. Its objects are named after the
// release, and all but the ConfigMap "main" are switched on by a value.
const manifest = `
{{- define "head" }}
  name: {{ index . 0 }}-{{ index . 1 }}
  labels: {instance: {{ index . 0 }}}
{{- end }}
{{- $name := .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "head" (list $name "main") }}
data: {{ toJson (.Values.data | default dict) }}
{{- range .Values.more }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ include "head" (list $name .) }}
  {{- if eq . "kept" }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
{{- end }}
{{- with .Values.elsewhere }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}, namespace: {{ . }}}
{{- end }}
{{- range .Values.hooks }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ include "head" (list $name .) }}
  annotations: {helm.sh/hook: {{ . }}}
{{- end }}
{{- with .Values.job }}
---
apiVersion: batch/v1
kind: Job
metadata: {{ include "head" (list $name "job") }}
  annotations: {helm.sh/hook: {{ quote .hook }}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: {{ .image }}}]}}}
{{- end }}
{{- if .Values.workload }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "head" (list $name "workload") }}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
{{- end }}
{{- with .Values.widget }}
---
apiVersion: {{ . }}/v1
kind: Widget
metadata: {name: {{ $name }}}
{{- end }}
{{- if .Values.unrenderable }}{{ fail "unrenderable on purpose" }}{{ end }}
{{- if .Values.fail }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec: {clusterIP: None, ports: [{port: 70000}]}
{{- end }}
`

// cause is in the API server's refusal of the Service that the value fail adds.
// By then the ConfigMaps are in place.
const cause = "70000"

const (
	reconcileRequest = "crossplane.io/reconcile-requested-at"
	forceUpgrade     = "helm.crossplane.io/force-upgrade"

	// settle is long enough for a poll, and for a few backoffs of 100ms.
	settle = 3 * harness.Poll / 2
)

var (
	appChart = charthost.Chart{Name: "app", Version: "1.0.0", Templates: map[string]string{"app.yaml": manifest}}
	host     *charthost.Host
	chartURL string
)

func TestMain(m *testing.M) {
	host = charthost.Start(charthost.Options{})
	defer host.Close()
	chartURL = host.Add(appChart)
	harness.Main(m)
}

// app creates a Release of the chart under test.
func app(c *harness.Case, s harness.Scope, name, forProvider string, patches ...string) *harness.Release {
	c.T.Helper()
	return c.Release(s, name, forProvider, append([]string{fmt.Sprintf(`spec: {forProvider: {chart: {url: %q}}}`, chartURL)}, patches...)...)
}

// named is a patch that sets the name of the Helm release.
func named(name string) string {
	return fmt.Sprintf(`metadata: {annotations: {crossplane.io/external-name: %s}}`, name)
}

var ownControl sync.Mutex

// alone returns a case that starts its own provider. Such cases take turns, so
// that one control cluster serves them all.
func alone(t *testing.T, opts ...harness.Option) *harness.Case {
	t.Helper()
	ownControl.Lock()
	t.Cleanup(ownControl.Unlock)
	return harness.New(t, append(opts, harness.OwnProvider)...)
}

func configMap(c *harness.Case, r *harness.Release, suffix string) harness.Ref {
	ref := c.Ref("v1", "ConfigMap", r.HelmName+"-"+suffix)
	ref.Namespace = r.HelmNamespace
	return ref
}

// objects passes when the release has exactly these ConfigMaps, given in order.
func objects(c *harness.Case, want ...string) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		var got []string
		for _, o := range c.Target.List(c.T, configMap(c, r, ""), client.MatchingLabels{"instance": r.HelmName}) {
			got = append(got, strings.TrimPrefix(o.GetName(), r.HelmName+"-"))
		}
		if !slices.Equal(got, want) {
			return errors.Errorf("want the ConfigMaps %v, got %v", want, got)
		}
		return nil
	}
}

// nothing passes when the target has no revision and no ConfigMap of the release.
func nothing(c *harness.Case) harness.Check { return harness.All(harness.History(), objects(c)) }

// data passes when the ConfigMap "main" holds exactly this JSON.
func data(c *harness.Case, want string) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		if got := c.Target.Get(c.T, configMap(c, r, "main")).Field("data"); got != want {
			return errors.Errorf("want the data %s, got %s", want, got)
		}
		return nil
	}
}

// sameObject passes as long as an object is the one that exists now, and not
// one made in its place.
func sameObject(c *harness.Case, ref harness.Ref) harness.Check {
	uid := c.Target.Get(c.T, ref).GetUID()
	return func(*harness.Release, *harness.Object) error {
		if c.Target.Get(c.T, ref).Field("metadata.uid") != string(uid) {
			return errors.Errorf("%s was deleted", ref)
		}
		return nil
	}
}

func state(s string) harness.Check { return harness.Field("status.atProvider.state", s) }

// attempts passes when status counts n failed attempts; with 0, when it has none.
func attempts(n int) harness.Check {
	if n == 0 {
		return harness.Field("status.atProvider.attempts", "")
	}
	return harness.Field("status.atProvider.attempts.count", strconv.Itoa(n))
}

// exhausted passes when the Release rests after n attempts, with the cause shown.
func exhausted(n int) harness.Check {
	return harness.All(harness.NotReady("RetriesExhausted", cause), harness.NotSynced(cause), attempts(n), harness.Field("status.atProvider.attempts.nextAt", ""))
}

func not(check harness.Check, complaint string) harness.Check {
	return func(r *harness.Release, o *harness.Object) error {
		if check(r, o) == nil {
			return errors.New(complaint)
		}
		return nil
	}
}

// record names the Secret that holds a revision.
func record(c *harness.Case, name string, number int) harness.Ref {
	return c.Ref("v1", "Secret", fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, number))
}
