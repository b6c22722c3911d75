package commands

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/harness"
	"github.com/providerhelm/provider-helm/test/signer"
)

const named = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {version: "{{ .Chart.Version }}"}}`

var fluxGroups = map[string]string{
	"HelmRelease": "helm.toolkit.fluxcd.io", "HelmChart": "source.toolkit.fluxcd.io", "HelmRepository": "source.toolkit.fluxcd.io",
	"OCIRepository": "source.toolkit.fluxcd.io", "GitRepository": "source.toolkit.fluxcd.io",
}

// serveFluxKinds gives the target Flux's kinds, with no schema and no controller.
func serveFluxKinds(c *harness.Case) {
	for kind, group := range fluxGroups {
		plural := strings.NewReplacer("repositorys", "repositories")
		c.Target.Apply(c.T, plural.Replace(crd(group, kind)))
	}
}

// deployWithFlux installs a chart, and writes a HelmRelease and a source for it as Flux would have them.
func deployWithFlux(c *harness.Case, name string, chart charthost.Chart, spec, kind, source string) {
	c.Helm(harness.Helm3, "install", name, write(c.T, chart.FileName(), string(chart.Archive())))
	describeInFlux(c, name, spec, kind, source)
}

// describeInFlux writes a HelmRelease and its source, which SOURCE in the spec refers to.
func describeInFlux(c *harness.Case, name, spec, kind, source string) {
	c.Target.Apply(c.T, c.Expand(fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v1, kind: HelmRelease, metadata: {name: %s, namespace: "${NS}"}, spec: {interval: 10m, %s}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: %[1]s, namespace: "${NS}"}, %[4]s}`,
		name, strings.ReplaceAll(spec, "SOURCE", "{kind: "+kind+", name: "+name+"}"), kind, source)))
}

func hasFields(t testing.TB, r *harness.Release, fields map[string]string) {
	t.Helper()
	o := r.Get()
	for field, want := range fields {
		equal(t, r.Name+" "+field, want, o.Field("spec.forProvider."+field))
	}
}

// canUpgrade requires that each Release gets its chart, and that it is the deployed one.
func canUpgrade(c *harness.Case, releases []*harness.Release) {
	c.T.Helper()
	before := snapshot(c)
	for _, r := range releases {
		r.Annotate("helm.crossplane.io/force-upgrade", "1")
	}
	for _, r := range releases {
		r.Wait(harness.Ready, harness.Revision(2))
	}
	equal(c.T, "what an upgrade changes", nil, happened(before, snapshot(c)))
}

func TestImportCarriesOverAGitRepository(t *testing.T) {
	t.Parallel()
	c, h, chart := harness.New(t), githost.New(t), chartOf("1.0.0", named)
	serveFluxKinds(c)
	first := h.CommitTo("master", chart.Folder("charts/app"))
	h.Git.Run(t, "tag", "v1.0.0", first)
	h.Git.Run(t, "branch", "main", first)
	h.Commit(chartOf("2.0.0", named).Folder("charts/app"))
	c.Target.Apply(t, secretOf(c, "https", map[string]string{"username": githost.Username, "password": githost.Password, "caFile": string(h.CABundle)}))
	c.Target.Apply(t, secretOf(c, "ssh", map[string]string{"identity": h.Identity, "known_hosts": h.KnownHosts}))
	deploy := func(name, strategy, url, fields, fetched string) {
		deployWithFlux(c, name, chart, "chart: {spec: {chart: ./charts/app, sourceRef: SOURCE, reconcileStrategy: "+strategy+"}}", "GitRepository",
			fmt.Sprintf(`spec: {url: %q, interval: 3m, secretRef: {name: %s}, %s}, status: {artifact: {revision: "%s@sha1:%s"}}`, url, strings.Split(url, ":")[0], fields, fetched, first))
	}
	deploy("ahead", "Revision", h.HTTPS, "ref: {branch: main}", "main")
	deploy("branch", "Revision", h.SSH, "", "master")
	deploy("commit", "Revision", h.HTTPS, "ref: {branch: main, commit: '"+first+"'}", "main")
	deploy("range", "Revision", h.HTTPS, "ref: {semver: 1.x}, recurseSubmodules: true, verify: {secretRef: {name: authors}}", "v1.0.0")
	deploy("tag", "Revision", h.SSH, "ref: {branch: main, tag: v1.0.0}", "v1.0.0")
	deploy("version-branch", "null", h.HTTPS, "ref: {branch: master}", "master")
	deploy("version-tag", "ChartVersion", h.HTTPS, "ref: {tag: v1.0.0}", "v1.0.0")

	out := runImport(c, nil, "--scope", "Namespaced").Expect(t, 0, "/ahead: it stays at version 1.0.0", "/range: not carried over: the source's ref.semver",
		"/range: not carried over: verify", "recurseSubmodules",
		"/version-branch: not carried over: reconcileStrategy ChartVersion", "/version-tag: not carried over: reconcileStrategy ChartVersion")
	equal(t, "warnings", 6, strings.Count(out.Stderr, "\n"))
	releases := adopt(c, out.Stdout)
	for i, want := range [][2]string{{first, ""}, {"master", "3m0s"}, {first, ""}, {"v1.0.0", ""}, {"v1.0.0", "3m0s"}, {first, ""}, {"v1.0.0", ""}} {
		hasFields(t, releases[i], map[string]string{"chart.git.ref": want[0], "chart.refreshInterval": want[1], "chart.git.path": "charts/app"})
	}
	canUpgrade(c, releases)
}

