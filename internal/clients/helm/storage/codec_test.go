package storage

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	password    = "correct-horse"
	maxUnpacked = 16 << 20
)

func decodeRecord(data []byte) (*Record, error) { return decodeWithin(data, maxUnpacked, maxUnpacked) }

func restate(data []byte, state revision.State, description string) ([]byte, error) {
	doc, err := unpack(data, maxUnpacked)
	if err != nil {
		return nil, err
	}
	return doc.restate(state, description)
}

func sample(name string, number int, status release.Status) *release.Release {
	at := helmtime.Date(2026, time.January, 2, 3, 4, 5, 0, time.UTC)
	return &release.Release{
		Name: name, Namespace: "default", Version: number,
		Info: &release.Info{FirstDeployed: at, LastDeployed: at, Status: status, Description: "<done> é", Notes: "notes"},
		Chart: &chart.Chart{
			Metadata:  &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "web", Version: "1.2.3", AppVersion: "4"},
			Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte("\x00\xff")}},
			Values:    map[string]any{"replicas": 1.0},
		},
		Config:   map[string]any{"password": password, "list": []any{1.5, nil, true}},
		Manifest: "kind: ConfigMap\n",
		Hooks:    []*release.Hook{{Name: "migrate", Events: []release.HookEvent{release.HookPreUpgrade}}},
		Labels:   map[string]string{"team": "a"},
	}
}

// asRecord returns what Helm 3 would store, in the form of this package.
func asRecord(t *testing.T, rel *release.Release) *Record {
	t.Helper()
	data, err := json.Marshal(rel)
	harness.Must(t, err)
	r := &Record{Labels: rel.Labels}
	harness.Must(t, json.Unmarshal(data, r))
	return r
}

// packed stores text as Helm would store JSON.
func packed(t *testing.T, text []byte) []byte {
	t.Helper()
	return packedAt(t, gzip.BestSpeed, text)
}

// packedAt compresses with the standard library, as Helm does.
func packedAt(t *testing.T, level int, text []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := gzip.NewWriterLevel(&b, level)
	harness.Must(t, err)
	_, err = w.Write(text)
	harness.Must(t, err)
	harness.Must(t, w.Close())
	return base64.StdEncoding.AppendEncode(nil, b.Bytes())
}

func TestACorruptRecordIsAnErrorThatQuotesNothing(t *testing.T) {
	t.Parallel()
	whole, err := encode(asRecord(t, sample("web", 1, release.StatusDeployed)), maxUnpacked)
	harness.Must(t, err)
	flipped := bytes.Clone(whole)
	copy(flipped[len(flipped)/2:], "AAAAAAAA")

	for name, data := range map[string][]byte{
		"empty":          nil,
		"not base64":     []byte("!" + password),
		"not gzip":       base64.StdEncoding.AppendEncode(nil, []byte(password)),
		"cut short":      whole[:len(whole)/2],
		"damaged":        flipped,
		"not JSON":       packed(t, []byte(password)),
		"another type":   packed(t, []byte(`{"info": {"last_deployed": "`+password+`"}}`)),
		"null":           packed(t, []byte(`null`)),
		"no info":        packed(t, []byte(`{"chart": {"metadata": {}}}`)),
		"no chart":       packed(t, []byte(`{"info": {}}`)),
		"no chart's own": packed(t, []byte(`{"info": {}, "chart": {}}`)),
	} {
		if _, err := decodeRecord(data); !unreadable(err) || strings.Contains(err.Error(), password) {
			t.Errorf("%s: got %v, want an error without the record's content", name, err)
		}
	}
	if _, err := decodeRecord(packed(t, []byte(`{"info": {}, "chart": {"metadata": {}}, "hooks": [null]}`))); err == nil {
		t.Error("a null hook, on which Helm would panic, was accepted")
	}
}

