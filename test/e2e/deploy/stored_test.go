package deploy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/reconcile/status"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// Each file in testdata is all that a released version of the provider left on one
// cluster, one object to a line. format-1.jsonl is from commit 3375085, and format-2.jsonl
// from 41ff3e2. To add one, with that version's CRDs in package/crds:
//
//	RECORD_STATE=testdata/format-N.jsonl PROVIDER_BINARY=/path/to/that/provider go test -run TestRecordState .
//
// Never record an existing file again with a later version.

// A storedState is one cluster, which is both control plane and target.
type storedState struct {
	*harness.Case
	host *charthost.Host
}

// storedChart is served under a name that is the same on every run, because revisions
// hold a hash of it. The provider reaches it with the chart host as its proxy.
const storedChart = `chart: {url: "http://charts.test/stored-1.0.0.tgz"}`

func storedSample() charthost.Chart {
	chart := charthost.Sample("stored", "1.0.0")
	// Only the version of format 1 deploys this Secret, whose annotation is not text.
	chart.Templates["more.yaml"] = `{{ if .Values.fail }}
{apiVersion: v1, kind: Service, metadata: {name: INVALID}, spec: {ports: [{port: 80}]}}
{{ end }}
---
{{ if .Values.keep }}
{apiVersion: v1, kind: Secret, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep, backup: true}}}
{{ end }}`
	return chart
}

