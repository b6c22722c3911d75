package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const refreshRequest = "crossplane.io/reconcile-requested-at"

func atCommit(commit string) harness.Check { return harness.Field("status.atProvider.commit", commit) }

func TestAChartInGitMovesOnlyWithItsOwnFiles(t *testing.T) {
	t.Parallel()
	for _, scope := range harness.Scopes {
		t.Run(string(scope), func(t *testing.T) {
			t.Parallel()
			h, c := githost.New(t), harness.New(t, harness.OwnProvider)
			provider := c.StartProvider()
			first := h.Commit(sample("1.0.0").Folder("charts/web"))
			c.Secret("login", h.Secret())
			spec := fmt.Sprintf("chart: {git: {url: %q, path: charts/web}, pullSecretRef: %s}", h.SSH, scope.KeyRef("login", ""))
			if scope == harness.Namespaced {
				c.ConfigMap("ca", map[string]string{"ca.crt": string(h.CABundle)})
				spec = fields(strings.Replace(spec, h.SSH, h.HTTPS, 1), "caBundle: {configMapKeyRef: {name: ca}}")
			}
			r := c.Release(scope, "web", spec)
			r.Wait(at(1, "1.0.0"), atCommit(first))

			h.Commit(map[string]string{"README.md": "Not a part of the chart"})
			fetches := h.Fetches()
			r.Annotate(refreshRequest, "1")
			r.Wait(func(*harness.Release, *harness.Object) error {
				if h.Fetches() == fetches {
					return errors.New("the new commit has not been fetched")
				}
				return nil
			})
			restsAt(r, at(1, "1.0.0"), atCommit(first))

			// The chart changes and its version does not. A new process has to get the old commit again.
			changed := h.Commit(map[string]string{"charts/web/values.yaml": "message: changed"})
			provider.Kill()
			r.Edit(`values: {extra: 1}`)
			c.StartProvider()
			r.Wait(at(2, "1.0.0"), atCommit(first), shows(c, "message", "hello"))
			r.Annotate(refreshRequest, "2")
			r.Wait(at(3, "1.0.0"), atCommit(changed), shows(c, "message", "changed"), harness.Event("Upgraded", changed[:7]))

			r.Annotate("helm.crossplane.io/rollback-to", "2")
			r.Wait(harness.NotReady("HeldAtRevision"), revisions(4), atCommit(first), shows(c, "message", "hello"))
			r.Patch(`metadata: {annotations: {helm.crossplane.io/rollback-to: null}}`)
			r.Wait(at(5, "1.0.0"), atCommit(changed), shows(c, "message", "changed"), harness.Event("Upgraded", "before the rollback"))

			// Another name for the same files makes no revision, and a wrong one leaves the release alone.
			same := h.Commit(map[string]string{"README.md": "Edited"})
			r.Edit(`chart: {git: {ref: main}}`)
			r.Wait(at(5, "1.0.0"), atCommit(same))
			r.Edit(`chart: {git: {ref: mian}}`)
			r.Wait(harness.NotSynced("mian", "chart.git.ref"), revisions(5), atCommit(same))
			if shown := r.Describe(); strings.Contains(shown, githost.Password) || strings.Contains(shown, "PRIVATE KEY") {
				t.Errorf("a login is shown:\n%s", shown)
			}
		})
	}
}

func TestChartCredentialsServeGitAndAHostThatAnIndexLists(t *testing.T) {
	t.Parallel()
	h, c := githost.New(t), harness.New(t)
	repository := charthost.New(t, charthost.Options{Username: username, Password: password})
	repository.Add(sample("1.0.0"))
	commit := h.Commit(sample("1.0.0").Folder(""))
	c.Secret("git", h.Secret())
	c.Secret("login", login(password))
	c.EditConfig(harness.Namespaced, "ProviderConfig", fmt.Sprintf(`
		chartCredentials:
		- {prefix: %q, secretRef: {name: git, namespace: "${NS}"}}
		- {prefix: %q, secretRef: {name: login, namespace: "${NS}"}}
		- {prefix: "oci://127.0.0.1:1", secretRef: {name: missing, namespace: "${NS}"}}`, h.SSH[:strings.LastIndex(h.SSH, "/")], repository.URL))
	index := charthost.New(t, charthost.Options{})
	index.List("sample", "1.0.0", repository.URL+"/sample-1.0.0.tgz", "")

	c.Release(harness.Namespaced, "git", fmt.Sprintf("chart: {git: {url: %q}}", h.SSH)).Wait(at(1, "1.0.0"), atCommit(commit))
	c.Release(harness.Namespaced, "listed", fromRepository(index, "sample", "1.0.0")).Wait(at(1, "1.0.0"))
}

