package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	walkers = 3
	// stepsPerRound is how many events pile up before the Releases have to converge.
	stepsPerRound = 36
	// maxRequestsPerStep is far more than an event costs, and far less than a loop does.
	maxRequestsPerStep = 150
)

// TestRandomWalk lets people, crashes and other writers loose on a few Releases. Throughout,
// nothing foreign changes, no data is lost but by an uninstall, and Ready is never true for an
// older spec. After each round the Releases converge, and deleting them leaves nothing.
func TestRandomWalk(t *testing.T) {
	length := time.Duration(0)
	if everything() {
		var err error
		length, err = time.ParseDuration(cmp.Or(os.Getenv("FAULTS_SOAK"), "10m"))
		harness.Must(t, err)
	}
	w := &walk{t: t, random: seeded(t)("walk"), c: harness.New(t, harness.OwnProvider, harness.Proxied), second: harness.New(t, harness.OwnProvider)}
	// Slower operations are likelier to be under way when the next event comes.
	w.c.Proxy.SetLatency(10 * time.Millisecond)
	startProvider(w.c, "500ms")
	startProvider(w.second, "500ms")
	w.installForeign()
	w.guardDeletions()

	rounds, counts := 0, map[string]int{}
	for end := time.Now().Add(length); rounds == 0 || time.Now().Before(end); rounds++ {
		w.c.Proxy.Reset()
		var all []*walker
		for i := range walkers {
			all = append(all, w.newWalker(fmt.Sprintf("r%dw%d", rounds, i), harness.Scopes[i%2]))
		}
		// Each kind of event comes at least once.
		order := w.random.Perm(stepsPerRound)
		for _, n := range order {
			e, one := events[n%len(events)], all[w.random.IntN(walkers)]
			one.log = append(one.log, e.name)
			counts[e.name]++
			e.do(one)
			w.pause()
			w.checkForeign()
			one.checkReady()
			one.checkData()
		}
		for _, one := range all {
			one.finish()
		}
		w.checkForeign()
		if n := len(w.c.Proxy.Requests()); n > maxRequestsPerStep*stepsPerRound {
			t.Fatalf("round %d took %d requests", rounds, n)
		}
	}
	t.Logf("%d rounds: %v", rounds, counts)
}

// A walk is two control planes, one target, and a Helm release on it that is no Release's.
type walk struct {
	t         *testing.T
	random    *rand.Rand
	c, second *harness.Case
	foreign   string
}

const foreignName = "theirs"

func (w *walk) pause() { time.Sleep(time.Duration(w.random.IntN(300)) * time.Millisecond) }

func (w *walk) installForeign() {
	url := charthost.New(w.t, charthost.Options{}).Add(charthost.Sample("another", "1.0.0"))
	w.c.Helm(harness.Helm4, "install", foreignName, url)
	w.foreign = w.foreignState()
}

func (w *walk) foreignState() string {
	return fmt.Sprint(w.c.Target.HelmStates(w.t, w.c.Namespace, foreignName),
		w.c.Target.Get(w.t, w.c.Ref("v1", "Secret", "sh.helm.release.v1."+foreignName+".v1")).Field("metadata"),
		w.c.Target.Get(w.t, w.c.Ref("v1", "ConfigMap", foreignName)).Field("metadata"))
}

// guardDeletions fails the test if the provider deletes a claim or a Namespace of a release that it
// is not uninstalling.
func (w *walk) guardDeletions() {
	releaseName := regexp.MustCompile(`r\d+w\d+-[ab]`)
	w.c.Proxy.Inject(harness.Fault{Match: func(r harness.Request) bool {
		if !deletesData(r) {
			return false
		}
		states := w.c.Target.HelmStates(w.t, w.c.Namespace, releaseName.FindString(r.Path))
		if len(states) > 0 && !strings.HasPrefix(states[len(states)-1], "uninstall") {
			w.t.Errorf("%s, while the revisions were %v", r, states)
		}
		return false
	}})
}

func (w *walk) checkForeign() {
	if now := w.foreignState(); now != w.foreign {
		w.t.Fatalf("the foreign release has changed from\n%s\nto\n%s", w.foreign, now)
	}
}

