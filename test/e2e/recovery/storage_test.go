package recovery

import (
	"net/http"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func readsStorage(r harness.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Path, "/secrets")
}

func TestFailedStorageReadIsNeverTakenForAbsent(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]harness.Fault{
		"Forbidden":      {Status: http.StatusForbidden},
		"ServerError":    {Status: http.StatusInternalServerError},
		"ServerTimeOut":  {Status: http.StatusGatewayTimeout},
		"ConnectionLost": {Respond: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			r := app(c, harness.Scopes[fault.Status%2], "web", ``)
			r.Wait(harness.Ready)

			fault.Match = readsStorage
			broken := c.Proxy.Inject(fault)
			// The watch that is open would go on vouching for the history.
			c.Proxy.SetDown(true)
			c.Proxy.SetDown(false)
			c.Proxy.Reset()
			tracked := harness.All(harness.NotSynced(), state("deployed"), harness.Revision(1), harness.History("deployed"), objects(c, "main"))
			r.Wait(tracked, harness.Condition("Ready", "True"))

			r.Delete()
			r.Wait(tracked, harness.NotReady("TargetUnavailable"))
			r.Stays(settle, tracked)
			if writes := c.Proxy.Requests(harness.IsWrite); len(writes) > 0 {
				t.Errorf("the target was written to blindly: %v", writes)
			}

			broken.Remove()
			r.Wait(harness.Gone, nothing(c))
		})
	}
}

// Such a cluster, like a load balancer with nothing behind it, gives a watch no error.
func TestClusterThatDropsConnectionsIsNoticed(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := app(c, harness.ClusterScoped, "web", ``)
	r.Wait(harness.Ready)
	c.Proxy.SetDown(true)
	r.Wait(harness.NotSynced(), state("deployed"))
	c.Proxy.SetDown(false)
	r.Wait(harness.Ready, harness.History("deployed"))
}

func TestSilentStorageIsNeverTakenForAbsent(t *testing.T) {
	t.Parallel()
	c := alone(t, harness.Proxied)
	c.StartProvider("--timeout=2s")
	r := app(c, harness.Namespaced, "web", ``)
	r.Wait(harness.Ready)

	silence := c.Proxy.Inject(harness.Fault{Match: readsStorage, Hang: true})
	c.Proxy.SetDown(true)
	c.Proxy.SetDown(false)
	tracked := harness.All(harness.NotSynced("deadline exceeded"), state("deployed"), harness.History("deployed"))
	r.Wait(tracked)
	r.Delete()
	r.Wait(tracked, harness.NotReady("TargetUnavailable"))
	silence.Remove()
	r.Wait(harness.Gone, nothing(c))
}

func TestCorruptRecordAffectsItsReleaseOnly(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	const garbage = `data: {release: Z2FyYmFnZQ==}`
	r, neighbour := app(c, harness.Namespaced, "web", ``), app(c, harness.Namespaced, "neighbour", ``)
	r.Wait(harness.Ready)
	neighbour.Wait(harness.Ready)

	secret := record(c, r.HelmName, 1)
	intact := c.Target.Get(t, secret).Field("data")
	c.Target.Patch(t, secret, garbage)
	r.Wait(harness.NotReady("CorruptRecord", secret.Name), harness.NotSynced(), harness.History("deployed"), objects(c, "main"))
	neighbour.Edit(`values: {more: [a]}`)
	neighbour.Wait(harness.Ready, harness.Revision(2))

	// Restoring the Secret is one way out.
	c.Target.Patch(t, secret, `data: `+intact)
	r.Wait(harness.Ready, harness.History("deployed"))

	// Deleting it is the other, and the objects are taken up where they are.
	kept := sameObject(c, configMap(c, r, "main"))
	c.Target.Patch(t, secret, garbage)
	r.Wait(harness.NotReady("CorruptRecord"))
	c.Target.Delete(t, secret)
	r.Wait(harness.Ready, harness.History("deployed"), kept)

	// One that is only history stands in the way of nothing.
	c.Target.Patch(t, record(c, neighbour.HelmName, 1), garbage)
	neighbour.Edit(`values: {more: [b]}`)
	neighbour.Wait(harness.Ready, harness.Revision(3))
	neighbour.Delete()
	neighbour.Wait(harness.Gone, nothing(c))
}