func TestImportCarriesOverCertificatesSignersAndHealthRules(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), chartOf("1.0.0", named)
	serveFluxKinds(c)
	// The index is behind a client certificate, and lists an archive on another host.
	index := charthost.New(t, charthost.Options{TLS: true, ClientCertificate: true, Username: "reader", Password: "the-password"})
	archives := charthost.New(t, charthost.Options{TLS: true, Username: "reader", Password: "the-password"})
	index.List("app", "1.0.0", archives.Add(chart), "")
	tls := index.ClientCertificate().Secret()
	tls["ca.crt"] = string(index.CABundle())
	c.Target.Apply(t, secretOf(c, "tls", tls))
	c.Target.Apply(t, secretOf(c, "login", map[string]string{"username": "reader", "password": "the-password"}))
	deployWithFlux(c, "flux", chart, `chart: {spec: {chart: app, version: 1.0.0, sourceRef: SOURCE}}, healthCheckExprs: [
		{apiVersion: v1, kind: ConfigMap, current: "has(data.version)"}, {apiVersion: v1, kind: Secret, current: "unknown()"}]`,
		"HelmRepository", fmt.Sprintf("spec: {url: %q, passCredentials: true, secretRef: {name: login}, certSecretRef: {name: tls}}", index.URL))

	c.Helm(harness.Helm3, "install", "helm", write(t, chart.FileName(), string(chart.Archive())))
	repositories := write(t, "repositories.yaml", fmt.Sprintf("repositories: [{url: %q, pass_credentials_all: true, caFile: %q, certFile: %q, keyFile: %q}]",
		strings.Replace(index.URL, "://", "://reader:the-password@", 1), write(t, "ca", tls["ca.crt"]), write(t, "crt", tls["tls.crt"]), write(t, "key", tls["tls.key"])))

	registry, key, authority := charthost.New(t, charthost.Options{}), signer.NewKey(t), signer.NewAuthority(t)
	url, digest := registry.Push(chart)
	key.Sign(t, signer.Bundle, signer.OverHTTP(url, digest))
	authority.Sign(t, signer.Bundle, "https://issuer.example", "release@shop.example", signer.OverHTTP(url, digest))
	c.Target.Apply(t, secretOf(c, "signers", map[string]string{
		"a.pub": string(charthost.NewKeyPair().PublicKey()), "b.pub": key.Public, "trusted_root.json": authority.TrustedRoot,
	}))
	for name, verify := range map[string]string{
		"key":     "secretRef: {name: signers}",
		"keyless": `trustedRootSecretRef: {name: signers}, matchOIDCIdentity: [{issuer: "^https://issuer.example$", subject: "@shop"}]`,
	} {
		deployWithFlux(c, name, chart, "chartRef: SOURCE", "OCIRepository", fmt.Sprintf("spec: {url: %q, insecure: true, ref: {tag: 1.0.0}, verify: {provider: cosign, %s}}", url, verify))
	}

	out := runImport(c, []string{"HELM_REPOSITORY_CONFIG=" + repositories}).Expect(t, 0, "/flux: not carried over: healthCheckExprs[1]")
	equal(t, "warnings", 1, strings.Count(out.Stderr, "\n"))
	releases := adopt(c, out.Stdout)
	hasFields(t, releases[0], map[string]string{"healthRules": `[{"apiVersion":"v1","current":"has(data.version)","kind":"ConfigMap"}]`})
	hasFields(t, releases[1], map[string]string{"chart.repository": index.URL})
	hasFields(t, releases[2], map[string]string{"chart.verify.cosign.key.secretKeyRef.key": "cosign.pub"})
	hasFields(t, releases[3], map[string]string{"chart.verify.cosign.identities[0].subject": ".*(?:@shop).*"})
	canUpgrade(c, releases)
}

