package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/charthost"
)

func mustOpen(t *testing.T, data []byte) *Archive {
	t.Helper()
	a, err := newArchive(data, DefaultMaxUnpackedBytes)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// pack writes pairs of name and text in the order given.
func pack(t *testing.T, modified time.Time, files ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	w := tar.NewWriter(zip)
	for i := 0; i < len(files); i += 2 {
		if err := w.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1])), ModTime: modified}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(files[i+1])); err != nil {
			t.Fatal(err)
		}
	}
	if w.Close() != nil || zip.Close() != nil {
		t.Fatal("cannot finish the archive")
	}
	return out.Bytes()
}

func TestContent(t *testing.T) {
	// This hash is stored on Helm revisions. Never edit it to make the test pass.
	const want = "a3fd7bed049820e926bbf306be66ce4471ccc6f7f23d5910da288b6583bf28ee"
	const metadata = "name: demo\nversion: 1.0.0\n"
	for name, tc := range map[string]struct {
		data []byte
		same bool
	}{
		"Original":      {pack(t, time.Unix(1, 0), "demo/Chart.yaml", metadata, "demo/a", "bc"), true},
		"Repacked":      {pack(t, time.Unix(2, 0), "other/a", "bc", "other/Chart.yaml", metadata), true},
		"OtherText":     {pack(t, time.Unix(1, 0), "demo/Chart.yaml", metadata, "demo/a", "bd"), false},
		"OtherBoundary": {pack(t, time.Unix(1, 0), "demo/Chart.yaml", metadata, "demo/ab", "c"), false},
	} {
		if got := mustOpen(t, tc.data).Content; (got == want) != tc.same {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestLoadGivesAFreshChart(t *testing.T) {
	c := charthost.Sample("demo", "1.0.0")
	c.Subcharts = []charthost.Chart{charthost.Sample("sub", "2.0.0")}
	c.Files["crds/large.yaml"] = strings.Repeat("#", 6*mebibyte) // over Helm's own limit
	a := mustOpen(t, c.Archive())
	for range 2 {
		loaded, err := a.Load()
		if err != nil {
			t.Fatal(err)
		}
		if loaded.Values["message"] != "hello" || len(loaded.Dependencies()) != 1 || len(loaded.CRDObjects()) != 1 {
			t.Fatalf("got values %v, %d subcharts and %d CRDs", loaded.Values, len(loaded.Dependencies()), len(loaded.CRDObjects()))
		}
		loaded.Values["message"] = "changed"
		loaded.SetDependencies()
	}
}

func TestLoadRefuses(t *testing.T) {
	for hint, metadata := range map[string]string{
		"library": "type: library\n",
		"redis":   "dependencies: [{name: redis, version: 1.0.0}]\n",
	} {
		a := mustOpen(t, pack(t, time.Time{}, "demo/Chart.yaml", "apiVersion: v2\nname: demo\nversion: 1.0.0\n"+metadata))
		if _, err := a.Load(); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("want an error that mentions %q, got %v", hint, err)
		}
	}
}

func TestUnpackedLimitCoversSubchartArchives(t *testing.T) {
	bomb := charthost.Sample("bomb", "1.0.0")
	bomb.Files["zeros"] = strings.Repeat("0", 2*mebibyte)
	outer := charthost.Sample("demo", "1.0.0")
	outer.Files["charts/"+bomb.FileName()] = string(bomb.Archive())
	if _, err := newArchive(outer.Archive(), mebibyte); err == nil || !strings.Contains(err.Error(), "--max-unpacked-size") {
		t.Errorf("got %v", err)
	}
}

func TestRealChartsFitTheDefaults(t *testing.T) {
	corpus := os.Getenv("TEST_CORPUS")
	if corpus == "" {
		t.Skip("TEST_CORPUS is not set, so there are no real charts to read")
	}
	h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
	for name, version := range map[string]string{"kube-prometheus-stack": "88.5.3", "redis": "23.1.1", "podinfo": "6.14.1"} {
		data, err := os.ReadFile(filepath.Join(corpus, "charts", name+"-"+version+".tgz"))
		if err != nil {
			t.Fatal(err)
		}
		h.AddArchive(name, version, data)
		c, err := mustFetch(t, f, Spec{Repository: h.URL, Name: name}, Access{}, anyAge).Load()
		if err != nil || c.Metadata.Version != version {
			t.Errorf("%s: %v", name, err)
		}
	}
}