// A walker is one Release, which moves between two Helm release names.
type walker struct {
	*walk
	*harness.Release
	scope    harness.Scope
	id       string
	editions int
	// versions returns those of the Release since the last call.
	versions func() []*harness.Object
	log      []string
	// own are the claims seen since the last uninstall, and nil while another may be under way.
	// theirs are others' resources of the chart's CRD, which outlast an uninstall too.
	own, theirs volumes
}

func named(name string) string {
	return fmt.Sprintf(`metadata: {annotations: {crossplane.io/external-name: %s}}`, name)
}

func spec(edition string) string {
	return fmt.Sprintf(`{chart: {url: %q}, values: {edition: %s}, maxHistory: 4, waitTimeout: 10s}`, chartURL, edition)
}

func (w *walk) newWalker(id string, s harness.Scope) *walker {
	one := &walker{walk: w, scope: s, id: id, own: volumes{}, theirs: volumes{}, Release: w.c.Release(s, id, spec("first"), named(id+"-a"))}
	one.versions = w.c.Control.Watch(w.t, one.Ref, "")
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("%s: %s", id, strings.Join(one.log, ", "))
		}
	})
	return one
}

// checkReady requires of each version of the Release that was Ready for its generation that it had
// that generation's edition deployed. Each edition has a Secret of its own.
func (w *walker) checkReady() {
	for _, o := range w.versions() {
		ready := o.Condition("Ready")
		if ready.Reason != string(common.ReasonAvailable) || ready.ObservedGeneration != o.GetGeneration() {
			continue
		}
		secret := o.Field("status.atProvider.target.name") + "-" + o.Field("spec.forProvider.values.edition")
		if !strings.Contains(o.Field("status.atProvider.objects"), strconv.Quote(secret)) || o.Field("spec.forProvider.values.fail") == "true" {
			w.t.Fatalf("Ready for a spec that is not deployed:\n%s", o)
		}
	}
}

// checkData requires that all data seen so far is still there.
func (w *walker) checkData() {
	harness.Must(w.t, harness.All(w.own.intact(w.c), w.theirs.intact(w.c))(w.Release, nil))
	if w.own != nil {
		w.own.addClaims(w.c, w.HelmName)
	}
}

// dropTheirs deletes others' resources, as their owner would.
func (w *walker) dropTheirs() {
	w.checkData()
	for ref := range w.theirs {
		w.c.Target.Delete(w.t, ref)
	}
	clear(w.theirs)
}

func (w *walker) moveTo(name string) {
	w.own = nil
	w.Patch(named(name))
	w.HelmName = name
}

// converge gives the Release a spec that works, and waits until that is deployed.
func (w *walker) converge() {
	w.editions++
	edition := fmt.Sprint("good", w.editions)
	w.Edit(fmt.Sprintf(`{installed: true, onMove: Uninstall, values: {edition: %s, fail: null}}`, edition))
	w.Wait(harness.Ready, holds(w.c, edition), harness.Field("status.atProvider.target.name", w.HelmName))
	if w.own == nil {
		w.own = volumes{}
	}
	w.checkData()
}

// finish visits both names, so that no release stays orphaned, and deletes the Release.
func (w *walker) finish() {
	for _, place := range []string{w.HelmName, w.id + "-a", w.id + "-b"} {
		w.moveTo(place)
		w.converge()
	}
	w.dropTheirs()
	w.Delete()
	for _, w.HelmName = range []string{w.id + "-a", w.id + "-b"} {
		w.Wait(harness.Gone, absent(w.c))
	}
	w.checkReady()
}