func newStoredState(t *testing.T) storedState {
	cluster := harness.NewCluster(t, local.Options{CRDs: []string{harness.CRDs()}})
	s := storedState{Case: &harness.Case{T: t, Namespace: "default", Control: cluster, Target: cluster}, host: charthost.New(t, charthost.Options{})}
	s.host.Serve("stored-1.0.0.tgz", storedSample().Archive())
	s.host.Add(format2Sample("extras", "1.0.0", longAgo))
	s.host.Add(format2Sample("extras", "1.1.0", time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
	s.host.Add(format2Sample("moving", "1.0.0", longAgo))
	return s
}

func (s storedState) start() {
	s.StartProviderWith(harness.ProviderOptions{Env: []string{"HTTP_PROXY=" + s.host.URL}})
}

func TestRecordState(t *testing.T) {
	file := os.Getenv("RECORD_STATE")
	if file == "" {
		t.Skip("RECORD_STATE does not name a file to write")
	}
	s := newStoredState(t)
	for _, config := range []string{"helm.crossplane.io/v1beta1, kind: ProviderConfig", "helm.m.crossplane.io/v1beta1, kind: ClusterProviderConfig"} {
		s.Control.Apply(t, "{apiVersion: "+config+", metadata: {name: default}, spec: {credentials: {source: InjectedIdentity}}}")
	}
	s.Secret("values", map[string]string{"values.yaml": "password: not-a-real-one"})
	s.ConfigMap("patches", map[string]string{"patch.yaml": `patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /data/patched, value: "yes"}'}]`})
	s.ConfigMap("adopting-default", nil)
	s.Kubelet(harness.ByImage)
	for _, name := range []string{"adopted-default", "taken-default"} {
		s.Helm(harness.Helm4, "install", name, packaged(t, storedSample()))
	}
	s.start()

	const common = "ssaForceConflicts: true\nvaluesFrom: [{secretKeyRef: {name: values}}]"
	create := func(name string, forProvider ...string) *harness.Release {
		return s.Release(harness.Namespaced, name, fields(append(forProvider, storedChart, common)...), "spec: {providerConfigRef: {kind: ClusterProviderConfig}}")
	}
	exhausted := harness.NotReady("RetriesExhausted")
	create("deployed", "driftDetection: {mode: Correct}", "namespaceMetadata: {labels: {team: a}}", "hooks: [{name: check, events: [PreApply], image: done}]").
		Wait(harness.Ready, harness.Condition("Drifted", "False"), harness.Field("status.atProvider.apply.phase", "Succeeded"))
	create("failed", "values: {fail: true}", "remediation: {retries: 0}").Wait(exhausted)
	create("adopting", "values: {fail: true}", "remediation: {retries: 0}", "takeOwnership: true").Wait(exhausted)
	create("patched", "patchesFrom: [{configMapKeyRef: {name: patches}}]").Wait(harness.Ready)
	create("taken").Wait(harness.Ready, harness.Revision(2))
	s.Release(harness.ClusterScoped, "adopted", storedChart).Wait(harness.Ready, owned)

	rolledBack, planned := create("rolled-back", "remediation: {strategy: Rollback}"), create("planned")
	rolledBack.Wait(harness.Ready)
	rolledBack.Edit("values: {fail: true}")
	rolledBack.Wait(exhausted, harness.History("superseded", "failed", "deployed"))
	planned.Wait(harness.Ready)
	planned.Edit("{approval: Manual, values: {message: planned}}")
	planned.Wait(harness.NotReady("AwaitingApproval"))
	s.recordFormat2()
	s.Provider.Terminate(t)

	var lines bytes.Buffer
	for _, kind := range []string{
		"v1 Secret", "v1 ConfigMap", "batch/v1 Job", "helm.crossplane.io/v1beta1 ProviderConfig", "helm.m.crossplane.io/v1beta1 ClusterProviderConfig",
		"helm.crossplane.io/v1beta1 ProviderConfigUsage", "helm.m.crossplane.io/v1beta1 ProviderConfigUsage", "helm.crossplane.io/v1beta1 Release", "helm.m.crossplane.io/v1beta1 Release",
	} {
		apiVersion, name, _ := strings.Cut(kind, " ")
		for _, o := range s.Control.List(t, s.Ref(apiVersion, name, "")) {
			o.SetResourceVersion("")
			harness.Must(t, json.NewEncoder(&lines).Encode(o.Object))
		}
	}
	harness.Must(t, os.WriteFile(file, lines.Bytes(), 0o600))
}

// load returns the file's Releases by their short names.
func (s storedState) load(file string) map[string]*harness.Release {
	data, err := os.ReadFile(file)
	harness.Must(s.T, err)
	releases := map[string]*harness.Release{}
	for line := range bytes.Lines(data) {
		o := &harness.Object{}
		harness.Must(s.T, o.UnmarshalJSON(line))
		key := path.Join(strings.ToLower(o.GetKind())+"s", o.GetNamespace(), o.GetName())
		if group := o.GroupVersionKind().Group; strings.Contains(group, ".") {
			key = path.Join(group, key)
		}
		harness.Must(s.T, s.Control.Store(s.T.Context(), key, line))
		if o.GetKind() == "Release" {
			releases[strings.TrimSuffix(o.GetName(), "-default")] = s.Track(&o.Unstructured)
		}
	}
	return releases
}

// sameConditions passes while no condition has changed. Only Ready's message on a failed attempt
// may be worded anew, around the same cause.
func sameConditions(stored *harness.Object) harness.Check {
	return func(_ *harness.Release, o *harness.Object) error {
		for _, name := range []string{"Ready", "Synced", "Drifted"} {
			want, got := stored.Condition(name), o.Condition(name)
			givesLastError := name == "Ready" && sameCause(got.Message, stored.Field("status.atProvider.attempts.lastError"))
			if givesLastError || sameCause(got.Message, want.Message) {
				got.Message = want.Message
			}
			if diff := cmp.Diff(want, got); diff != "" {
				return fmt.Errorf("%s has changed (-want +got):\n%s", name, diff)
			}
		}
		return nil
	}
}

// sameEngine passes while status names the Helm and the method that made the stored revision.
func sameEngine(name string, stored *harness.Object) harness.Check {
	const helm, method = "status.atProvider.helmVersion", "status.atProvider.applyMethod"
	switch {
	case stored.Field(helm) != "":
		return harness.All(harness.Field(helm, stored.Field(helm)), harness.Field(method, stored.Field(method)))
	case name == "adopted":
		return engine(4, "ServerSide")
	default:
		return engine(3, "ClientSide")
	}
}

// sameFields passes while the Release has all that was stored. It may gain fields that its version lacked.
func sameFields(stored *harness.Object) harness.Check {
	var checks []harness.Check
	for _, field := range []string{"spec", "status.patchesSha", "status.atProvider.attempts", "status.atProvider.plan", "status.atProvider.apply", "status.atProvider.history"} {
		checks = append(checks, harness.Field(field, stored.Field(field)))
	}
	for _, field := range format2Fields {
		if want := stored.Field(field); want != "" {
			checks = append(checks, harness.Field(field, want))
		}
	}
	return harness.All(checks...)
}

func TestStateOfEarlierVersionsIsTakenOverUnchanged(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/format-*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no recorded state: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			s := newStoredState(t)
			releases := s.load(file)
			s.publishNewer()
			records := func() (versions []string) {
				for _, o := range s.Control.List(t, s.Ref("v1", "Secret", "")) {
					versions = append(versions, fmt.Sprint(o.GetName(), " ", o.GetResourceVersion()))
				}
				return versions
			}
			before, want := records(), map[*harness.Release]harness.Check{}
			for name, r := range releases {
				o := r.Get()
				want[r] = harness.All(sameConditions(o), sameEngine(name, o), sameFields(o))
			}
			s.start()
			if releases["following"] != nil {
				s.awaitRefresh()
			}
			allRest(t, want)
			equal(t, "the records", before, records())

			// They can all be worked on, too.
			s.Kubelet(harness.ByImage)
			planned := releases["planned"]
			planned.Annotate("helm.crossplane.io/approve", planned.Get().Field("status.atProvider.plan.id"))
			planned.Wait(at(2, "1.0.0"), shows(s.Case, "message", "planned"))
			for _, name := range []string{"deployed", "failed", "patched", "taken", "adopted", "rolled-back"} {
				releases[name].Edit("values: {message: later, fail: null}")
				releases[name].Wait(harness.Ready, shows(s.Case, "message", "later"))
			}
			if releases["imported"] != nil {
				s.workOnFormat2(releases)
			}
			for name, r := range releases {
				r.Delete()
				if name != "adopting" {
					r.Wait(harness.Gone, harness.History(), absent(t, s.Target, output(r)))
				}
			}
			releases["adopting"].Wait(harness.Gone, exists(t, s.Target, output(releases["adopting"])), exists(t, s.Target, s.Ref("v1", "Secret", "kept")))
		})
	}
}

// sameCause reports whether a message gives the cause that a stored one did, whatever followed it in either.
func sameCause(message, stored string) bool {
	cause := status.WithoutRemedy(message)
	if cause == "" || stored == "" {
		return false
	}
	return strings.HasPrefix(stored, cause) || strings.HasPrefix(cause, stored)
}
