// Package deploy_test shows, with the built provider and real API servers, that
// a Release deploys what it describes, makes one revision per change, and takes
// over from crossplane-contrib/provider-helm and the Helm CLI.
package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// rest is long enough for a few polls.
const rest = 3 * harness.Poll

func TestMain(m *testing.M) { harness.Main(m) }

// setup makes the test parallel, and gives it a case and an empty chart host.
func setup(t *testing.T, opts ...harness.Option) (*harness.Case, *charthost.Host) {
	t.Helper()
	t.Parallel()
	return harness.New(t, opts...), charthost.New(t, charthost.Options{})
}

// share makes a subtest parallel, and lets it use its parent's case.
func share(t *testing.T, parent *harness.Case) *harness.Case {
	t.Helper()
	t.Parallel()
	c := *parent
	c.T = t
	return &c
}

func sample(version string) charthost.Chart { return charthost.Sample("sample", version) }

func fromURL(url string) string { return fmt.Sprintf("chart: {url: %q}", url) }

func fromRepository(h *charthost.Host, name, version string) string {
	return fmt.Sprintf("chart: {repository: %q, name: %q, version: %q}", h.URL, name, version)
}

// fields joins entries of a YAML map, each of which is on one line.
func fields(entries ...string) string { return strings.Join(entries, "\n") }

// revisions passes when Helm holds n revisions, all of which succeeded.
func revisions(n int) harness.Check {
	return harness.History(append(slices.Repeat([]string{"superseded"}, n-1), "deployed")...)
}

// at passes when the Release is Ready with a chart version, after n revisions.
func at(n int, version string) harness.Check {
	return harness.All(harness.Ready, harness.Revision(n), harness.Version(version), revisions(n))
}

// restsAt waits for the checks to pass, and has them hold over several polls.
func restsAt(r *harness.Release, checks ...harness.Check) {
	r.Wait(checks...)
	r.Stays(rest, checks...)
}

// allRest is restsAt for several Releases at once.
func allRest(t *testing.T, want map[*harness.Release]harness.Check) {
	t.Helper()
	for r, check := range want {
		r.Wait(check)
	}
	harness.Consistently(t, rest, func() error {
		for r, check := range want {
			if err := check(r, r.Get()); err != nil {
				return errors.Wrap(err, r.String())
			}
		}
		return nil
	})
}

// has passes when an object exists and has a value at a path.
func has(t testing.TB, on *harness.Cluster, ref harness.Ref, path, want string) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		o := on.Get(t, ref)
		if o == nil {
			return errors.Errorf("%s does not exist", ref)
		}
		if got := o.Field(path); got != want {
			return errors.Errorf("want %s = %q in %s, got %q", path, want, ref, got)
		}
		return nil
	}
}

func exists(t testing.TB, on *harness.Cluster, ref harness.Ref) harness.Check {
	return has(t, on, ref, "metadata.name", ref.Name)
}

func absent(t testing.TB, on *harness.Cluster, ref harness.Ref) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		if on.Get(t, ref) != nil {
			return errors.Errorf("%s exists", ref)
		}
		return nil
	}
}

// output is the ConfigMap that a sample chart makes.
func output(r *harness.Release) harness.Ref {
	return harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: r.HelmNamespace, Name: r.HelmName}
}

// shows passes when a key of a sample chart's ConfigMap has a value.
func shows(c *harness.Case, key, want string) harness.Check {
	return func(r *harness.Release, o *harness.Object) error {
		return has(c.T, c.Target, output(r), "data."+key, want)(r, o)
	}
}

// events passes when the Release's events have exactly these reasons, each
// counted as often as it happened.
func events(want ...string) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		var got []string
		for _, e := range r.Events() {
			got = append(got, slices.Repeat([]string{e.Reason}, int(max(e.Count, 1)))...)
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			return errors.Errorf("events (-want +got):\n%s", diff)
		}
		return nil
	}
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func readCorpus(t testing.TB, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(harness.Corpus(t, elem...))
	harness.Must(t, err)
	return data
}

// packaged writes a chart where the Helm CLI can read it.
func packaged(t testing.TB, chart charthost.Chart) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), chart.FileName())
	harness.Must(t, os.WriteFile(path, chart.Archive(), 0o600))
	return path
}
