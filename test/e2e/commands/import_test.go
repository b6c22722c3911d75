package commands

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func runImport(c *harness.Case, env []string, args ...string) harness.Output {
	c.T.Helper()
	args = append([]string{"import", "-n", c.Namespace, "--provider-config", c.Namespace, "--output-namespace", c.Namespace}, args...)
	return harness.Command{Kubeconfig: c.Target.Kubeconfig(), Env: env}.Run(c.T, args...)
}

// adopt applies what import printed, requires that no revision follows, and returns the Releases.
func adopt(c *harness.Case, manifests string) []*harness.Release {
	c.T.Helper()
	objs, err := manifest.Parse(manifests)
	harness.Must(c.T, err)
	c.Control.ApplyObjects(c.T, objs...)
	return awaitAdoption(c, manifests)
}

// awaitAdoption is adopt for manifests that have been applied.
func awaitAdoption(c *harness.Case, manifests string) (releases []*harness.Release) {
	c.T.Helper()
	objs, err := manifest.Parse(manifests)
	harness.Must(c.T, err)
	for _, o := range objs {
		if o.GetKind() == "Release" {
			releases = append(releases, c.Track(o))
		}
	}
	for _, r := range releases {
		r.Wait(harness.Ready, harness.Event("Adopted"))
	}
	harness.Consistently(c.T, harness.Poll, func() (err error) {
		for _, r := range releases {
			err = cmp.Or(err, harness.All(harness.Ready, harness.Revision(1))(r, r.Get()))
		}
		return err
	})
	return releases
}

func TestImportedReleasesAreAdoptedWithNoRevision(t *testing.T) {
	t.Parallel()
	cache := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-{{ .Chart.Name }}"}, data: {size: "{{ .Values.size }}"}}`)
	cache.Name, cache.Values = "cache", "size: 1"
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {`+
		`bytes: "{{ .Values.bytes }}", id: "{{ .Values.id }}", probe: {{ toJson .Values.probe | quote }}, odd: {{ toJson .Values.odd | quote }} }}`)
	chart.Values, chart.Subcharts = "probe: {http: a, tcp: b}", []charthost.Chart{cache}
	chart.Files["Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: cache, version: 1.0.0, alias: hot}, {name: cache, version: 1.0.0, alias: cold}]}"
	const file = `{bytes: 10000000, probe: {http: null}, hot: {size: 2}, odd: {"on": "yes", "1e3": "0777", date: "2024-01-01", text: "a\r\n b\u2028", none: [], half: 0.5}}`

	for scope, cli := range map[harness.Scope]harness.CLI{harness.ClusterScoped: harness.Helm3, harness.Namespaced: harness.Helm4} {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			c, host, impostor := harness.New(t), charthost.New(t, charthost.Options{}), charthost.New(t, charthost.Options{})
			url := host.Add(chart)
			impostor.Add(chartOf("1.0.0", settings))
			c.Helm(cli, "install", "file", url, "-f", write(t, "values.yaml", file))
			c.Helm(cli, "install", "set", url, "--set", "bytes=10000000,id=9007199254740993,probe.tcp=null,cold.size=3")
			c.Helm(cli, "install", "plain", url)
			c.Helm(cli, "install", "gone", url)
			c.Helm(cli, "uninstall", "gone", "--keep-history")
			before := snapshot(c)

			out := runImport(c, nil, "--scope", string(scope), "--repository", impostor.URL, "--repository", host.URL).Expect(t, 0)
			equal(t, "warnings", "", out.Stderr)
			releases := adopt(c, out.Stdout)
			equal(t, "Releases", 3, len(releases))
			for _, r := range releases {
				r.Annotate("helm.crossplane.io/force-upgrade", "1")
				r.Wait(harness.Ready, harness.Revision(2))
			}
			equal(t, "what an upgrade changes", nil, happened(before, snapshot(c)))

			runImport(c, nil).Expect(t, 1, "a Release has it already")
			orphaned := releases[0]
			orphaned.Delete()
			orphaned.Wait(harness.Gone, harness.History("superseded", "deployed"))
			again := runImport(c, nil, "--scope", string(scope), "--repository", host.URL, orphaned.HelmName).Expect(t, 0, "a Release has had it")
			c.Control.Apply(t, again.Stdout)
			orphaned.Wait(harness.Ready, harness.History("superseded", "deployed"))
		})
	}
}

func TestImportSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{TLS: true, Username: "reader", Password: "the-password"})
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {level: info, random: {{ randAlpha 9 }} }}`)
	host.Add(chart)
	archive, renderer := write(t, chart.FileName(), string(chart.Archive())), write(t, "renderer", "#!/bin/sh\nexec /bin/sed s/info/debug/\n")
	harness.Must(t, os.Chmod(renderer, 0o700))
	c.Helm(harness.Helm3, "install", "rendered", archive, "--post-renderer", renderer)
	c.Helm(harness.Helm3, "install", "random", archive)
	c.Helm(harness.Helm3, "install", "local", write(t, "other.tgz", string(charthost.Sample("other", "1.0.0").Archive())))

	repositories := filepath.Join(t.TempDir(), "repositories.yaml")
	c.Helm(harness.Helm3, "repo", "add", "private", host.URL, "--repository-config", repositories, "--repository-cache", t.TempDir(),
		"--username", "reader", "--password", "the-password", "--ca-file", write(t, "ca.crt", string(host.CABundle())))
	out := runImport(c, []string{"HELM_REPOSITORY_CONFIG=" + repositories}).Expect(t, 1, "deletionPolicy: Orphan",
		"/local: no source was found for the chart other 1.0.0", "/rendered: the chart does not render ConfigMap "+c.Namespace+"/rendered as deployed")
	if strings.Contains(out.Stderr, "/random") || strings.Contains(out.Stderr, "the-password") {
		t.Errorf("want no word of a random value or of the login, got:\n%s", out.Stderr)
	}
	r := adopt(c, out.Stdout)[0]
	r.Edit(`values: {a: b}`)
	r.Wait(harness.Ready, harness.Revision(2))
	runImport(c, nil, "nobody").Expect(t, 1, "no Helm release nobody")
}