func TestARevisionThatCanBeBegunCanBeEnded(t *testing.T) {
	t.Parallel()
	noise := make([]byte, corev1.MaxSecretSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	size := func(n int, status release.Status) (int, error) {
		rel := sample("web", 1, status)
		rel.Manifest = base64.StdEncoding.EncodeToString(noise[:n])
		data, err := encode(asRecord(t, rel), maxUnpacked)
		return len(data), err
	}
	const probe = 700 << 10
	got, err := size(probe, release.StatusPendingInstall)
	harness.Must(t, err)
	// Noise packs to a size in proportion to its own.
	within := func(spare int) int { return probe * (corev1.MaxSecretSize - spare) / got }

	for reason, tc := range map[string]struct {
		n      int
		status release.Status
		fits   bool
	}{
		"a new record that leaves room for its outcome": {within(2 * headroom), release.StatusPendingInstall, true},
		"a new record that does not":                    {within(headroom / 2), release.StatusPendingInstall, false},
		"an outcome that takes that room":               {within(headroom / 2), release.StatusFailed, true},
		"a record that no Secret holds":                 {within(-headroom), release.StatusDeployed, false},
	} {
		if _, err := size(tc.n, tc.status); (err == nil) != tc.fits {
			t.Errorf("%s: got %v, want it to fit: %t", reason, err, tc.fits)
		}
	}
}

func TestARecordThatHelmFilledStillFitsWhenRestated(t *testing.T) {
	t.Parallel()
	// Text like this packs much better with Helm's compressor than with the quick one.
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < 8<<20 {
		text = fmt.Appendf(text, "key-%d: value-%d,", random.IntN(50), random.IntN(50))
	}
	byHelm := func(n int) []byte {
		return packedAt(t, gzip.BestCompression, []byte(`{"info":{"status":"deployed"},"manifest":"`+string(text[:n])+`"}`))
	}
	const probe = 1 << 20
	before := byHelm(probe * (corev1.MaxSecretSize - headroom) / len(byHelm(probe)))
	after, err := restate(before, revision.Superseded, "")
	harness.Must(t, err)
	if len(after) > corev1.MaxSecretSize {
		t.Errorf("a record of %d bytes grew to %d, which no Secret holds", len(before), len(after))
	}
}

func TestRestateKeepsFieldsOfNewerHelms(t *testing.T) {
	t.Parallel()
	before := packed(t, []byte(`{"apply_method":"ssa","config":{"id":9007199254740993},"info":{"description":"old","future":1,"status":"deployed"}}`))
	for description, want := range map[string]string{
		"":    `{"apply_method":"ssa","config":{"id":9007199254740993},"info":{"description":"old","future":1,"status":"failed"}}`,
		"new": `{"apply_method":"ssa","config":{"id":9007199254740993},"info":{"description":"new","future":1,"status":"failed"}}`,
	} {
		after, err := restate(before, revision.Failed, description)
		harness.Must(t, err)
		var got json.RawMessage
		unpacked(t, after, &got)
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("-want +got\n%s", diff)
		}
	}
}

func TestARecordThatIsWrittenBackKeepsEveryField(t *testing.T) {
	t.Parallel()
	const stored = `{"apply_method":"ssa","chart":{"metadata":{},"modtime":"now"},"config":{"id":9007199254740993},"future":1,"info":{"future":1,"rollback_revision":2,"status":"%s"}}`
	r, err := decodeRecord(packed(t, fmt.Appendf(nil, stored, "deployed")))
	harness.Must(t, err)
	r.Info.Status = revision.Uninstalling
	after, err := encode(r, maxUnpacked)
	harness.Must(t, err)
	var got json.RawMessage
	unpacked(t, after, &got)
	// The chart moves to the front.
	const chartField = `"chart":{"metadata":{},"modtime":"now"},`
	want := "{" + chartField + strings.Replace(fmt.Sprintf(stored, "uninstalling"), chartField, "", 1)[1:]
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("-want +got\n%s", diff)
	}
}

func TestARecordThatCouldNotBeReadAgainIsNotWritten(t *testing.T) {
	t.Parallel()
	r := asRecord(t, sample("web", 1, release.StatusPendingInstall))
	r.Manifest = strings.Repeat(" ", maxUnpacked)
	if _, err := encode(r, maxUnpacked); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}

// unpacked decodes a record with the standard library alone, and wants one gzip member.
func unpacked[T any](t *testing.T, data []byte, into *T) {
	t.Helper()
	r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	harness.Must(t, err)
	r.Multistream(false)
	plain, err := io.ReadAll(r)
	harness.Must(t, err)
	harness.Must(t, json.Unmarshal(plain, into))
}

func TestRecordsThatShareAChartKeepTheirOwnFields(t *testing.T) {
	for number := 1; number <= 3; number++ {
		want := sample("web", number, release.StatusDeployed)
		data, err := encode(asRecord(t, want), maxUnpacked)
		harness.Must(t, err)
		if number == 3 {
			// A new process knows no chart.
			recentCharts.add(newChart(make([]byte, maxRecentBytes+1), nil))
		}
		data, err = restate(data, revision.Superseded, "")
		harness.Must(t, err)
		var got release.Release
		unpacked(t, data, &got)
		if got.Version != number || got.Info.Status != release.StatusSuperseded || got.Manifest != want.Manifest || !cmp.Equal(got.Chart.Metadata, want.Chart.Metadata) {
			t.Errorf("revision %d came back as %+v", number, got)
		}
	}
}
