//go:build node

package node

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

// notesTemplate appends a word to a file at each start, and prints the file.
const notesTemplate = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: {{ .Values.image | quote }}
        command: [sh, -c, "echo {{ .Values.word }} >> /data/notes; cat /data/notes; sleep 86400"]
        volumeMounts: [{name: data, mountPath: /data}]
      volumes:
      - name: data
        {{- if .Values.persistence }}
        persistentVolumeClaim: {claimName: data}
        {{- else }}
        emptyDir: {}
        {{- end }}
{{- if .Values.persistence }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: "${NS}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
`

// provideVolume makes one volume of the class ${NS}. Once released, it is bound to no other claim.
func provideVolume(c *harness.Case) {
	c.Target.Apply(c.T, c.Expand(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: "${NS}"},
		spec: {storageClassName: "${NS}", accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: "/run/${NS}", type: DirectoryOrCreate}}}`))
	c.T.Cleanup(func() { c.Target.Delete(c.T, c.Ref("v1", "PersistentVolume", "${NS}")) })
}

func printsNotes(c *harness.Case, want string) harness.Check {
	return harness.All(harness.Ready, onlyPod(c, "status.containerStatuses[0].ready", "true"), func(*harness.Release, *harness.Object) error {
		if got := strings.Join(strings.Fields(logOf(c, listPods(c, "app", "app")[0].GetName())), " "); got != want {
			return errors.Errorf("want the notes %q, got %q", want, got)
		}
		return nil
	})
}

func TestAFileOutlivesAMistypedValue(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	provideVolume(c)
	r := c.Release(harness.Namespaced, "app", `
		chart: {url: "`+serveChart(t, c.Expand(notesTemplate))+`"}
		wait: true
		values: {word: first, persistence: true}`)
	r.Wait(printsNotes(c, "first"))

	r.Edit(`values: {word: typo, persistence: null, persistent: true}`)
	r.Wait(printsNotes(c, "typo"), harness.Field("status.atProvider.retained[0].name", "data"), harness.Event("Warning Retained"))

	r.Edit(`values: {word: mended, persistence: true, persistent: null}`)
	r.Wait(printsNotes(c, "first mended"), harness.Field("status.atProvider.retained", ""))

	r.Delete()
	r.Wait(harness.Gone)
	awaitAbsent(t, c.Target, c.Ref("v1", "PersistentVolumeClaim", "data"))
}

func TestTheGarbageCollectorGetsNoClaimOfADroppedStatefulSet(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	provideVolume(c)
	r := c.Release(harness.Namespaced, "app", `
		chart: {url: "`+serveChart(t, c.Expand("{{- if .Values.database }}"+workloadTemplate("StatefulSet")+`
        volumeMounts: [{name: data, mountPath: /data}]
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: "${NS}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}`))+`"}
		wait: true
		values: {database: true}`)
	r.Wait(harness.Ready)
	claim := c.Ref("v1", "PersistentVolumeClaim", "data-app-0")
	uid := c.Target.Get(t, claim).Field("metadata.uid")

	r.Edit(`values: {database: false}`)
	r.Wait(harness.Ready, harness.Revision(2), harness.Field("status.atProvider.retained[0].kind", "StatefulSet"))
	r.Stays(harness.Poll, onlyPod(c, "metadata.deletionTimestamp", ""))
	awaitField(c, claim, "metadata.uid", uid)

	r.Delete()
	r.Wait(harness.Gone)
	awaitAbsent(t, c.Target, claim)
}

func TestAHookThatExpiresAtOnceIsJudgedWithoutTheRightToWatch(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]harness.Check{"true": harness.Ready, "false": harness.NotSynced("migrate", "backoff limit")} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			c.Proxy.Inject(harness.Fault{Match: harness.IsWatch, Status: http.StatusForbidden})
			job := strings.Replace(scriptJobTemplate("migrate", "helm.sh/hook: pre-install", script), "spec:\n", "spec:\n  ttlSecondsAfterFinished: 0\n", 1)
			c.Release(harness.Namespaced, "app", `{chart: {url: "`+serveChart(t, job)+`"}, remediation: {retries: 0}}`).Wait(want)
		})
	}
}