// workload has no replicas in the chart.
func workload(kind, name, metadata string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: "{{ .Release.Name }}-%s", %s}, spec: {replicas: 0, selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: app}]}}}}`, kind, name, metadata)
}

func TestImportedDriftRulesExemptWhatFluxDid(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	serveFluxKinds(c)
	chart := chartOf("1.0.0", named, workload("Deployment", "web", "labels: {scaled: by-hand}"), workload("StatefulSet", "db", "labels: {scaled: by-hand}"),
		workload("Deployment", "annotated", "annotations: {helm.toolkit.fluxcd.io/driftDetection: disabled}"),
		workload("Deployment", "labelled", "labels: {helm.toolkit.fluxcd.io/driftDetection: disabled}"))
	host.Add(chart)
	const replicas = "paths: [/spec/replicas]"
	// They are in the order of import's output.
	cases := []struct {
		name, rule, mode string
		exempt           bool
	}{
		{"kinds", replicas + ", target: {group: apps, version: v1, kind: (Deployment|StatefulSet), name: .*}", "Correct", true},
		{"pattern", replicas + ", target: {name: .*-(web|db)}", "Warn", true},
		{"pointer", "paths: [spec.replicas]", "Warn", false},
		{"selector", replicas + ", target: {labelSelector: scaled=by-hand}", "Warn", true},
		{"unknown", replicas + ", managers: [kubectl]", "Warn", true},
	}
	scaled := func(release string) []harness.Ref {
		return []harness.Ref{
			c.Ref("apps/v1", "Deployment", release+"-web"), c.Ref("apps/v1", "StatefulSet", release+"-db"),
			c.Ref("apps/v1", "Deployment", release+"-annotated"), c.Ref("apps/v1", "Deployment", release+"-labelled"),
		}
	}
	for _, tc := range cases {
		deployWithFlux(c, tc.name, chart, "chart: {spec: {chart: app, version: 1.0.0, sourceRef: SOURCE}}, driftDetection: {mode: enabled, ignore: [{"+tc.rule+"}]}",
			"HelmRepository", fmt.Sprintf("spec: {url: %q}", host.URL))
		for _, ref := range scaled(tc.name) {
			c.Target.Patch(t, ref, `spec: {replicas: 5}`)
		}
		c.Target.Patch(t, c.Ref("v1", "ConfigMap", tc.name), `data: {version: edited}`)
	}

	out := runImport(c, nil).Expect(t, 0, "/pattern: not carried over: driftDetection.ignore[0].target", "/pointer: not carried over: driftDetection.ignore[0].paths",
		"/selector: its drift is only reported", "/unknown: not carried over: driftDetection.ignore.managers")
	out.Hides(t, "/kinds:")
	for i, r := range adopt(c, out.Stdout) {
		tc := cases[i]
		hasFields(t, r, map[string]string{"driftDetection.mode": tc.mode})
		if tc.mode == "Correct" {
			r.Wait(harness.Event("DriftCorrected"))
			equal(t, "the repaired field", "1.0.0", c.Target.Get(t, c.Ref("v1", "ConfigMap", tc.name)).Field("data.version"))
		} else {
			drift := r.Wait(harness.Condition("Drifted", metav1.ConditionTrue)).Field("status.atProvider.drift")
			equal(t, tc.name+": replicas are exempt", tc.exempt, !strings.Contains(drift, "replicas"))
		}
		for _, ref := range scaled(tc.name) {
			equal(t, ref.String()+" replicas", "5", c.Target.Get(t, ref).Field("spec.replicas"))
		}
	}
}

func TestAnImportedServerSideReleaseUpgradesAndTestsAsInFlux(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	serveFluxKinds(c)
	c.Kubelet(harness.ByImage)
	const test = `{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {helm.sh/hook: test}}, spec: {restartPolicy: Never, containers: [{name: test, image: test}]}}`
	chart := chartOf("1.0.0", named, fmt.Sprintf(test, "smoke"), fmt.Sprintf(test, "wipe"))
	c.Helm(harness.Helm4, "install", "web", host.Add(chart))
	describeInFlux(c, "web", `chart: {spec: {chart: app, version: 1.0.0, sourceRef: SOURCE}}, test: {enable: true, filters: [{name: wipe, exclude: true}]},
		install: {serverSideApply: true, remediation: {retries: 3}}, upgrade: {serverSideApply: auto, force: false, remediation: {retries: 3}},
		uninstall: {deletionPropagation: background}`, "HelmRepository", fmt.Sprintf("spec: {url: %q, provider: generic, timeout: 60s}", host.URL))
	c.Target.Patch(t, c.Ref("v1", "ConfigMap", "web"), `data: {version: edited}`)

	out := runImport(c, nil).Expect(t, 0)
	equal(t, "warnings", "", out.Stderr)
	r := adopt(c, out.Stdout)[0]
	r.Edit(`values: {a: b}`)
	r.Wait(harness.Ready, harness.History("superseded", "deployed"), harness.Event("TestsPassed", "revision 2"))
	equal(t, "the edited field", "1.0.0", c.Target.Get(t, c.Ref("v1", "ConfigMap", "web")).Field("data.version"))
	equal(t, "the included test ran", true, c.Target.Get(t, c.Ref("v1", "Pod", "smoke")) != nil)
	equal(t, "the excluded test ran", false, c.Target.Get(t, c.Ref("v1", "Pod", "wipe")) != nil)
}

func TestImportCarriesOverValuesFiles(t *testing.T) {
	t.Parallel()
	c, host, git := harness.New(t), charthost.New(t, charthost.Options{}), githost.New(t)
	serveFluxKinds(c)
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {size: {{ .Values.size }}, zone: {{ .Values.zone }} }}`)
	chart.Values, chart.Files["env/large.yaml"] = "{size: small, zone: west}", "size: large"
	host.Add(chart)
	commit := git.CommitTo("master", chart.Folder("charts/app"), map[string]string{"clusters/large.yaml": "size: large"})
	c.Target.Apply(t, secretOf(c, "git", map[string]string{"username": githost.Username, "password": githost.Password, "caFile": string(git.CABundle)}))
	// Flux deploys a copy of the chart, with the merged files as its values.yaml and a number added to its version.
	packaged := chart
	packaged.Version, packaged.Values = "1.0.0+1", "{size: large, zone: west}"
	inGit := fmt.Sprintf("spec: {url: %q, secretRef: {name: git}, ref: {commit: %q}}", git.HTTPS, commit)
	deployWithFlux(c, "git", packaged, "chart: {spec: {chart: ./charts/app, sourceRef: SOURCE, valuesFiles: [./charts/app/values.yaml, charts/app/env/large.yaml]}}", "GitRepository", inGit)
	deployWithFlux(c, "index", packaged, `chart: {spec: {chart: app, version: 1.0.0, sourceRef: SOURCE,
		valuesFiles: [values.yaml, env/large.yaml, missing.yaml], ignoreMissingValuesFiles: true}}`, "HelmRepository", fmt.Sprintf("spec: {url: %q}", host.URL))
	deployWithFlux(c, "outside", packaged, "chart: {spec: {chart: charts/app, sourceRef: SOURCE, valuesFiles: [clusters/large.yaml]}}", "GitRepository", inGit)

	runImport(c, nil, "outside").Expect(t, 0, "not carried over: clusters/large.yaml of valuesFiles", "leaves out the chart's values.yaml",
		"does not render ConfigMap").Hides(t, "post-renderer")
	out := runImport(c, nil, "git", "index").Expect(t, 0, "/index: not carried over: chart.spec.ignoreMissingValuesFiles")
	equal(t, "warnings", 1, strings.Count(out.Stderr, "\n"))
	releases := adopt(c, out.Stdout)
	for _, r := range releases {
		hasFields(t, r, map[string]string{"chart.valuesFiles": `["env/large.yaml"]`})
	}
	canUpgrade(c, releases)
}

