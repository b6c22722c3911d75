// Package harness runs the built provider against real API servers, for
// end-to-end tests.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestUpgrade(t *testing.T) {
//		t.Parallel()
//		c := harness.New(t)
//		r := c.Release(harness.Namespaced, "web", `chart: {url: "`+url+`"}`)
//		r.Wait(harness.Ready, harness.History("deployed"))
//		r.Edit(`values: {replicas: 2}`)
//		r.Wait(harness.Ready, harness.History("superseded", "deployed"))
//		r.Stays(3*harness.Poll, harness.History("superseded", "deployed"))
//		r.Delete()
//		r.Wait(harness.Gone, harness.History())
//	}
//
// By default cases share one control cluster, one target cluster and one
// provider, and are kept apart by a namespace each; see Option for the rest.
// Under MainOnNode, the target is a cluster that runs Pods.
// Whatever a case starts ends with it. Helpers fail the test instead of
// returning errors, and a failed case prints its Releases' status, events, Helm
// history and lines from the provider's log.
//
// YAML given to a Case or a Release may be indented with tabs, like the Go code
// around it, and ${NS} in it stands for the case's namespace.
package harness

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
)

// What the cases of one test binary share. Each part starts on first use.
var (
	running *local.ControlPlane

	controlPlane = sync.OnceValues(func() (cp *local.ControlPlane, err error) {
		// Many servers share the cores. With fewer threads and collections, tests take a sixth less CPU.
		running, err = local.Start(context.Background(), "GOGC=400", fmt.Sprint("GOMAXPROCS=", max(runtime.NumCPU()/2, 1)))
		return running, err
	})
	sharedControl = sync.OnceValues(func() (*Cluster, error) {
		return StartCluster(local.Options{CRDs: []string{CRDs()}, Controllers: local.HasControllers()})
	})
	sharedTarget = sync.OnceValues(func() (*Cluster, error) {
		return StartCluster(local.Options{Controllers: local.HasControllers()})
	})
	sharedProvider = sync.OnceValues(func() (*Provider, error) {
		control, err := sharedControl()
		if err != nil {
			return nil, err
		}
		return startProvider(control, ProviderOptions{})
	})
	providerBinary = sync.OnceValues(buildProvider)
)

// Main runs a package's tests and then stops all that they shared.
func Main(m *testing.M) {
	// A test that renders a chart starts the test program itself as the worker.
	worker.ServeIfWorker()
	ctrllog.SetLogger(logr.Discard())
	// Cases mostly wait, so the default of one per core is far too few. A
	// -parallel on the command line is parsed later, and wins.
	_ = flag.Set("test.parallel", "12")
	m.Run()
	if running == nil {
		return
	}
	race := firstRace(running.Dir)
	if running.Stop(); race != "" {
		fmt.Fprintf(os.Stderr, "FAIL: a provider has reported a data race:\n%s", race)
		os.Exit(1)
	}
}

// firstRace returns the first report in the logs of providers that were built with -race.
func firstRace(dir string) string {
	logs, _ := filepath.Glob(filepath.Join(dir, "provider*.log")) // The pattern is valid.
	for _, path := range logs {
		log, _ := os.ReadFile(path) // Without a log there is no report.
		if _, report, found := strings.Cut(string(log), "WARNING: DATA RACE"); found {
			report, _, _ = strings.Cut(report, "==================")
			return report
		}
	}
	return ""
}

// CRDs returns the folder of the provider's CRDs.
func CRDs() string { return local.Path("package", "crds") }

// ControlPlane returns the shared etcd and sandbox, in which a test can run
// programs of its own.
func ControlPlane(t testing.TB) *local.ControlPlane {
	t.Helper()
	cp, err := controlPlane()
	Must(t, err)
	return cp
}

// ProviderBinary returns the program under test: PROVIDER_BINARY if that is
// set, else cmd/provider, built once.
func ProviderBinary(t testing.TB) string {
	t.Helper()
	path, err := providerBinary()
	Must(t, err)
	return path
}

func buildProvider() (string, error) {
	if path := os.Getenv("PROVIDER_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	cp, err := controlPlane()
	if err != nil {
		return "", err
	}
	// go test reuses a result until a file that the test looked at changes, and
	// cannot see what a child process compiles.
	for _, source := range []string{"go.mod", "apis", "cmd", "internal"} {
		_ = filepath.WalkDir(local.Path(source), func(string, fs.DirEntry, error) error { return nil })
	}

	// Test packages take turns to build at one path, so that only the first pays
	// for linking. Each then runs a copy that no later build can replace.
	dir := local.Path(".cache", "test")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", errors.Wrap(err, "cannot create the build folder")
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", errors.Wrap(err, "cannot open the build folder")
	}
	defer lock.Close() //nolint:errcheck // Only held as a lock.
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", errors.Wrap(err, "cannot lock the build folder")
	}
	built, own := filepath.Join(dir, "provider"), filepath.Join(cp.Dir, "provider")
	for _, args := range [][]string{
		{"go", "-C", local.Path(), "build", "-ldflags=-s -w", "-o", built, "./cmd/provider"},
		{"cp", built, own},
	} {
		cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", errors.Wrapf(err, "cannot build the provider:\n%s", out)
		}
	}
	return own, nil
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NeedControllers skips a test that relies on namespace deletion or garbage
// collection where those cannot run.
func NeedControllers(t testing.TB) {
	t.Helper()
	if !local.HasControllers() {
		t.Skip("needs kube-controller-manager, which setup-envtest lacks: add it to KUBEBUILDER_ASSETS, or install micromamba and run `make clean tools`")
	}
}

// Corpus returns the path of a public test file under TEST_CORPUS. It skips the
// test if that is unset, and fails it if the file is missing.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("TEST_CORPUS")
	if root == "" {
		t.Skip("TEST_CORPUS does not name the folder of public charts and recorded state")
	}
	path := filepath.Join(root, filepath.Join(elem...))
	_, err := os.Stat(path)
	Must(t, err)
	return path
}