func TestImportTakesAMergeKeyAndAChartThatLooksUpItsOwnObjects(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	c.Helm(harness.Helm3, "install", "merge", host.Add(charthost.Sample("sample", "1.0.0")), "-f", write(t, "values.json", `{"<<": {"a": 1}, "job": {"<<": "*defaults"}}`))
	const own = `(lookup "v1" "ConfigMap" .Release.Namespace .Release.Name)`
	url := host.Add(chartOf("1.0.0",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {level: info, runs: "{{ dig "data" "runs" "0" `+own+` | add1 }}"}}`,
		`{{ if `+own+` }}{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-later"}}
		{{ else }}{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-first"}}{{ end }}`,
		`{{ if not (lookup "v1" "Namespace" "" "default") }}{{ if .Values.needsCluster }}{{ fail "no cluster" }}{{ end }}{{ end }}`))
	c.Helm(harness.Helm3, "install", "own", url)
	c.Helm(harness.Helm3, "install", "strict", url, "--set", "needsCluster=true")
	c.Helm(harness.Helm3, "install", "upgraded", url)
	c.Helm(harness.Helm3, "upgrade", "upgraded", url)
	renderer := write(t, "renderer", "#!/bin/sh\nexec /bin/sed s/info/debug/\n")
	harness.Must(t, os.Chmod(renderer, 0o700))
	c.Helm(harness.Helm3, "install", "rendered", url, "--post-renderer", renderer)

	out := runImport(c, nil, "--repository", host.URL).Expect(t, 0, "/rendered: the chart does not render ConfigMap "+c.Namespace+"/rendered as deployed")
	equal(t, "warnings", 1, strings.Count(out.Stderr, "\n"))
	canUpgrade(c, adopt(c, runImport(c, nil, "--repository", host.URL, "merge").Expect(t, 0).Stdout))
}

func TestImportsOutputAppliesOnASeparateControlPlane(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{})
	url := host.Add(charthost.Sample("sample", "1.0.0"))
	// Only the target has this namespace.
	shop := *c
	shop.Namespace += "-shop"
	for _, name := range []string{"a", "b", "c"} {
		shop.Helm(harness.Helm3, "install", name, url, "--create-namespace", "--set", "message=imported")
	}
	c.Control.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}`)
	run := func(cluster *harness.Cluster, args ...string) harness.Output {
		args = append([]string{"import", "-n", shop.Namespace, "--repository", host.URL, "--provider-config", c.Namespace}, args...)
		return harness.Command{Kubeconfig: cluster.Kubeconfig()}.Run(t, args...).Expect(t, 0)
	}
	namespaced, clusterScoped := run(c.Target, "--scope", "Namespaced", "a", "b"), run(c.Target, "c")
	equal(t, "Namespaces in the output", 1, strings.Count(namespaced.Stdout+clusterScoped.Stdout, "kind: Namespace\n"))
	for _, out := range []harness.Output{namespaced, clusterScoped} {
		runDiff(c, out.Stdout).Expect(t, 0)
		c.Control.Shell(t, t.TempDir(), "kubectl apply -f "+write(t, "releases.yaml", out.Stdout))
		awaitAdoption(c, out.Stdout)
	}

	// If the releases are on the control plane itself, kubectl delete -f must not take their namespace.
	local := shop
	local.Target = c.Control
	local.Helm(harness.Helm3, "install", "local", url)
	run(c.Control, "--scope", "Namespaced").Hides(t, "kind: Namespace\n")
}

func TestImportCarriesOverAFluxHelmRelease(t *testing.T) {
	t.Parallel()
	c, host := harness.New(t), charthost.New(t, charthost.Options{Username: "reader", Password: "the-password"})
	serveFluxKinds(c)
	chart := chartOf("1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {level: info}}`)
	host.Add(chart)
	archive := write(t, chart.FileName(), string(chart.Archive()))
	// It does what Flux does with the settings below.
	renderer := write(t, "renderer", "#!/bin/sh\nexec /bin/sed 's/info/debug/; s|metadata: {|&labels: {team: shop, helm.toolkit.fluxcd.io/name: web}, |'\n")
	harness.Must(t, os.Chmod(renderer, 0o700))
	c.Helm(harness.Helm3, "install", "web", archive, "--post-renderer", renderer)
	c.Helm(harness.Helm3, "install", "db", archive)
	c.Helm(harness.Helm3, "install", "elsewhere", archive)

	helmRelease := func(name, version, spec string) string {
		return fmt.Sprintf(`---
{apiVersion: helm.toolkit.fluxcd.io/v1, kind: HelmRelease, metadata: {name: %s, namespace: "${NS}"},
  spec: {interval: 10m, chart: {spec: {chart: app, version: %s, sourceRef: {kind: HelmRepository, name: charts}}}, %s}}
`, name, version, spec)
	}
	c.Target.Apply(t, c.Expand(`---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: "${NS}"}, stringData: {username: reader, password: the-password}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: "${NS}"}, spec: {url: "`+host.URL+`", secretRef: {name: login}}}
`+helmRelease("web", "1.x", `timeout: 7m, dependsOn: [{name: database}], commonMetadata: {labels: {team: shop}}, uninstall: {keepHistory: true},
    driftDetection: {mode: warn, ignore: [{paths: [/spec/replicas], target: {kind: Deployment}}]},
    upgrade: {crds: CreateReplace, disableHooks: true, disableWaitForJobs: true, remediation: {retries: 3}},
    postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '- {op: replace, path: /data/level, value: debug}'}]}}]`)+
		helmRelease("database", "1.0.0", `releaseName: db, postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}]`)+
		helmRelease("elsewhere", "1.0.0", `releaseName: elsewhere, targetNamespace: other`)))

	out := runImport(c, nil).Expect(t, 1, "/elsewhere: its objects are in the namespace other", "/db: not carried over: postRenderers.kustomize.images")
	if strings.Contains(out.Stderr, "/web") {
		t.Errorf("want nothing said of the release that is carried over whole, got:\n%s", out.Stderr)
	}
	releases := adopt(c, out.Stdout)
	web := releases[1]
	for field, want := range map[string]string{
		"chart.version": "1.x", "chart.refreshInterval": "10m0s", "wait": "true", "waitForJobs": "", "waitTimeout": "7m", "skipHooks": "true", "maxHistory": "5",
		"crdPolicy": "CreateReplace", "takeOwnership": "true", "skipCreateNamespace": "true", "uninstall.keepHistory": "true", "dependsOn[0].name": releases[0].Name,
		"remediation": `{"retries":3,"strategy":"Rollback"}`, "driftDetection": `{"ignore":[{"paths":["/spec/replicas"],"target":{"kind":"Deployment"}}],"mode":"Warn"}`,
	} {
		equal(t, field, want, web.Get().Field("spec.forProvider."+field))
	}

	web.Edit(`commonMetadata: {labels: {team: other}}`)
	web.Wait(harness.Ready, harness.Revision(2))
	equal(t, "the patched value", "debug", c.Target.Get(t, c.Ref("v1", "ConfigMap", "web")).Field("data.level"))
}
