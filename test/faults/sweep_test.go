package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/harness"
)

// batchSize is how many trials share a provider process, and its crash.
const batchSize = 25

// A mode is a way to break an operation. A read has no effect to lose, so the modes that
// let a request take effect count only writes.
type mode struct {
	name  string
	fault harness.Fault
	// unanswered is true for a fault that says nothing of the request, and so must change nothing.
	unanswered bool
}

func (m mode) crashes() bool { return m.fault.Hang }

var (
	errorBefore = mode{name: "error-before", fault: harness.Fault{Match: harness.NotWatch}}
	errorAfter  = mode{name: "error-after", fault: harness.Fault{Match: harness.IsWrite, After: true}}
	crashBefore = mode{name: "crash-before", fault: harness.Fault{Match: harness.IsWrite, Hang: true}}
	crashAfter  = mode{name: "crash-after", fault: harness.Fault{Match: harness.IsWrite, After: true, Hang: true}}

	gateway404  = mode{name: "gateway", unanswered: true, fault: harness.Fault{Match: harness.NotWatch, Respond: http.NotFound}}
	unavailable = mode{name: "unavailable", unanswered: true, fault: harness.Fault{Match: harness.NotWatch, Status: http.StatusServiceUnavailable}}
	lostAnswer  = mode{name: "lost", unanswered: true, fault: harness.Fault{Match: harness.IsWrite, After: true, Respond: hangUp}}
)

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// A point is the nth request of an operation, broken in one way.
type point struct {
	operation operation
	mode      mode
	n         int
	// history is the states of the revisions when nothing breaks.
	history []string
}

func (p point) String() string { return fmt.Sprintf("%s-%s-%d", p.operation.name, p.mode.name, p.n) }

// TestSweep shows that no error and no crash, at any step of any operation,
// keeps a release from converging or leaves anything behind, and that none loses data.
// A fault that is no answer does not even change the revisions.
func TestSweep(t *testing.T) {
	generator, unbroken := seeded(t), record(t)
	if t.Failed() {
		return
	}
	for _, modes := range [][]mode{{errorBefore, errorAfter, gateway404, unavailable, lostAnswer}, {crashBefore, crashAfter}} {
		var points []point
		for _, m := range modes {
			for _, op := range operations {
				var steps, always []point
				for _, r := range unbroken[op.name].requests {
					if !m.fault.Match(r) {
						continue
					}
					steps = append(steps, point{op, m, len(steps) + 1, unbroken[op.name].history})
					if m.name == crashAfter.name && deletesStatefulSet(r) {
						always = append(always, steps[len(steps)-1])
					}
				}
				if !everything() {
					steps = draw(generator(op.name+"-"+m.name), steps, always)
				}
				points = append(points, steps...)
			}
		}
		for batch := range slices.Chunk(points, batchSize) {
			t.Run(batch[0].String(), func(t *testing.T) { sweep(t, batch) })
		}
	}
}

// draw picks a step, and any that every sample must have. The number of reads varies by
// one or two between runs, so each step gets a lot that does not depend on how many follow it.
func draw(random *rand.Rand, steps, always []point) []point {
	lots := map[int]uint64{}
	for _, p := range steps {
		lots[p.n] = random.Uint64()
	}
	for _, p := range always {
		lots[p.n] = 0
	}
	byLot := slices.SortedFunc(slices.Values(steps), func(a, b point) int { return cmp.Compare(lots[a.n], lots[b.n]) })
	return byLot[:min(len(byLot), 1+len(always))]
}

// A run is what an operation does when nothing breaks.
type run struct {
	requests []harness.Request
	history  []string
}

// record returns the run of each operation.
func record(t *testing.T) map[string]run {
	t.Helper()
	var mu sync.Mutex
	runs := map[string]run{}
	t.Run("unbroken", func(t *testing.T) {
		c := harness.New(t, harness.OwnProvider)
		startProvider(c, "1h")
		for _, op := range operations {
			t.Run(op.name, func(t *testing.T) {
				t.Parallel()
				tr := newTrial(t, c, op.name, harness.Namespaced)
				r, converged := op.begin(tr, tr.Proxy.Reset)
				r.Wait(converged)
				t.Logf("%d requests, of which %d write", len(tr.Proxy.Requests(harness.NotWatch)), len(tr.Proxy.Requests(harness.IsWrite)))
				mu.Lock()
				defer mu.Unlock()
				runs[op.name] = run{tr.Proxy.Requests(), c.Target.HelmStates(t, r.HelmNamespace, r.HelmName)}
			})
		}
	})
	return runs
}

