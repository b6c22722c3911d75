package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/test/charthost"
)

const mebibyte = 1 << 20

func mustOpen(t *testing.T, data []byte) loader.Info {
	t.Helper()
	a, err := loader.Inspect(data, 128*mebibyte)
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

func TestUnusableCharts(t *testing.T) {
	for hint, metadata := range map[string]string{
		"library":       "apiVersion: v2\ntype: library\n",
		"apiVersion v3": "apiVersion: v3\n",
		"redis":         "apiVersion: v2\ndependencies: [{name: redis, version: 1.0.0}]\n",
	} {
		a := mustOpen(t, pack(t, time.Time{}, "demo/Chart.yaml", "name: demo\nversion: 1.0.0\n"+metadata))
		if !strings.Contains(a.Unusable, hint) {
			t.Errorf("want a reason that mentions %q, got %q", hint, a.Unusable)
		}
	}
}

func TestUnpackedLimitCoversSubchartArchives(t *testing.T) {
	bomb := charthost.Sample("bomb", "1.0.0")
	bomb.Files["zeros"] = strings.Repeat("0", 2*mebibyte)
	outer := charthost.Sample("demo", "1.0.0")
	outer.Files["charts/"+bomb.FileName()] = string(bomb.Archive())
	if _, err := loader.Inspect(outer.Archive(), mebibyte); err == nil || !strings.Contains(err.Error(), "--max-unpacked-size") {
		t.Errorf("got %v", err)
	}
}