func TestImportNotesWhatItDoesNotKnowOfFlux(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	serveFluxKinds(c)
	chart := chartOf("1.0.0", named)
	registry, _ := host.Push(chart)
	host.Add(chart)
	deployWithFlux(c, "future", chart, "chart: {spec: {chart: app, sourceRef: SOURCE, lazy: false}}, upgrade: {canary: {steps: 3}}, hooks: {}",
		"HelmRepository", fmt.Sprintf("spec: {url: %q, mirrors: [{url: the-secret}]}", host.URL))
	deployWithFlux(c, "bucket", chart, "chart: {spec: {chart: app, sourceRef: {kind: Bucket, name: charts}}}", "HelmRepository", "spec: {}")
	deployWithFlux(c, "inline", chart, fmt.Sprintf("chart: {kind: OCIRepository, spec: {url: %q, insecure: true, ref: {semver: 1.x}, provider: aws}}", registry), "HelmRepository", "spec: {}")
	c.Target.Patch(t, c.Ref("helm.toolkit.fluxcd.io/v1", "HelmRelease", "inline"), `status: {conditions: [{type: Ready, status: "False"}]}`)
	// A HelmRelease with a kubeConfig is on another cluster than its release.
	remote := chartOf("2.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: remote, labels: {helm.toolkit.fluxcd.io/namespace: hub, helm.toolkit.fluxcd.io/name: remote}}}`)
	c.Helm(harness.Helm3, "install", "remote", host.Add(remote))

	runImport(c, nil, "--repository", host.URL).Expect(t, 0,
		"/future: not carried over: chart.spec.lazy: import does not know", "/future: not carried over: upgrade.canary:", "/future: not carried over: hooks:",
		"/future: not carried over: the source's mirrors:", "/bucket: not carried over: its source",
		"url: "+registry, "/inline: not carried over: the source's provider", "/inline: its HelmRelease is not Ready",
		"/remote: not carried over: the settings of Flux's HelmRelease hub/remote",
	).Hides(t, "the-secret")
}