// byHand runs a Helm CLI on the release, and waits until the provider has put the spec back.
func (w *walker) byHand(cli harness.CLI) {
	w.converge()
	// The Helm CLI spares no data.
	w.dropTheirs()
	w.own = nil
	args := [][]string{
		{"upgrade", w.HelmName, chartURL, "--set", "edition=manual"},
		{"rollback", w.HelmName},
		{"uninstall", w.HelmName},
	}[w.random.IntN(3)]
	w.log = append(w.log, args[0])
	// A rollback fails where there is no earlier revision, or where that one had failed.
	if out, err := w.c.HelmCommand(cli, args...).CombinedOutput(); args[0] != "rollback" {
		harness.Must(w.t, errors.Wrapf(err, "%s %v: %s", cli, args, out))
	}
	w.Wait(harness.Ready, holds(w.c, fmt.Sprint("good", w.editions)))
}

// visit creates another Release, and deletes it a moment later.
func (w *walker) visit(c *harness.Case, name string, patches ...string) {
	r := c.Release(harness.ClusterScoped, name, spec("visitor"), append(patches, fmt.Sprintf(`spec: {forProvider: {namespace: %s}}`, w.c.Namespace))...)
	r.Wait(func(_ *harness.Release, o *harness.Object) error {
		if o.Condition("Ready").Reason == "" {
			return errors.New("it has not been looked at")
		}
		return nil
	})
	w.pause()
	r.Delete()
	r.Wait(harness.Gone)
}

var events = []struct {
	name string
	do   func(*walker)
}{
	{"edit", func(w *walker) {
		w.Edit(fmt.Sprintf(`{installed: true, values: {edition: e%d, fail: false}}`, w.random.IntN(4)))
	}},
	{"failing edit", func(w *walker) {
		w.Edit(fmt.Sprintf(`{installed: true, values: {edition: e%d, fail: true}}`, w.random.IntN(4)))
	}},
	{"remediation", func(w *walker) {
		w.Edit(fmt.Sprintf(`remediation: {strategy: %s, retries: %d, backoff: 100ms}`, []string{"Retry", "Rollback"}[w.random.IntN(2)], w.random.IntN(3)))
	}},
	{"installed false", func(w *walker) {
		w.own = nil
		w.Edit(`installed: false`)
	}},
	{"good edit", (*walker).converge},
	{"their resource", func(w *walker) {
		w.converge()
		w.Edit(`values: {edition: e0}`)
		w.Wait(harness.Ready)
		harness.Eventually(w.t, func() error { return client.IgnoreAlreadyExists(w.theirs.addThing(w.c, w.HelmName)) })
	}},
	{"force", func(w *walker) { w.Annotate(common.AnnotationForceUpgrade, fmt.Sprint(w.random.Int())) }},
	{"kill", func(w *walker) {
		w.Edit(fmt.Sprintf(`{installed: true, values: {edition: k%d}}`, w.random.IntN(4)))
		time.Sleep(time.Duration(w.random.IntN(200)) * time.Millisecond)
		w.c.Provider.Kill()
		w.c.Provider.Restart(w.t)
	}},
	{"move", func(w *walker) {
		w.Edit(`onMove: ` + []string{"Block", "Orphan", "Uninstall"}[w.random.IntN(3)])
		w.moveTo(w.id + []string{"-a", "-b"}[w.random.IntN(2)])
	}},
	{"mistaken name", func(w *walker) {
		// A forced upgrade that is still to be made would be consent to replace whatever is there.
		w.Patch(`metadata: {annotations: {` + common.AnnotationForceUpgrade + `: null, crossplane.io/external-name: ` + foreignName + `}}`)
		w.pause()
		w.moveTo(w.HelmName)
	}},
	{"restore", func(w *walker) { w.Release = w.c.Restore(w.Release) }},
	{"deletion", func(w *walker) {
		w.own = nil
		w.Delete()
		w.Wait(harness.Gone)
		w.Release = w.c.Release(w.scope, w.id, spec("again"), named(w.HelmName))
	}},
	{"helm 3", func(w *walker) { w.byHand(harness.Helm3) }},
	{"helm 4", func(w *walker) { w.byHand(harness.Helm4) }},
	{"second Release", func(w *walker) { w.visit(w.c, "visitor", named([]string{w.HelmName, foreignName}[w.random.IntN(2)])) }},
	{"second control plane", func(w *walker) {
		w.visit(w.second, "twin", named(w.HelmName), `spec: {deletionPolicy: Orphan}`)
	}},
}
