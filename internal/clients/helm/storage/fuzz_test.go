package storage

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/release"
	strictjson "sigs.k8s.io/json"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/test/harness"
)

// The oracle is what Helm does: encoding/json on the whole text. The codec must accept the same
// records, read the same from them, and change nothing but the state when it writes them back.
func FuzzRecord(f *testing.F) {
	byHelm, err := json.Marshal(sample("web", 1, release.StatusDeployed))
	harness.Must(f, err)
	f.Add(byHelm)
	f.Add([]byte(`{"chart":{"metadata":{"name":"web"},"files":[]},"info":{"status":"failed"},"config":{"id":9007199254740993},"hooks":[{"name":"a"}]}`))
	f.Add([]byte(`{"chart": {"metadata": {}}, "info": {"deleted": ""}, "apply_method": "ssa", "provider_helm_recreations": [{}], "provider_helm_secrets": {}}`))
	f.Add([]byte(`{"chart":      {"metadata":{},"":1},"info":{}}`))
	f.Add([]byte(`{"chart":{"metadata":{"name":"a"}},"info":{},"chart":null}`))

	// Making a compressor takes longer than all the rest.
	compressor := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := decodeRecord(text); err != nil && !unreadable(err) {
			t.Fatalf("as a Secret's data, the text gives an error that would be retried: %v", err)
		}
		var compressed bytes.Buffer
		compressor.Reset(&compressed)
		_, _ = compressor.Write(text)
		harness.Must(t, compressor.Close())
		data := base64.StdEncoding.AppendEncode(nil, compressed.Bytes())

		got, err := decodeRecord(data)
		if hasAmbiguousKeys(text) {
			return
		}
		var want Record
		sound := json.Unmarshal(text, &want) == nil && want.Info != nil && want.Chart != nil && !slices.Contains(want.Hooks, nil)
		if (err == nil) != sound {
			t.Fatalf("got %v, want the record to be accepted: %t", err, sound)
		}
		if !sound {
			return
		}
		sameRecord(t, "read", &want, got)
		_, _ = summarize(got) // It may refuse, but not panic.

		want.SetStatus(revision.Superseded, "replaced")
		got.SetStatus(revision.Superseded, "replaced")
		restated, err := restate(data, revision.Superseded, "replaced")
		harness.Must(t, err)
		encoded, err := encode(got, maxUnpacked)
		harness.Must(t, err)
		for how, written := range map[string][]byte{"restated": restated, "encoded": encoded} {
			var again Record
			unpacked(t, written, &again)
			sameRecord(t, how, &want, &again)
		}
	})
}

// hasAmbiguousKeys reports whether a record or its info repeats a key, or has one that matches
// a field only if case is ignored. No Helm writes those, and their meaning depends on their order.
func hasAmbiguousKeys(text []byte) bool {
	var object fields
	if repeated, _ := strictjson.UnmarshalStrict(text, &object); len(repeated) > 0 {
		return true
	}
	for key := range object {
		if key != strings.ToLower(strings.ToUpper(key)) {
			return true
		}
	}
	return object["info"] != nil && hasAmbiguousKeys(object["info"])
}

func sameRecord(t *testing.T, how string, want, got *Record) {
	t.Helper()
	wantText, err := json.Marshal(want)
	harness.Must(t, err)
	gotText, err := json.Marshal(got)
	harness.Must(t, err)
	if !bytes.Equal(wantText, gotText) {
		t.Fatalf("%s: -want +got\n%s", how, cmp.Diff(string(wantText), string(gotText)))
	}
}
