package values

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type snapshotObject struct {
	Metadata struct{ Name string }
	Data     map[string]json.RawMessage
	Spec     struct {
		ForProvider struct {
			Values json.RawMessage
			Set    []struct{ Name, Value string }
		}
	}
}

func (o snapshotObject) secret(key string) []byte {
	var data []byte
	_ = json.Unmarshal(o.Data[key], &data) // A missing key fails the comparison.
	return data
}

func snapshot(t *testing.T, file, name string) snapshotObject {
	t.Helper()
	corpus := os.Getenv("TEST_CORPUS")
	if corpus == "" {
		t.Skip("TEST_CORPUS is unset, so there is no state written by crossplane-contrib/provider-helm")
	}
	data, err := os.ReadFile(filepath.Join(corpus, "upstream", "snapshot", file))
	if err != nil {
		t.Fatal(err)
	}
	var list struct{ Items []snapshotObject }
	if err := json.Unmarshal(data, &list); err != nil {
		t.Fatal(err)
	}
	for _, o := range list.Items {
		if o.Metadata.Name == name {
			return o
		}
	}
	t.Fatalf("%s has no %s", file, name)
	return snapshotObject{}
}

func TestComposeMatchesUpstream(t *testing.T) {
	spec, source := snapshot(t, "control.json", "pinned").Spec.ForProvider, snapshot(t, "control.json", "values")
	got, _, err := Compose(
		[]Document{{Data: source.secret("values.yaml"), Secret: true}, {Data: spec.Values}},
		[]Set{
			{Name: spec.Set[0].Name, Value: string(source.secret("value")), Referenced: true, Secret: true},
			{Name: spec.Set[1].Name, Value: spec.Set[1].Value},
		}, Options{})
	if err != nil {
		t.Fatal(err)
	}

	record := snapshot(t, "target.json", "sh.helm.release.v1.pinned.v1").secret("release")
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record)))
	if err != nil {
		t.Fatal(err)
	}
	var stored struct{ Config Values }
	if err := json.NewDecoder(unzipped).Decode(&stored); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(stored.Config, roundTrip(t, got)); diff != "" || Hash(got) != Hash(stored.Config) {
		t.Errorf("(-stored +composed):\n%s", diff)
	}
}
