package faults

import (
	"cmp"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

var chartURL string

func TestMain(m *testing.M) {
	host := charthost.Start(charthost.Options{})
	defer host.Close()
	chartURL = host.Add(charthost.Chart{Name: "app", Version: "1.0.0", Templates: map[string]string{"app.yaml": manifest, "immutable.yaml": immutableManifest, "data.yaml": dataManifest}})
	harness.Main(m)
}

func everything() bool { return os.Getenv("FAULTS") == "all" }

// seeded returns a maker of generators. What one yields depends only on
// FAULTS_SEED and on its name.
func seeded(t *testing.T) func(name string) *rand.Rand {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("FAULTS_SEED"), "1"), 10, 64)
	harness.Must(t, err)
	t.Logf("FAULTS_SEED=%d", seed)
	return func(name string) *rand.Rand {
		return rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(name)))))
	}
}

// startProvider starts one that never polls, so that a poll cannot rescue a
// release which the provider has forgotten to come back to.
func startProvider(c *harness.Case, heartbeat string) *harness.Provider {
	c.T.Helper()
	return c.StartProvider("--poll=1h", "--max-concurrent-operations=100", "--heartbeat-interval="+heartbeat)
}
