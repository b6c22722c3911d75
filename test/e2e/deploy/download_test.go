package deploy_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// holds waits for the checks to pass, and then requires it of every version of
// the object that is written over several polls, so that no flicker goes unseen.
func holds(c *harness.Case, r *harness.Release, checks ...harness.Check) {
	c.T.Helper()
	versions := c.Control.Watch(c.T, r.Ref, r.Wait(checks...).GetResourceVersion())
	harness.Consistently(c.T, rest, func() error {
		for _, o := range versions() {
			if err := harness.All(checks...)(r, o); err != nil {
				return err
			}
		}
		return nil
	})
}

// untouched passes while revision 1 of sample 1.0.0 runs, and status says so.
func untouched(c *harness.Case) harness.Check {
	return harness.All(harness.Version("1.0.0"), harness.Revision(1), revisions(1), shows(c, "version", "1.0.0"))
}

func TestAWrongChartIsReportedUntilItIsReverted(t *testing.T) {
	c, host := setup(t)
	host.Add(sample("1.0.0"))
	right := fromRepository(host, "sample", "1.0.0")
	for name, tc := range map[string]struct {
		scope          harness.Scope
		wrong, mention string
	}{
		"name":    {harness.ClusterScoped, fromRepository(host, "simple", "1.0.0"), "simple"},
		"version": {harness.Namespaced, fromRepository(host, "sample", "9.9.9"), "9.9.9"},
	} {
		t.Run(name, func(t *testing.T) {
			c := share(t, c)
			r := c.Release(tc.scope, name, right)
			r.Wait(at(1, "1.0.0"))
			r.Edit(tc.wrong)
			holds(c, r, harness.NotSynced(tc.mention, host.URL), harness.NotReady(tc.mention), untouched(c))
			r.Edit(right)
			r.Wait(harness.Ready, untouched(c))
		})
	}
}

func TestAnUpgradeOutlastsAnOutageOfItsHost(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		scope   harness.Scope
		answers int
		spec    func(h *charthost.Host, version string) string
	}{
		"Down": {harness.ClusterScoped, 0, func(h *charthost.Host, v string) string { return fromURL(h.Add(sample(v))) }},
		"AnswersOnce": {harness.Namespaced, 1, func(h *charthost.Host, v string) string {
			h.Add(sample(v))
			return fromRepository(h, "sample", v)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c, host := setup(t)
			r := c.Release(tc.scope, "web", tc.spec(host, "1.0.0"))
			r.Wait(at(1, "1.0.0"))

			host.FailAfter(tc.answers)
			r.Edit(tc.spec(host, "2.0.0"))
			holds(c, r, harness.NotSynced(host.URL, "2.0.0"), harness.NotReady(host.URL), untouched(c))
			host.Up()
			r.Wait(at(2, "2.0.0"), shows(c, "version", "2.0.0"))
		})
	}
}

func TestASteadyReleaseDoesNotNeedItsHost(t *testing.T) {
	c, host := setup(t)
	first, second := fromURL(host.Add(sample("1.0.0"))), fromURL(host.Add(sample("2.0.0")))
	r := c.Release(harness.Namespaced, "web", first)
	r.Wait(at(1, "1.0.0"))

	// One answer is all that an upgrade needs.
	host.FailAfter(1)
	r.Edit(second)
	holds(c, r, at(2, "2.0.0"))
	equal(t, "requests to the host", 2, host.Requests())

	r.Edit(fromURL(host.URL + "/next.tgz"))
	r.Wait(harness.NotSynced("next.tgz"))
	r.Edit(second)
	r.Wait(at(2, "2.0.0"))
	r.Delete()
	r.Wait(harness.Gone, harness.History())
}