func newTrial(t *testing.T, shared *harness.Case, name string, scope harness.Scope) trial {
	t.Helper()
	c := *shared
	c.T = t
	var err error
	c.Proxy, err = harness.NewProxy(c.Target.Config())
	harness.Must(t, err)
	t.Cleanup(c.Proxy.Close)
	c.ProviderConfigs(name, c.Proxy.Kubeconfig())
	t.Cleanup(func() {
		// The CRDs of a thousand trials would slow the shared server to a halt.
		crd := harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "things." + name + "-" + c.Namespace + ".example"}
		if live := c.Target.Get(t, crd); live != nil {
			harness.Must(t, client.IgnoreNotFound(c.Target.Client.Delete(context.Background(), &live.Unstructured)))
		}
	})
	return trial{Case: &c, name: name, scope: scope, remediation: retry}
}

// sweep runs the points side by side. For a crash each is held at its write,
// and when all are, the provider is killed. A held write times out, so no trial
// starts while another is still being prepared.
func sweep(t *testing.T, points []point) {
	t.Helper()
	c := harness.New(t, harness.OwnProvider)
	// Heartbeats are writes too, and would shift the count.
	first, before := startProvider(c, "1h"), *c

	var preparing, arriving, trials sync.WaitGroup
	killed := make(chan struct{})
	preparing.Add(len(points))
	arriving.Add(len(points))
	for _, p := range points {
		trials.Go(func() {
			prepared, arrive := sync.OnceFunc(preparing.Done), sync.OnceFunc(arriving.Done)
			defer prepared()
			defer arrive()
			start := func() {
				prepared()
				preparing.Wait()
			}
			crash := func() {
				arrive()
				<-killed
			}
			t.Run(p.String(), func(t *testing.T) {
				p.try(newTrial(t, &before, p.String(), harness.Scopes[p.n%2]), start, crash)
			})
		})
	}
	defer trials.Wait()
	if !points[0].mode.crashes() {
		return
	}
	arriving.Wait()
	first.Kill()
	close(killed)
	second := startProvider(c, "500ms")
	trials.Wait()
	if t.Failed() {
		t.Logf("The log of the second provider ends:\n%s", second.Tail(40))
	}
}

// try calls start before it sets the operation off, and crash once it is held.
func (p point) try(tr trial, start, crash func()) {
	if p.mode.crashes() || p.mode.unanswered {
		// With no retry to spend, a fault that counted as a failure would stay one.
		tr.remediation = atomic
	}
	var fault *harness.Injection
	r, converged := p.operation.begin(tr, func() {
		start()
		tr.Proxy.Reset()
		nth := p.mode.fault
		nth.Nth = p.n
		fault = tr.Proxy.Inject(nth)
	})
	if p.mode.unanswered {
		converged = harness.All(converged, harness.History(p.history...))
	}
	r.Wait(func(r *harness.Release, o *harness.Object) error {
		if fault.Fired() > 0 {
			return nil
		}
		return converged(r, o)
	})
	if fault.Fired() == 0 {
		// How often the history is read depends on how soon a watch catches up.
		if p.mode.fault.After || p.mode.crashes() {
			tr.T.Fatalf("the operation ended without its write number %d", p.n)
		}
		tr.T.Skipf("the operation needed fewer than %d requests this time", p.n)
	}
	broken := tr.Proxy.Requests(p.mode.fault.Match)[p.n-1]
	tr.T.Log(broken.Method, strings.ReplaceAll(broken.Path, r.HelmName, "NAME"))
	if p.mode.crashes() {
		crash()
	}
	r.Wait(converged)
	r.Stays(harness.Poll/4, converged)
}
