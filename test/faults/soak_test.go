package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/revision"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	soakReleases = 6
	// killsPerRound is how many crashes pile up before the releases may settle.
	killsPerRound = 3
)

// TestSoak edits Releases at random, kills the provider while it works on them,
// and shows that working inputs, or deletion, then always get their way.
func TestSoak(t *testing.T) {
	if !everything() {
		t.Skip("runs with FAULTS=all")
	}
	length, err := time.ParseDuration(cmp.Or(os.Getenv("FAULTS_SOAK"), "10m"))
	harness.Must(t, err)
	random := seeded(t)("soak")
	c := harness.New(t, harness.OwnProvider, harness.Proxied)
	// Slower operations are likelier to be under way when the kill comes.
	c.Proxy.SetLatency(20 * time.Millisecond)
	provider := startProvider(c, "500ms")

	releases, created := make([]*harness.Release, soakReleases), 0
	var rounds, edits, kills, locks int
	for end := time.Now().Add(length); time.Now().Before(end); rounds++ {
		for i := range releases {
			if releases[i] == nil {
				created++
				releases[i] = c.Release(harness.Scopes[i%2], fmt.Sprint("soak-", created), fmt.Sprintf(`{chart: {url: %q}, values: {edition: first}, maxHistory: 4}`, chartURL))
			}
		}
		for range killsPerRound {
			for range 2 * soakReleases {
				edit(releases[random.IntN(soakReleases)], random)
				edits++
				time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
			}
			provider.Kill()
			kills++
			locks += locked(c, releases)
			provider.Restart(t)
		}

		want := make([]harness.Check, soakReleases)
		for i, r := range releases {
			if random.IntN(4) == 0 {
				r.Delete()
				want[i] = harness.All(harness.Gone, absent(c))
				continue
			}
			edition := fmt.Sprint("round-", rounds)
			r.Edit(fmt.Sprintf(`{installed: true, values: {edition: %s, fail: null}}`, edition))
			want[i] = harness.All(harness.Ready, running(c, edition))
		}
		for i, r := range releases {
			if r.Wait(want[i]) == nil {
				releases[i] = nil
			}
		}
	}
	t.Logf("%d rounds, %d Releases, %d edits, %d kills, %d revisions found locked after one", rounds, created, edits, kills, locks)
}

func edit(r *harness.Release, random *rand.Rand) {
	switch n := random.IntN(10); {
	case n < 6:
		r.Edit(fmt.Sprintf(`{installed: true, values: {edition: e%d, fail: %t}}`, random.IntN(4), n < 2))
	case n == 6:
		r.Edit(`installed: false`)
	case n == 7:
		r.Annotate(common.AnnotationForceUpgrade, fmt.Sprint(random.Int()))
	default:
		r.Edit(fmt.Sprintf(`remediation: {strategy: %s, retries: %d, backoff: 100ms}`, []string{"Retry", "Rollback"}[n%2], random.IntN(3)))
	}
}

// locked counts the releases whose last operation has not ended.
func locked(c *harness.Case, releases []*harness.Release) int {
	n := 0
	for _, r := range releases {
		for _, state := range c.Target.HelmStates(c.T, r.HelmNamespace, r.HelmName) {
			if revision.State(state).Locked() {
				n++
			}
		}
	}
	return n
}