func TestAChartInGitThatFailsIsRolledBackUntilItChanges(t *testing.T) {
	t.Parallel()
	h, repository, c := githost.New(t), charthost.New(t, charthost.Options{}), harness.New(t)
	// With a dependency that is downloaded, the chart's content is more than its own files.
	repository.Add(charthost.Chart{Name: "db", Version: "1.0.0"})
	good := h.Commit(sample("1.0.0").Folder(""), map[string]string{
		"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: sample, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: %q}]}", repository.URL),
	})
	c.Secret("login", h.Secret())
	r := c.Release(harness.Namespaced, "web", fmt.Sprintf("{chart: {git: {url: %q}, pullSecretRef: {name: login}}, plainHTTP: true, remediation: {strategy: Rollback, retries: 0}}", h.SSH))
	r.Wait(at(1, "1.0.0"))

	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {%s: a}}"
	h.Commit(map[string]string{"templates/extra.yaml": fmt.Sprintf(object, "in valid")})
	r.Annotate(refreshRequest, "1")
	restsAt(r, harness.NotReady("RetriesExhausted"), harness.History("superseded", "failed", "deployed"), atCommit(good))

	fixed := h.Commit(map[string]string{"templates/extra.yaml": fmt.Sprintf(object, "valid")})
	r.Annotate(refreshRequest, "2")
	r.Wait(harness.Ready, harness.History("superseded", "failed", "superseded", "deployed"), atCommit(fixed))
}

func TestAReleaseThatIsMadeJustAfterAPushGetsIt(t *testing.T) {
	t.Parallel()
	h, c := githost.New(t), harness.New(t)
	c.Secret("login", h.Secret())
	for i := range 5 {
		commit := h.Commit(sample(fmt.Sprint("1.0.", i)).Folder(""))
		r := c.Release(harness.Namespaced, fmt.Sprint("web", i), fmt.Sprintf("chart: {git: {url: %q}, pullSecretRef: {name: login}}", h.SSH))
		equal(t, "the commit", commit, r.Wait(harness.Ready).Field("status.atProvider.commit"))
	}
}

func TestAChangeOfValuesKeepsTheDependenciesAndClaimsNoCommitForAnAdoptedChart(t *testing.T) {
	t.Parallel()
	h, repository, c := githost.New(t), charthost.New(t, charthost.Options{}), harness.New(t, harness.OwnProvider)
	db := func(version string) charthost.Chart {
		return charthost.Chart{Name: "db", Version: version, Templates: map[string]string{"a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {version: "{{ .Chart.Version }}"}}`}}
	}
	repository.Add(db("1.0.0"))
	commit := h.Commit(sample("1.0.0").Folder(""), map[string]string{
		"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: sample, version: 1.0.0, dependencies: [{name: db, version: 1.x, repository: %q}]}", repository.URL),
	})
	c.Secret("login", h.Secret())
	provider := c.StartProvider()
	c.Helm(harness.Helm3, "install", "web-"+c.Namespace, packaged(t, sample("1.0.0")))
	r := c.Release(harness.Namespaced, "web", fmt.Sprintf("{chart: {git: {url: %q}, pullSecretRef: {name: login}}, plainHTTP: true}", h.SSH))
	r.Wait(at(1, "1.0.0"), atCommit(""))
	r.Edit(`values: {message: second}`)
	r.Wait(at(2, "1.0.0"), atCommit(commit), harness.Event("Upgraded", "the adopted chart is replaced"))

	repository.Add(db("1.1.0"))
	provider.Kill()
	provider.Restart(t)
	r.Edit(`values: {message: third}`)
	r.Wait(at(3, "1.0.0"), has(t, c.Target, c.Ref("v1", "ConfigMap", "db"), "data.version", "1.0.0"))
}
