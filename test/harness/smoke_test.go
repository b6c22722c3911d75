package harness_test

import (
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestSharedProvider(t *testing.T) {
	t.Parallel()
	url := charthost.New(t, charthost.Options{}).Add(charthost.Sample("sample", "1.0.0"))
	for scope, cli := range map[harness.Scope]harness.CLI{harness.ClusterScoped: harness.Helm3, harness.Namespaced: harness.Helm4} {
		t.Run(string(scope), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			c.Secret("values", map[string]string{"values.yaml": "message: first"})
			r := c.Release(scope, "web", `
				chart: {url: "`+url+`"}
				valuesFrom:
				- secretKeyRef: `+scope.KeyRef("values", ""))
			r.Wait(harness.Ready, harness.Revision(1), harness.Version("1.0.0"), harness.History("deployed"))

			r.Edit(`values: {message: second}`)
			r.Wait(harness.Ready, harness.History("superseded", "deployed"), harness.Event("Normal", "revision 2"))
			r.Stays(2*harness.Poll, harness.Ready, harness.Revision(2))
			if got := r.History()[0].Config["message"]; got != "first" {
				t.Errorf("revision 1 has the message %v", got)
			}
			if got := c.Helm(cli, "get", "values", r.HelmName); !strings.Contains(got, "second") {
				t.Errorf("%s shows the values:\n%s", cli, got)
			}
			if len(c.Proxy.Requests(harness.IsWrite)) == 0 {
				t.Error("the provider went past the proxy")
			}

			r.Delete()
			r.Wait(harness.Gone, harness.History())
		})
	}
}

func TestOwnProvider(t *testing.T) {
	t.Parallel()
	url := charthost.New(t, charthost.Options{}).Add(charthost.Sample("sample", "1.0.0"))
	c := harness.New(t, harness.OwnProvider)
	p := c.StartProvider("--poll=10m")
	r := c.Release(harness.Namespaced, "web", `chart: {url: "`+url+`"}`)
	r.Wait(harness.Ready)

	p.Kill()
	r.Edit(`values: {message: changed}`)
	r.Stays(harness.Poll, harness.History("deployed"))
	p.Restart(t)
	r.Wait(harness.Ready, harness.History("superseded", "deployed"))
	if code := p.Terminate(t); code != 0 {
		t.Errorf("SIGTERM gave exit code %d:\n%s", code, p.Tail(20))
	}
}
