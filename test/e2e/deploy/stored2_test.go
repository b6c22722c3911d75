package deploy_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// This file has the Releases that store what format 2 added to format 1.

// format2Fields are the fields of a Release that format 2 added.
var format2Fields = []string{
	"metadata.annotations[helm.crossplane.io/target]", "metadata.annotations[helm.crossplane.io/imported]",
	"status.atProvider.commit", "status.atProvider.newerVersion", "status.atProvider.notes", "status.atProvider.ignoredValues",
	"status.atProvider.ownedRecord", "status.atProvider.lastHandledForce", "status.atProvider.refreshPending",
	"status.atProvider.rollout.id", "status.atProvider.rollout.readySince", "status.atProvider.rollout.waitingFor",
}

// longAgo is old enough for a minAge of 50 years.
var longAgo = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

func format2Sample(name, version string, published time.Time) charthost.Chart {
	return charthost.Chart{Name: name, Version: version, Published: published, Values: "{message: hello, fixed: first}", Templates: map[string]string{
		"NOTES.txt": "It says {{ .Values.message }}.",
		"all.yaml": `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {message: "{{ .Values.message }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-fixed"}, immutable: true, data: {key: "{{ .Values.fixed }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-hook", annotations: {helm.sh/hook: pre-upgrade}}}
---
{{ if .Values.keep }}
{apiVersion: v1, kind: Secret, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}
{{ end }}`,
	}}
}

// publishNewer gives the Release "following" a version to find.
func (s storedState) publishNewer() { s.host.Add(format2Sample("moving", "1.1.0", longAgo)) }

// awaitRefresh waits for a new process to find that version again. Until then Ready may say ResolvingChart.
func (s storedState) awaitRefresh() {
	harness.Eventually(s.T, func() error {
		if !slices.ContainsFunc(s.host.Log(), func(r charthost.Request) bool { return r.Path == "/moving-1.1.0.tgz" }) {
			return errors.New("the pending refresh has not been repeated")
		}
		return nil
	})
}

// inGit returns the fields that name a chart on a new Git host. The host is gone when the state is loaded.
func (s storedState) inGit() string {
	host := githost.New(s.T)
	host.Commit(format2Sample("extras", "1.0.0", longAgo).Folder(""))
	s.Secret("git", map[string]string{"username": githost.Username, "password": githost.Password})
	return fields(fmt.Sprintf("chart: {git: {url: %q}, pullSecretRef: {name: git}}", host.HTTPS), "insecureSkipTLSVerify: true")
}

func (s storedState) recordFormat2() {
	const (
		repository = `repository: "http://charts.test"`
		extras     = "chart: {" + repository + ", name: extras, version: 1.0.0}"
	)
	create := func(name string, forProvider ...string) *harness.Release {
		r := s.Release(harness.Namespaced, name, fields(forProvider...),
			"spec: {providerConfigRef: {kind: ClusterProviderConfig}}", "metadata: {labels: {name: "+name+"}}")
		r.Wait(harness.Ready)
		return r
	}
	create("keeping", extras, "values: {keep: true}")
	create("git", s.inGit())
	create("aging", "chart: {"+repository+", name: extras, version: 1.x, minAge: 438000h, refreshInterval: 1h}").
		Wait(harness.Field("status.atProvider.newerVersion.version", "1.1.0"))

	forced := create("forced", extras, "helmVersion: 4", "showNotes: true", "commonMetadata: {labels: {team: a}}", "values: {mesage: mistyped}", "rollout: {id: first}")
	forced.Annotate("helm.crossplane.io/force-upgrade", "1")
	forced.Wait(harness.Ready, harness.Revision(2))

	recreated := create("recreated", extras, "onImmutable: Recreate")
	recreated.Edit("values: {fixed: second}")
	recreated.Wait(harness.Ready, harness.Revision(2))

	conflicting := create("conflicting", extras, "helmVersion: 4", "remediation: {retries: 0}")
	s.Target.Patch(s.T, output(conflicting), "data: {message: edited}")
	conflicting.Edit("values: {message: other}")
	conflicting.Wait(harness.NotReady("RetriesExhausted"))

	reviewed := create("reviewed", extras)
	s.Target.Patch(s.T, output(reviewed), "data: {message: edited}")
	reviewed.Edit("{approval: Manual, values: {fixed: second}}")
	reviewed.Wait(harness.NotReady("AwaitingApproval"))

	following := create("following", "chart: {"+repository+", name: moving, version: 1.x}", "rollout: {after: {matchLabels: {name: conflicting}}}")
	s.publishNewer()
	following.Annotate(refreshRequest, "1")
	following.Wait(harness.NotReady("WaitingForRollout"), harness.Field("status.atProvider.refreshPending", "true"))

	s.Helm(harness.Helm3, "install", "imported", packaged(s.T, format2Sample("extras", "1.0.0", longAgo)))
	s.handToFlux("imported")
	command := harness.Command{Kubeconfig: s.Target.Kubeconfig(), Env: []string{"HTTP_PROXY=" + s.host.URL}}
	printed := command.Run(s.T, "import", "imported", "--output-namespace=default", "--deletion-policy=Delete").Expect(s.T, 0)
	objects, err := manifest.Parse(printed.Stdout)
	harness.Must(s.T, err)
	s.Control.ApplyObjects(s.T, objects...)
	s.Track(objects[len(objects)-1]).Wait(harness.Ready, owned)
}

// handToFlux describes a Helm release as Flux would. Only then does import write the annotation imported.
func (s storedState) handToFlux(name string) {
	for _, kind := range []struct{ group, name, plural, spec string }{
		{"source.toolkit.fluxcd.io", "HelmRepository", "helmrepositories", `{url: "http://charts.test"}`},
		{"helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases", "{chart: {spec: {chart: extras, version: 1.0.0, sourceRef: {kind: HelmRepository, name: " + name + "}}}}"},
	} {
		crd := charthost.CRD(kind.group, kind.name, kind.plural, "v1")
		s.Target.Apply(s.T, strings.Replace(crd, "type: object", "type: object, x-kubernetes-preserve-unknown-fields: true", 1))
		s.Target.Apply(s.T, fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {namespace: default, name: %s}, spec: %s}", kind.group, kind.name, name, kind.spec))
	}
}

// workOnFormat2 makes a change that needs each stored fact.
func (s storedState) workOnFormat2(releases map[string]*harness.Release) {
	releases["git"].Edit(s.inGit())
	releases["conflicting"].Edit("ssaForceConflicts: true")
	releases["recreated"].Edit("values: {fixed: third}")
	releases["forced"].Edit("values: {message: later}")
	releases["imported"].Edit("values: {message: later}")

	releases["git"].Wait(at(1, "1.0.0"))
	releases["conflicting"].Wait(harness.Ready, shows(s.Case, "message", "other"))
	releases["recreated"].Wait(at(3, "1.0.0"), has(s.T, s.Target, s.Ref("v1", "ConfigMap", "recreated-default-fixed"), "data.key", "third"))
	releases["forced"].Wait(at(3, "1.0.0"), engine(4, "ServerSide"), shows(s.Case, "message", "later"))
	releases["imported"].Wait(at(2, "1.0.0"), shows(s.Case, "message", "later"))
}
